// Cumulative sums along the rows of strided arrays, for any method and types. A row's threads take
// it, or a part of it, tile by tile. The parts before it have been summed by a rows_kernel.
#pragma once

#include "../primitives/exact_tile.hpp"
#include "rows.hpp"

namespace reprosum::detail::kernels {

// What exact_tile is for the exact method.
template <class Method>
class binned_tile {
 public:
  using thread_total = partial_state<Method>;

  REPROSUM_FUNCTION void start(const state<Method>& before, const state<Method>& more) {
    sum_ = before;
    sum_.merge(more);
  }

  REPROSUM_FUNCTION const state<Method>& sum() { return sum_; }
  REPROSUM_FUNCTION void note(u32 /*largest_exponent*/) {}

  template <int items_per_thread, class Group>
  REPROSUM_FUNCTION void scan(Group& group, const row_threads& threads, thread_coordinate place,
                              u64* items, int n, const sum_problem& problem, void* exchange,
                              u32* /*any_misfit*/) {
    thread_sum<Method, double, double> own;
    own.add(*reinterpret_cast<u64(*)[items_per_thread]>(items));
    state<Method> sum = sum_;
    const auto found =
        scan_row_threads(group, threads, place, own.finish(), static_cast<thread_total*>(exchange));
    if (place.lane == 0) sum_.merge(found.total);
    sum.merge(found.before);
    scan_serially<double>(sum, items, items, n, problem.method.folds);
  }

 private:
  state<Method> sum_;
};

template <class Method>
struct scan_rows_kernel {
  static constexpr int resident_items = row_resident_items<Method>;
  // A lane scans this many consecutive terms. A spare cell after them keeps the lanes in different
  // banks.
  static constexpr int items_per_thread = 16;
  static constexpr int max_lanes = exact_stretch::max_terms / items_per_thread;

  scan_problem problem;  // its `finish` is not its `start` if the rows are split
  row_split split;
  const partial_t<Method>* partials;

  static constexpr std::size_t shared_bytes(const row_threads& threads) {
    return exchange_offset(threads) +
           max(row_sum<Method>::shared_bytes(threads),
               static_cast<std::size_t>(threads.size()) * sizeof(thread_total));
  }

  template <class Group>
  REPROSUM_FUNCTION void operator()(Group& group) const {
    const row_layout& layout = problem.layout;
    const row_threads& threads = split.threads;
    const thread_coordinate place = thread_coordinate::of(group.item(), threads);
    auto* any_misfit = static_cast<u32*>(group.shared());
    auto* all = reinterpret_cast<row_memory*>(any_misfit + 2);
    row_memory& memory = all[place.row];
    u64* cells = reinterpret_cast<u64*>(all + threads.rows) + place.row * pitch(threads);
    void* exchange = static_cast<char*>(group.shared()) + exchange_offset(threads);

    split.for_each_job(group, layout.terms.size, [&](const row_split::job& job) REPROSUM_LAMBDA {
      const u64 row = job.first_row + static_cast<u64>(place.row);
      const bool has_row = row < layout.rows.size;
      const u64 earlier_parts = has_row ? job.part : 0;
      row_sum<Method>(group, threads, place, exchange)
          .merge(group, partials + (earlier_parts != 0 ? row * split.parts : 0), earlier_parts,
                 [&](const state<Method>& earlier) REPROSUM_LAMBDA {
                   start_tiles(all[group.item()], problem.running<Method>(), layout.terms.size,
                               earlier);
                 });
      u64 previous =
          problem.exclusive && place.lane == 0
              ? prefix_in_double(kept_folds(memory.sum(), problem.method.folds), problem.out.type)
              : 0;
      const offsets start = layout.row_start(has_row ? row : 0);
      const auto tile_terms = static_cast<u64>(threads.lanes) * items_per_thread;
      REPROSUM_NO_UNROLL
      for (u64 begin = job.begin; begin < job.end; begin += tile_terms) {
        const int n = has_row ? static_cast<int>(min(job.end - begin, tile_terms)) : 0;
        const offsets at = start.plus(layout.along(), static_cast<i64>(begin) + place.lane);
        load(cells, place.lane, at, n, memory);
        if (group.item() == 0) *any_misfit = 0;
        group.barrier();
        memory.template scan<items_per_thread>(
            group, threads, place, &cell(cells, place.lane * items_per_thread),
            min(max(n - place.lane * items_per_thread, 0), int{items_per_thread}), problem,
            exchange, any_misfit);
        group.barrier();
        store(cells, place.lane, at.out, n, previous);
        previous = cell(cells, threads.lanes * items_per_thread - 1);
        group.barrier();
      }
      if (has_row && place.lane == 0 && job.part == split.parts - 1) {
        problem.running<Method>().leave(memory.sum(), layout.terms.size);
      }
      group.barrier();
    });
  }

 private:
  using row_memory = std::conditional_t<is_exact<Method>, exact_tile, binned_tile<Method>>;
  using thread_total = typename row_memory::thread_total;

  REPROSUM_FUNCTION static constexpr int pitch(const row_threads& threads) {
    return threads.lanes * (items_per_thread + 1) | 1;
  }

  REPROSUM_FUNCTION static constexpr std::size_t exchange_offset(const row_threads& threads) {
    return sizeof(u64) +
           static_cast<std::size_t>(threads.rows) *
               (sizeof(row_memory) + static_cast<std::size_t>(pitch(threads)) * sizeof(u64));
  }

  REPROSUM_FUNCTION static u64& cell(u64* cells, int term) {
    return cells[static_cast<u32>(term) + static_cast<u32>(term) / items_per_thread];
  }

  REPROSUM_COLD_FUNCTION static void start_tiles(row_memory& memory, running_states<Method> running,
                                                 u64 n, const state<Method>& earlier) {
    memory.start(running.before(n), earlier);
  }

  REPROSUM_FUNCTION void load(u64* cells, int lane, offsets at, int n, row_memory& memory) const {
    const int lanes = split.threads.lanes;
    u64 terms[items_per_thread];
    const int count =
        n == lanes * items_per_thread ? items_per_thread : (n - lane + lanes - 1) / lanes;
    problem.x.load(at.x, problem.layout.along().x * lanes, count, terms);
    u32 largest = 0;
    REPROSUM_UNROLL
    for (int k = 0; k < items_per_thread; ++k) {
      cell(cells, lane + k * lanes) = terms[k];
      largest = max(largest, exponent_bits_of<double>(terms[k]));
    }
    memory.note(largest);
  }

  REPROSUM_FUNCTION void store(u64* cells, int lane, i64 at, int n, u64 previous) const {
    const int lanes = split.threads.lanes;
    const i64 step = problem.layout.along().out * lanes;
    const int shift = problem.exclusive ? 1 : 0;
    with_output_type(problem.out, [&](output_array out) REPROSUM_LAMBDA {
      if (lane < n)
        out.store(at, narrow(out.type, lane >= shift ? cell(cells, lane - shift) : previous));
      if (n == lanes * items_per_thread && size_of(out.type) >= sizeof(float)) {
        REPROSUM_UNROLL
        for (int k = 1; k < items_per_thread; ++k) {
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
