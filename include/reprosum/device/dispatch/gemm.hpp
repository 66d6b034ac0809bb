// The launches of a matrix product.
#pragma once

#include "../kernels/gemm.hpp"
#include "launches.hpp"

namespace reprosum::detail::dispatch {

// Gives the plan its workspace, calls launch(plan), and merges the tiles that it split.
template <class Queue, class T, class Launch>
void run_gemm(Queue& queue, matrix::gemm_plan<T> plan, Launch launch) {
  plan.workspace = temporary_array<char>(queue, temporary::partials, plan.workspace_bytes());
  const int size = most_items(queue.limits(), queue.tuning());
  const kernels::merge_tiles_kernel<T> merge{plan, min(divide_up(plan.tile_elements(), size), 128)};
  if (plan.work.may_split()) queue.self_test(merge);
  launch(plan);
  if (plan.work.may_split())
    queue.launch(merge, {static_cast<int>(plan.groups()) * merge.stretches, size, 0});
}

template <class Queue, class T>
void launch_portable_gemm(Queue& queue, matrix::gemm_problem<T> problem) {
  using kernel = kernels::gemm_kernel<T>;
  if (!problem.has_rows_along_memory()) problem = problem.transposed();
  const int items = most_items(queue.limits(), queue.tuning());
  int side = 1;
  while (side < kernel::longest_side && (side + 1) * (side + 1) <= items &&
         static_cast<u64>(side) * kernel::own_lines < max(problem.rows, problem.columns)) {
    ++side;
  }
  const int lines = side * kernel::own_lines;
  const int per_unit = min(divide_up(int{kernel::resident_items}, side * side), 16);
  const u64 resident =
      limit_groups(static_cast<u64>(i64{queue.limits().compute_units} * per_unit), queue.tuning());
  run_gemm(
      queue, matrix::gemm_plan<T>(problem, {lines, lines}, {1, 1}, resident, queue.tuning().gemm),
      [&](const matrix::gemm_plan<T>& plan) {
        launch_checked(queue, kernel{plan},
                       {static_cast<int>(plan.groups()), side * side, kernel::shared_bytes(side)});
      });
}

// A back end with kernels of its own overloads this for its Queue.
template <class Queue, class T>
void launch_problem(Queue& queue, const matrix::gemm_problem<T>& problem) {
  launch_portable_gemm(queue, problem);
}

}  // namespace reprosum::detail::dispatch
