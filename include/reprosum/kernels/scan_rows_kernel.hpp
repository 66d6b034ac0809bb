// Cumulative sums along the rows of strided arrays, for any method and types. A team takes its row,
// or its part of one, tile by tile. The parts before it have been summed by a rows_kernel.
#pragma once

#include "../core/exact_cursor.hpp"
#include "rows_kernel.hpp"

namespace reprosum::detail::kernels {

template <class Method>
struct scan_rows_kernel {
  static constexpr int resident_items = team_resident_items<Method>;
  // A lane scans a run of this many terms. A spare cell after it keeps the runs in different banks.
  static constexpr int run_terms = 16;
  static constexpr int max_lanes = exact_stretch::max_terms / run_terms;

  scan_task<Method> task;  // its `finish` is not its `start` if the rows are split
  row_split split;
  const partial_t<Method>* partials;

  static constexpr std::size_t shared_bytes(const team_shape& teams) {
    return exchange_offset(teams) + max(team_sum<Method>::shared_bytes(teams),
                                        static_cast<std::size_t>(teams.size()) * sizeof(run_total));
  }

  template <class Group>
  REPROSUM_FUNCTION void operator()(Group& group) const {
    const row_layout& layout = task.layout;
    const team_shape& teams = split.teams;
    const seat place = seat::of(group.item(), teams);
    auto* all = static_cast<team_memory*>(group.shared());
    team_memory& memory = all[place.row];
    u64* cells = reinterpret_cast<u64*>(all + teams.rows) + place.row * pitch(teams);
    void* exchange = static_cast<char*>(group.shared()) + exchange_offset(teams);

    split.for_each_job(group, layout.terms.size, [&](const row_split::job& job) REPROSUM_LAMBDA {
      const u64 row = job.first_row + static_cast<u64>(place.row);
      const bool has_row = row < layout.rows.size;
      const u64 earlier_parts = has_row ? job.part : 0;
      team_sum<Method>(group, teams, place, exchange)
          .merge(group, partials + (earlier_parts != 0 ? row * split.parts : 0), earlier_parts,
                 [&](const state<Method>& earlier) REPROSUM_LAMBDA {
                   all[group.item()].sum = task.running.before(layout.terms.size);
                   all[group.item()].sum.merge(earlier);
                   all[group.item()].largest_key = 0;
                 });
      u64 previous = task.exclusive && place.lane == 0 ? prefix_in_double(memory.sum, task.out.type) : 0;
      const offsets start = layout.row_start(has_row ? row : 0);
      const auto tile_terms = static_cast<u64>(teams.lanes * run_terms);
      REPROSUM_NO_UNROLL
      for (u64 begin = job.begin; begin < job.end; begin += tile_terms) {
        const int n = has_row ? static_cast<int>(min(job.end - begin, tile_terms)) : 0;
        const offsets at = start.plus(layout.along(), static_cast<i64>(begin) + place.lane);
        load(cells, place.lane, at, n, memory);
        group.barrier();
        scan_tile(group, place, memory, cells, n, exchange);
        group.barrier();
        store(cells, place.lane, at.out, n, previous);
        previous = cell(cells, teams.lanes * run_terms - 1);
        group.barrier();
      }
      if (has_row && place.lane == 0 && job.part == split.parts - 1) {
        task.running.leave(memory.sum, layout.terms.size);
      }
      group.barrier();
    });
  }

 private:
  using run_total = std::conditional_t<is_exact<Method>, exact_parts, tally<Method>>;

  struct team_memory {
    state<Method> sum;  // of all before the tile
    u32 largest_key;    // for the exact method: of the tile and of `sum`
    int leading_digit;
  };

  REPROSUM_FUNCTION static constexpr int pitch(const team_shape& teams) {
    return teams.lanes * (run_terms + 1) | 1;
  }

  REPROSUM_FUNCTION static constexpr std::size_t exchange_offset(const team_shape& teams) {
    return static_cast<std::size_t>(teams.rows) *
           (sizeof(team_memory) + static_cast<std::size_t>(pitch(teams)) * sizeof(u64));
  }

