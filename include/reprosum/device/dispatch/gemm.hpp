// The launches of a matrix product.
#pragma once

#include "../kernels/chained_gemm.hpp"
#include "../kernels/exact_gemm.hpp"
#include "launches.hpp"

namespace reprosum::detail::dispatch {

template <class Queue>
void give_workspace(Queue& queue, matrix::gemm_plan& plan) {
  if (plan.workspace_bytes() != 0)
    plan.workspace = temporary_array<char>(queue, temporary::partials, plan.workspace_bytes());
}

// Each gives the plan its workspace, calls launch(plan), and merges the tiles that it split.
template <class Queue, class T, class Launch>
void run_gemm(Queue& queue, matrix::chained_plan<T> plan, Launch launch) {
  give_workspace(queue, plan);
  const int size = most_items(queue.limits(), queue.tuning());
  const kernels::merge_tiles_kernel<T> merge{plan, min(divide_up(plan.tile_elements(), size), 128)};
  if (plan.work.may_split()) queue.self_test(merge);
  launch(plan);
  if (plan.work.may_split())
    queue.launch(merge, {static_cast<int>(plan.groups()) * merge.stretches, size, 0});
}

template <class Queue, class Launch>
void run_gemm(Queue& queue, kernels::exact_plan plan, Launch launch) {
  give_workspace(queue, plan);
  const int size = most_items(queue.limits(), queue.tuning());
  const kernels::merge_estimates_kernel merge{plan, divide_up(plan.tile_elements(), size)};
  const launch_shape shape{static_cast<int>(plan.groups()) * merge.stretches, size,
                           kernels::redo_bytes(size)};
  if (plan.work.may_split()) {
    check_fits(shape, queue.limits());
    queue.self_test(merge);
  }
  launch(plan);
  if (plan.work.may_split()) queue.launch(merge, shape);
}

// How many groups of that size the device holds at once.
template <class Kernel, class Queue>
u64 resident_groups(Queue& queue, int size) {
  const int per_unit = min(divide_up(int{Kernel::resident_items}, size), 16);
  return static_cast<u64>(i64{queue.limits().compute_units} * per_unit);
}

// The tiles of a kernel whose group is a square of work-items.
template <class Kernel, class Queue>
matrix::gemm_plan square_tiles(Queue& queue, matrix::gemm_problem problem) {
  if (!problem.has_rows_along_memory()) problem = problem.transposed();
  const int items = most_items(queue.limits(), queue.tuning());
  int side = 1;
  while (side < Kernel::longest_side && (side + 1) * (side + 1) <= items &&
         Kernel::shared_bytes(side + 1) <= queue.limits().shared_bytes &&
         static_cast<u64>(side) * Kernel::own_lines < max(problem.rows, problem.columns)) {
    ++side;
  }
  const int lines = side * Kernel::own_lines;
  const u64 resident = limit_groups(resident_groups<Kernel>(queue, side * side), queue.tuning());
  return {problem, {lines, lines}, {1, 1}, resident, queue.tuning().gemm};
}

template <class Queue, class Kernel>
void launch_squares(Queue& queue, const Kernel& kernel) {
  const int side = kernel.plan.shape.rows / Kernel::own_lines;
  launch_checked(queue, kernel,
                 {static_cast<int>(kernel.plan.groups()), side * side, Kernel::shared_bytes(side)});
}

template <class T, class Queue>
void launch_portable_chained(Queue& queue, const matrix::gemm_problem& problem) {
  using kernel = kernels::chained_gemm_kernel<std::conditional_t<is_half<T>, bfloat16, T>>;
  using plan_type = matrix::chained_plan<matrix::partial_t<T>>;
  run_gemm(queue, plan_type(square_tiles<kernel>(queue, problem)),
           [&](const plan_type& plan) { launch_squares(queue, kernel{plan}); });
}

template <bool is_plain, class Queue>
void launch_exact_squares(Queue& queue, const matrix::gemm_problem& problem,
                          kernels::gemm_slow_paths counts) {
  using kernel = kernels::exact_gemm_kernel<is_plain>;
  run_gemm(queue, kernels::exact_plan(square_tiles<kernel>(queue, problem), counts),
           [&](const kernels::exact_plan& plan) { launch_squares(queue, kernel{plan}); });
}

// Reading A once for each column is faster than tiles, up to so many columns.
inline constexpr u64 most_gemv_columns = 4;

template <class Queue>
void launch_exact_gemv(Queue& queue, matrix::gemm_problem problem,
                       kernels::gemm_slow_paths counts) {
  using kernel = kernels::exact_gemv_kernel;
  if (problem.columns > problem.rows) problem = problem.transposed();
  const int size = most_items(queue.limits(), queue.tuning());
  const u64 resident = resident_groups<kernel>(queue, size);
  // A task has a fixed cost, so there are just enough to fill the device. But long rows keep enough
  // work-items to read whole cache lines, and so do neighbouring rows that lie across k.
  const bool along_k = problem.a.lies_along_k(problem.rows);
  const u64 all_rows = problem.batches * problem.rows * problem.columns * problem.chunks();
  const u64 batches_of_loads = divide_up(problem.depth, u64{kernels::gemm_dots::batch});
  int rows = 1;
  for (; 2 * rows <= size && static_cast<u64>(rows) < problem.rows; rows *= 2) {
    const auto parts = static_cast<u64>(size / (2 * rows));
    if (parts >= batches_of_loads || (!along_k && rows < 16)) continue;
    if (all_rows <= static_cast<u64>(rows) * resident) break;
    if (along_k ? parts < 16 && batches_of_loads > 4 * parts : rows == 32) break;
  }
  const matrix::gemm_plan tiles(problem, {rows, 1}, {1, 1}, limit_groups(resident, queue.tuning()),
                                queue.tuning().gemm);
  run_gemm(queue, kernels::exact_plan(tiles, counts), [&](const kernels::exact_plan& plan) {
    launch_checked(queue, kernel{plan},
                   {static_cast<int>(plan.groups()), size, kernels::redo_bytes(size)});
  });
}

template <class Queue>
void launch_portable_exact(Queue& queue, const matrix::gemm_problem& problem,
                           kernels::gemm_slow_paths counts) {
  if (min(problem.rows, problem.columns) <= most_gemv_columns) {
    launch_exact_gemv(queue, problem, counts);
  } else if (kernels::has_plain_sums(problem)) {
    launch_exact_squares<true>(queue, problem, counts);
  } else {
    launch_exact_squares<false>(queue, problem, counts);
  }
}

// A back end with kernels of its own overloads these two for its Queue.
template <class Queue, class T>
void launch_problem(Queue& queue, const matrix::typed_gemm<chained, T>& problem) {
  launch_portable_chained<T>(queue, problem);
}

template <class Queue, class T>
void launch_problem(Queue& queue, const matrix::typed_gemm<exact, T>& problem) {
  launch_portable_exact(queue, problem, {queue.tuning().slow_paths});
}

}  // namespace reprosum::detail::dispatch
