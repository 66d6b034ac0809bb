// Picks and launches the kernel of a chained product of floats or doubles.
#pragma once

#include "launcher.hpp"
#include "pipeline.hpp"

namespace reprosum::detail::cuda::hopper {

template <class T>
bool may_write_directly(const matrix::gemm_problem& problem) {
  const matrix::result& c = problem.c;
  const u64 steps = static_cast<u64>(c.row_step | c.batch_step) * sizeof(T);
  return problem.is_plain() && c.type == type_of<T> && problem.chunks() == 1 &&
         c.column_step == 1 && (reinterpret_cast<std::uintptr_t>(c.data) | steps) % 16 == 0;
}

// Returns false if the portable kernel must do it.
template <class Math, class T = typename Math::number>
bool launch(queue& own, const matrix::gemm_problem& problem, cluster_shape cluster) {
  using launcher =
      hopper::launcher<gemm_kernel<Math>, group_threads, stage_ring<Math>::shared_bytes>;
  if (!launcher::is_usable()) return false;
  if (cluster.rows == 0)
    cluster = {Math::columns >= Math::rows && has_pairs(own, problem.rows, Math::rows) ? 2 : 1, 1};
  const gemm_tuning& tuning = own.tuning().gemm;
  dispatch::run_gemm(
      own,
      matrix::chained_plan<T>(launcher::plan(own, problem, {Math::rows, Math::columns},
                                             {tuning.schedule, tuning.grid, cluster})),
      [&](const matrix::chained_plan<T>& plan) {
        gemm_arguments<T> given{{}, {}, may_write_directly<T>(problem), plan};
        given.has_map[0] = describe<typename Math::a_slabs>(given.maps[0], problem.a, problem.rows,
                                                            problem.depth, problem.batches);
        given.has_map[1] = describe<typename Math::b_slabs>(
            given.maps[1], problem.b, problem.columns, problem.depth, problem.batches);
        launcher::launch(own, plan, given);
      });
  return true;
}

template <class T, tile_size size, bool a_along_k = true, bool b_along_k = true>
using wide_math = std::conditional_t<sizeof(T) == 8, tensor_math<size, a_along_k, b_along_k>,
                                     float_math<size, a_along_k, b_along_k>>;

template <class T>
tile_size tile_size_for(const matrix::gemm_problem& problem, const gemm_tuning& tuning,
                        u64 resident) {
  constexpr double speed_of_small = 0.9;
  const auto elements = [&](matrix::tile_shape shape) {
    return longest_share(problem, shape, tuning, resident) * shape.rows * shape.columns;
  };
  using small = wide_math<T, tile_size::small>;
  using large = wide_math<T, tile_size::large>;
  return elements({small::rows, small::columns}) <
                 elements({large::rows, large::columns}) * speed_of_small
             ? tile_size::small
             : tile_size::large;
}

template <tile_size size, class T>
bool launch_wide(queue& own, const matrix::gemm_problem& problem, cluster_shape cluster) {
  const bool b = problem.b.lies_along_k(problem.columns);
  if (problem.a.lies_along_k(problem.rows))
    return b ? launch<wide_math<T, size, true, true>>(own, problem, cluster)
             : launch<wide_math<T, size, true, false>>(own, problem, cluster);
  return b ? launch<wide_math<T, size, false, true>>(own, problem, cluster)
           : launch<wide_math<T, size, false, false>>(own, problem, cluster);
}

template <class T>
bool launch_chained(queue& own, matrix::gemm_problem problem) {
  constexpr u64 narrow = narrow_math<T, true>::columns;
  constexpr u64 tiny = 32;
  cluster_shape cluster = own.tuning().gemm.cluster;
  if (max(problem.rows, problem.columns) <= tiny && problem.chunks() == 1 && cluster.rows == 0)
    return false;
  const bool is_narrow = min(problem.rows, problem.columns) <= narrow;
  if (is_narrow ? problem.columns > problem.rows : !problem.has_rows_along_memory()) {
    problem = problem.transposed();
    std::swap(cluster.rows, cluster.columns);
  }
  if (is_narrow)
    return problem.a.lies_along_k(problem.rows)
               ? launch<narrow_math<T, true>>(own, problem, cluster)
               : launch<narrow_math<T, false>>(own, problem, cluster);
  const u64 resident = dispatch::limit_groups(own.limits().compute_units, own.tuning());
  return tile_size_for<T>(problem, own.tuning().gemm, resident) == tile_size::small
             ? launch_wide<tile_size::small, T>(own, problem, cluster)
             : launch_wide<tile_size::large, T>(own, problem, cluster);
}

}  // namespace reprosum::detail::cuda::hopper