  REPROSUM_FUNCTION static u64& cell(u64* cells, int term) {
    return cells[static_cast<u32>(term) + static_cast<u32>(term) / run_terms];
  }

  [[nodiscard]] REPROSUM_FUNCTION bool to_odd() const { return task.out.type != number_type::f64; }

  REPROSUM_FUNCTION void load(u64* cells, int lane, offsets at, int n,
                              [[maybe_unused]] team_memory& memory) const {
    const int lanes = split.teams.lanes;
    u64 terms[run_terms];
    const int count = n == lanes * run_terms ? run_terms : (n - lane + lanes - 1) / lanes;
    task.x.load(at.x, task.layout.along().x * lanes, count, terms);
    [[maybe_unused]] u32 largest = 0;
    REPROSUM_UNROLL
    for (int k = 0; k < run_terms; ++k) {
      cell(cells, lane + k * lanes) = terms[k];
      largest = max(largest, key_of<double>(terms[k]));
    }
    if constexpr (is_exact<Method>) {
      if (lane == 0) {
        memory.leading_digit = memory.sum.total.leading_digit();
        largest = max(largest, exact_stretch::key_of_sum(memory.sum, memory.leading_digit));
      }
      // Only the exponent matters, and most lanes then find that the maximum is theirs already.
      raise_atomically(&memory.largest_key, largest >> 20 << 20);
    }
  }

  REPROSUM_FUNCTION void store(u64* cells, int lane, i64 at, int n, u64 previous) const {
    const int lanes = split.teams.lanes;
    const i64 step = task.layout.along().out * lanes;
    const int shift = task.exclusive ? 1 : 0;
    with_output_type(task.out, [&](output_array out) REPROSUM_LAMBDA {
      for (int i = lane; i < n; i += lanes, at += step) {
        out.store(at, narrow(out.type, i >= shift ? cell(cells, i - shift) : previous));
      }
    });
  }

  // Replaces the cells with their prefixes, and brings memory.sum past them.
  template <class Group>
  REPROSUM_FUNCTION void scan_tile(Group& group, seat place, team_memory& memory, u64* cells, int n,
                                   void* exchange) const {
    u64* run = &cell(cells, place.lane * run_terms);
    const int own_terms = min(max(n - place.lane * run_terms, 0), int{run_terms});
    const auto scan = [&](const run_total& own) REPROSUM_LAMBDA {
      return scan_teams(group, split.teams, place, own, static_cast<run_total*>(exchange));
    };
    if constexpr (is_exact<Method>) {
      const exact_stretch stretch(memory.largest_key);
      exact_parts own{{}, 1, 0};
      exact_parts start{};
      if (stretch.has_window()) {
        if (place.lane == 0) start = stretch.parts_of(memory.sum, memory.leading_digit);
        own = stretch.sum(run, run_terms);
        own.merge(start);
      }
      auto [running, total] = scan(own);
      running.merge(start);
      if (total.misfits == 0) stretch.scan(memory.sum, running, run, own_terms, to_odd());
      group.barrier();
      if (place.lane != 0) return;
      memory.largest_key = 0;
      if (total.misfits == 0) return exact_stretch::add_terms(memory.sum, total, start);
      REPROSUM_NO_UNROLL
      for (int i = 0; i < n; i += run_terms) {
        scan_term_by_term(memory.sum, &cell(cells, i), min(n - i, int{run_terms}), to_odd());
      }
    } else {
      item_sum<Method, double, double> own;
      own.add(*reinterpret_cast<u64(*)[run_terms]>(run));
      state<Method> sum = memory.sum;
      const auto [before, total] = scan(own.finish());
      if (place.lane == 0) memory.sum.merge(total);
      sum.merge(before);
      scan_serially<double>(sum, run, run, own_terms);
    }
  }
};

}  // namespace reprosum::detail::kernels
