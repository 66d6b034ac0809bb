// A row's exact cumulative sum, tile by tile. While the tiles suit one window, the running sum
// stays in its parts, and the wide integer is not touched.
#pragma once

#include "../../core/atomics.hpp"
#include "../../core/exact_prefix.hpp"
#include "row_threads.hpp"

namespace reprosum::detail::kernels {

// In shared memory. The row's first lane keeps it.
class exact_tile {
 public:
  using thread_total = exact_parts;

  REPROSUM_FUNCTION void start(const state<exact>& before, const state<exact>& more) {
    sum_ = before;
    sum_.merge(more);
    has_window_ = false;
    announce_sum();
  }

  // For the first lane.
  REPROSUM_FUNCTION const state<exact>& sum() {
    close_window();
    return sum_;
  }

  // For each lane, with the largest exponent that it has loaded. A barrier must follow.
  REPROSUM_FUNCTION void note(u32 largest_exponent) {
    // Only the exponent matters, and most lanes then find that the maximum is theirs already.
    raise_atomically(&largest_exponent_, largest_exponent >> 20 << 20);
  }

  // Replaces each thread's items, padded with zeros, by their prefixes. `any_misfit` is a word for
  // the whole group, and 0 at first.
  template <int items_per_thread, class Group>
  REPROSUM_FUNCTION void scan(Group& group, const row_threads& threads, thread_coordinate place,
                              u64* items, int n, const sum_problem& problem, void* exchange,
                              u32* any_misfit) {
    const bool to_odd = problem.out.type != number_type::f64;
    const exact_stretch wanted(largest_exponent_);
    const bool keeps_window = has_window_ && window_.serves_for(wanted);
    const exact_stretch stretch = keeps_window ? window_ : wanted.with_room();
    if (threads.lanes > 1) group.barrier();
    exact_parts own{{}, 1, 0};
    bool are_narrow = false;
    if (stretch.has_window()) own = stretch.sum(items, items_per_thread, are_narrow);
    if (place.lane == 0) {
      if (!keeps_window) open_window(stretch);
      if (has_window_) own.merge(running_);
    }
    const row_prefix<exact_parts> found =
        scan_row_threads(group, threads, place, own, static_cast<exact_parts*>(exchange));
    const bool fits = found.total.misfits == 0;
    if (fits)
      stretch.scan(sum_, place.lane == 0 ? running_ : found.before, items, items_per_thread,
                   are_narrow, to_odd);
    if (!fits) raise_atomically(any_misfit, 1U);
    group.barrier();
    if (*any_misfit != 0) {
      scan_by_wide_integers(group, threads, place, items, fits ? -1 : n, to_odd, exchange);
    }
    if (place.lane != 0) return;
    if (fits) running_ = stretch.evened_out(found.total);
    announce_sum();
  }

 private:
  // A few digits of a wide integer, and with the first of them its non-finite terms.
  struct digit_group {
    static constexpr int size = 3;
    i64 digits[size];
    u32 special;

    REPROSUM_FUNCTION void merge(const digit_group& other) {
      REPROSUM_UNROLL
      for (int i = 0; i < size; ++i) digits[i] += other.digits[i];
      special |= other.special;
    }
  };
  static_assert(sizeof(digit_group) <= sizeof(thread_total));

  REPROSUM_FUNCTION void announce_sum() {
    largest_exponent_ = has_window_ ? exact_stretch::exponent_of_sum(running_)
                                    : exact_stretch::exponent_of_sum(sum_);
  }

  REPROSUM_COLD_FUNCTION void close_window() {
    if (has_window_) window_.add_terms(sum_, running_);
    has_window_ = false;
  }

  REPROSUM_COLD_FUNCTION void open_window(exact_stretch stretch) {
    close_window();
    has_window_ = stretch.has_window();
    window_ = stretch;
    if (has_window_) running_ = stretch.parts_of(sum_);
  }

  // A row whose n is negative only keeps the barriers.
  template <class Group>
  REPROSUM_COLD_FUNCTION void scan_by_wide_integers(Group group, row_threads threads,
                                                    thread_coordinate place, u64* items, int n,
                                                    bool to_odd, void* exchange) {
    state<exact> own{};
    if (n >= 0 && place.lane == 0) own = sum();
    REPROSUM_NO_UNROLL
    for (int i = 0; i < n; ++i) own.add_lazily<double>(items[i]);
    constexpr int digits = decltype(own.total)::size;
    const u32 own_special = own.special;
    REPROSUM_NO_UNROLL
    for (int first = 0; first < digits; first += digit_group::size) {
      const int count = min(int{digit_group::size}, digits - first);
      digit_group part{{}, own_special};
      REPROSUM_UNROLL
      for (int i = 0; i < digit_group::size; ++i)
        part.digits[i] = i < count ? own.total.digits[first + i] : 0;
      const auto found =
          scan_row_threads(group, threads, place, part, static_cast<digit_group*>(exchange));
      group.barrier();
      REPROSUM_UNROLL
      for (int i = 0; i < digit_group::size; ++i) {
        if (i < count)
          own.total.digits[first + i] =
              place.lane == 0 ? found.total.digits[i] : found.before.digits[i];
      }
      own.special = place.lane == 0 ? found.total.special : found.before.special;
    }
    if (n < 0) return;
    own.normalise();
    // The first lane has the sum after the tile, and the others have the sums before their runs.
    scan_term_by_term(place.lane == 0 ? sum_ : own, items, n, to_odd);
    if (place.lane == 0) sum_ = own;
  }

  state<exact> sum_;  // of all before the window was opened
  exact_parts running_;
  exact_stretch window_;
  u32 largest_exponent_;  // of the tile's terms, and what stands for the sum before it
  bool has_window_;
};

}  // namespace reprosum::detail::kernels
