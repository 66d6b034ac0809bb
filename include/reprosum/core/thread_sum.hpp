// One work-item's sum, in floating-point bins that stay in its registers.
#pragma once

#include "state.hpp"
#include "window.hpp"

namespace reprosum::detail {

// The widest access to an array of terms.
template <class T>
struct alignas(16) vector_load {
  static constexpr int size = 16 / sizeof(T);
  bits_t<T> terms[size];
};

// A batch is an array of vectors, or of single terms.
template <class Method, class T, class Lane = typename Method::bins_type>
class thread_sum {
 public:
  REPROSUM_FUNCTION thread_sum() { restart(); }

  // One test serves the whole batch.
  template <class Batch>
  REPROSUM_FUNCTION void add(const Batch& batch) {
    const u32 largest = largest_exponent(batch);
    if (make_room(largest, int{sizeof batch} / int{sizeof(T)})) {
      add_finite(batch);
    } else {
      note_specials(batch);
    }
  }

  template <class Batch>
  REPROSUM_FUNCTION static u32 largest_exponent(const Batch& batch) {
    u32 largest = 0;
    for_each(batch, [&](bits_t<T> term) { largest = max(largest, exponent_bits_of<T>(term)); });
    return largest;
  }

  // Gets the bins ready for up to terms_per_carry terms. Returns whether they are all finite.
  REPROSUM_FUNCTION bool make_room(u32 largest_exponent, int terms) {
    if (largest_exponent >= limit_ || room_ < terms) {
      if (!is_finite_exponent<T>(largest_exponent)) return false;
      collect();
      sum_.raise(top_of_exponent_bits<Method, T>(largest_exponent));
      restart();
    }
    room_ -= terms;
    return true;
  }

  template <class Batch>
  REPROSUM_FUNCTION void note_specials(const Batch& batch) {
    for_each(batch, [&](bits_t<T> term) { sum_.special |= special_of(format_of<T>(), term); });
  }

  template <class Batch>
  REPROSUM_FUNCTION void add_finite(const Batch& batch) {
    constexpr bool widened = sizeof(T) < sizeof(Lane);
    const window<Method, Lane> place{sum_.top};
    // Terms that are narrower than the bins never reach the scaled levels.
    if (widened || !place.is_scaled()) {
      for_each(batch, [&](bits_t<T> term) { deposit(bins_, folds, widen(term), widened); });
    } else if (place.fits()) {
      const Lane scale = window<Method, Lane>::scale_down();
      for_each(batch,
               [&](bits_t<T> term) { deposit(bins_, folds, multiply(widen(term), scale), false); });
    } else {
      for_each(batch, [&](bits_t<T> term) {
        add_slices(grid_of<Method>(), sum_.counts, folds, sum_.top, decode(format_of<T>(), term));
      });
    }
  }

  REPROSUM_FUNCTION partial_state<Method> finish() {
    collect();
    return sum_;
  }

 private:
  static constexpr int folds = Method::folds;

  template <int count, class Visit>
  REPROSUM_FUNCTION static void for_each(const vector_load<T> (&batch)[count], Visit visit) {
    REPROSUM_UNROLL
    for (int i = 0; i < count; ++i) {
      REPROSUM_UNROLL
      for (int k = 0; k < vector_load<T>::size; ++k) visit(batch[i].terms[k]);
    }
  }

  template <int count, class Visit>
  REPROSUM_FUNCTION static void for_each(const bits_t<T> (&batch)[count], Visit visit) {
    REPROSUM_UNROLL
    for (int k = 0; k < count; ++k) visit(batch[k]);
  }

  REPROSUM_FUNCTION static Lane widen(bits_t<T> term) { return convert<Lane>(bit_cast<T>(term)); }

  REPROSUM_FUNCTION void collect() {
    const window<Method, Lane> place{sum_.top};
    REPROSUM_UNROLL_BINS
    for (int j = 0; j < folds; ++j) sum_.counts[j] += place.count_in(j, bins_[j]);
  }

  REPROSUM_FUNCTION void restart() {
    const window<Method, Lane> place{sum_.top};
    REPROSUM_UNROLL_BINS
    for (int j = 0; j < folds; ++j) bins_[j] = bit_cast<Lane>(place.empty_bits(j));
    limit_ = exponent_limit<Method, T>(sum_.top);
    room_ = terms_per_carry<Method>;
  }

  partial_state<Method> sum_{};
  Lane bins_[folds];
  u32 limit_;
  int room_;
};

}  // namespace reprosum::detail
