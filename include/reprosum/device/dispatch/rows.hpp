// The launches of statistics and cumulative sums along the rows of strided arrays.
#pragma once

#include "../kernels/scan_rows.hpp"
#include "../kernels/short_rows.hpp"
#include "launches.hpp"

namespace reprosum::detail::dispatch {

template <class Queue>
row_needs needs_of(Queue& queue, const row_layout& layout, int batch, int resident_items) {
  return {layout.rows.size,
          layout.terms.dimensions[0].extent,
          layout.terms.size,
          layout.rows_interleave(),
          batch,
          most_items(queue.limits(), queue.tuning()),
          resident_items};
}

// Merges the parts that a rows_kernel left of each row.
template <class Queue, class Method>
void launch_merge(Queue& queue, kernels::merge_rows_kernel<Method> merge, const row_needs& needs) {
  const auto shared_bytes = kernels::row_sum<Method>::shared_bytes;
  const u64 words = merge.parts * (is_exact<Method> ? 64 : 1);
  const kernels::row_threads threads =
      plan_row_threads({needs.rows, words, words, false, 2, needs.max_items, needs.resident_items},
                       queue.limits(), shared_bytes);
  merge.split = {threads, divide_up(needs.rows, static_cast<u64>(threads.rows)), 1, 0};
  launch_checked(queue, merge,
                 shape_for(merge.split, shared_bytes(threads), queue.limits(), queue.tuning()));
}

// The terms of the problem's rows come in that many tiles. tile_at(i) gives the problem of one,
// with arrays that kernels can reach until the next call.
template <class Queue, class Method, class Unbound, class TileAt>
void launch_reduce(Queue& queue, const typed<reduce_problem, Method, Unbound>& problem, u64 tiles,
                   TileAt tile_at) {
  using iterator = decltype(problem.iterator());
  auto tile = tile_at(0);
  if constexpr (has_fixed_bins<Method> && !iterator::has_passes) {
    using short_rows = kernels::short_rows_kernel<Method, iterator>;
    if (problem.layout.terms.rank == 1 && problem.layout.terms.size <= short_rows::max_terms &&
        problem.finish == nullptr && tiles == 1) {
      return launch_checked(queue, short_rows{tile, problem.unbound.bound_to(tile)},
                            shape_for_items(queue, problem.layout.rows.size));
    }
  }
  using kernel = kernels::rows_kernel<Method, iterator>;
  const device_limits limits = queue.limits();
  const u64 rows = problem.layout.rows.size;
  const int passes = problem.what.most_passes();
  const auto shared_bytes = [&](const kernels::row_threads& threads) {
    return kernel::shared_bytes(threads, passes);
  };
  pass* later_passes = nullptr;
  auto* carried =
      tiles > 1 ? temporary_array<state<Method>>(queue, temporary::carried, rows) : nullptr;
  for (int turn = 0; turn < passes; ++turn) {
    for (u64 i = 0; i < tiles; ++i) {
      if (tiles > 1 && (turn != 0 || i != 0)) tile = tile_at(i);
      const row_needs needs = needs_of(queue, tile.layout, iterator::batch, kernel::resident_items);
      const auto split = split_rows(needs, plan_row_threads(needs, limits, shared_bytes), limits);
      const launch_shape shape =
          shape_for(split, shared_bytes(split.threads), limits, queue.tuning());
      kernel sums{tile, problem.unbound.bound_to(tile), split, nullptr, later_passes};
      // Threads that have a whole row take it through all its passes.
      if (split.parts == 1 && tiles == 1) return launch_checked(queue, sums, shape);

      if (passes > 1 && later_passes == nullptr) {
        later_passes = temporary_array<pass>(queue, temporary::passes, rows);
      }
      if (turn == 0) sums.passes = nullptr;
      sums.partials = temporary_array<kernels::partial_t<Method>>(queue, temporary::partials,
                                                                  rows * split.parts);
      launch_checked(queue, sums, shape);
      launch_merge<Queue, Method>(queue,
                                  {problem,
                                   {},
                                   sums.partials,
                                   split.parts,
                                   later_passes,
                                   turn == 0,
                                   carried,
                                   i == 0,
                                   i + 1 == tiles},
                                  needs);
    }
  }
}

template <class Method, class Queue>
void launch_scan(Queue& queue, scan_problem problem) {
  using kernel = kernels::scan_rows_kernel<Method>;
  using summer = kernels::rows_kernel<Method, plain_terms>;
  const device_limits limits = queue.limits();
  row_needs needs =
      needs_of(queue, problem.layout, kernel::items_per_thread, kernel::resident_items);
  needs.max_items = min(needs.max_items, int{kernel::max_lanes});
  const auto split =
      split_rows(needs, plan_row_threads(needs, limits, kernel::shared_bytes), limits);
  const auto shape = [&](std::size_t bytes) {
    return shape_for(split, bytes, limits, queue.tuning());
  };
  kernels::partial_t<Method>* partials = nullptr;
  if (split.parts > 1) {
    partials = temporary_array<kernels::partial_t<Method>>(queue, temporary::partials,
                                                           needs.rows * split.parts);
    const summer sums{{facts_for<operation::sum>(), false, problem.x, {}, problem.layout, {}},
                      {problem.x},
                      split,
                      partials,
                      nullptr};
    launch_checked(queue, sums, shape(summer::shared_bytes(split.threads, 1)));
    if (problem.start != nullptr && problem.start == problem.finish) {
      void* copy = queue.temporary(temporary::start, problem.method.state_bytes);
      queue.copy(copy, problem.start, problem.method.state_bytes);
      problem.start = copy;
    }
  }
  launch_checked(queue, kernel{problem, split, partials},
                 shape(kernel::shared_bytes(split.threads)));
}

}  // namespace reprosum::detail::dispatch
