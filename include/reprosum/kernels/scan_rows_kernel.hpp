// Cumulative sums along the rows of strided arrays, for any method and types. A team takes its row,
// or its part of one, tile by tile. The parts before it have been summed by a rows_kernel.
#pragma once

#include "exact_tile.hpp"
#include "rows_kernel.hpp"

namespace reprosum::detail::kernels {

// What exact_tile is for the exact method.
template <class Method>
class binned_tile {
 public:
  using run_total = tally<Method>;

  REPROSUM_FUNCTION void start(const state<Method>& before, const state<Method>& more) {
    sum_ = before;
    sum_.merge(more);
  }

  REPROSUM_FUNCTION const state<Method>& sum() { return sum_; }
  REPROSUM_FUNCTION void note(u32 /*largest_key*/) {}

  template <int run_terms, class Group>
  REPROSUM_FUNCTION void scan(Group& group, const team_shape& teams, seat place, u64* run, int n,
                              bool /*to_odd*/, void* exchange, u32* /*any_misfit*/) {
    item_sum<Method, double, double> own;
    own.add(*reinterpret_cast<u64(*)[run_terms]>(run));
    state<Method> sum = sum_;
    const auto found =
        scan_teams(group, teams, place, own.finish(), static_cast<run_total*>(exchange));
    if (place.lane == 0) sum_.merge(found.total);
    sum.merge(found.before);
    scan_serially<double>(sum, run, run, n);
  }

 private:
  state<Method> sum_;
};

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
    auto* any_misfit = static_cast<u32*>(group.shared());
    auto* all = reinterpret_cast<team_memory*>(any_misfit + 2);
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
                   start_tiles(all[group.item()], task.running, layout.terms.size, earlier);
                 });
      u64 previous =
          task.exclusive && place.lane == 0 ? prefix_in_double(memory.sum(), task.out.type) : 0;
      const offsets start = layout.row_start(has_row ? row : 0);
      const auto tile_terms = static_cast<u64>(teams.lanes) * run_terms;
      REPROSUM_NO_UNROLL
      for (u64 begin = job.begin; begin < job.end; begin += tile_terms) {
        const int n = has_row ? static_cast<int>(min(job.end - begin, tile_terms)) : 0;
        const offsets at = start.plus(layout.along(), static_cast<i64>(begin) + place.lane);
        load(cells, place.lane, at, n, memory);
        if (group.item() == 0) *any_misfit = 0;
        group.barrier();
        memory.template scan<run_terms>(group, teams, place, &cell(cells, place.lane * run_terms),
                                        min(max(n - place.lane * run_terms, 0), int{run_terms}),
                                        task.out.type != number_type::f64, exchange, any_misfit);
        group.barrier();
        store(cells, place.lane, at.out, n, previous);
        previous = cell(cells, teams.lanes * run_terms - 1);
        group.barrier();
      }
      if (has_row && place.lane == 0 && job.part == split.parts - 1) {
        task.running.leave(memory.sum(), layout.terms.size);
      }
      group.barrier();
    });
  }

 private:
  using team_memory = std::conditional_t<is_exact<Method>, exact_tile, binned_tile<Method>>;
  using run_total = typename team_memory::run_total;

  REPROSUM_FUNCTION static constexpr int pitch(const team_shape& teams) {
    return teams.lanes * (run_terms + 1) | 1;
  }

  REPROSUM_FUNCTION static constexpr std::size_t exchange_offset(const team_shape& teams) {
    return sizeof(u64) +
           static_cast<std::size_t>(teams.rows) *
               (sizeof(team_memory) + static_cast<std::size_t>(pitch(teams)) * sizeof(u64));
  }

  REPROSUM_FUNCTION static u64& cell(u64* cells, int term) {
    return cells[static_cast<u32>(term) + static_cast<u32>(term) / run_terms];
  }

  REPROSUM_COLD_FUNCTION static void start_tiles(team_memory& memory,
                                                 running_states<Method> running, u64 n,
                                                 const state<Method>& earlier) {
    memory.start(running.before(n), earlier);
  }

  REPROSUM_FUNCTION void load(u64* cells, int lane, offsets at, int n, team_memory& memory) const {
    const int lanes = split.teams.lanes;
    u64 terms[run_terms];
    const int count = n == lanes * run_terms ? run_terms : (n - lane + lanes - 1) / lanes;
    task.x.load(at.x, task.layout.along().x * lanes, count, terms);
    u32 largest = 0;
    REPROSUM_UNROLL
    for (int k = 0; k < run_terms; ++k) {
      cell(cells, lane + k * lanes) = terms[k];
      largest = max(largest, key_of<double>(terms[k]));
    }
    memory.note(largest);
  }

  REPROSUM_FUNCTION void store(u64* cells, int lane, i64 at, int n, u64 previous) const {
    const int lanes = split.teams.lanes;
    const i64 step = task.layout.along().out * lanes;
    const int shift = task.exclusive ? 1 : 0;
    with_output_type(task.out, [&](output_array out) REPROSUM_LAMBDA {
      if (lane < n)
        out.store(at, narrow(out.type, lane >= shift ? cell(cells, lane - shift) : previous));
      if (n == lanes * run_terms && size_of(out.type) >= sizeof(float)) {
        REPROSUM_UNROLL
        for (int k = 1; k < run_terms; ++k) {
          out.store(at += step, narrow(out.type, cell(cells, lane - shift + k * lanes)));
        }
      } else {
        REPROSUM_NO_UNROLL
        for (int i = lane + lanes; i < n; i += lanes)
          out.store(at += step, narrow(out.type, cell(cells, i - shift)));
      }
    });
  }
};

}  // namespace reprosum::detail::kernels
