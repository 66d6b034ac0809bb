// Picks and launches the kernel of an exact product.
#pragma once

#include "exact_doubles.hpp"
#include "exact_floats.hpp"
#include "launcher.hpp"

namespace reprosum::detail::cuda::hopper {

using wide_floats = exact_floats<64, 64, 4, 32, 4, 2>;
using small_floats = exact_floats<32, 32, 8, 128, 4, 1>;
using narrow_floats = exact_floats<32, 8, 8, 256, 4, 1>;

template <class Tiles>
bool launch_tiles(queue& own, const matrix::gemm_problem& problem,
                  kernels::gemm_slow_paths counts) {
  using launcher = hopper::launcher<exact_kernel<Tiles>, Tiles::threads, Tiles::shared_bytes>;
  if (!launcher::is_usable()) return false;
  dispatch::run_gemm(
      own, kernels::exact_plan(launcher::plan(own, problem, {Tiles::rows, Tiles::columns}), counts),
      [&](const kernels::exact_plan& plan) {
        const std::size_t bytes = Tiles::held_bytes(problem.factor_type);
        exact_arguments given{plan,
                              {problem.a, problem.factor_type, problem.rows, Tiles::rows, bytes},
                              {problem.b, problem.factor_type, problem.columns, Tiles::columns, bytes}};
        launcher::launch(own, plan, given);
      });
  return true;
}

enum class float_tiles { wide, small, narrow };

// By the cycles of the busiest multiprocessor, as measured for a tile and for each step of k.
inline float_tiles float_tiles_for(const matrix::gemm_problem& problem, const gemm_tuning& tuning,
                                   u64 units) {
  const auto depth = static_cast<double>(min(problem.depth, u64{matrix::chunk_length}));
  const auto cycles = [&](matrix::tile_shape shape, double of_tile, double of_step) {
    return longest_share(problem, shape, tuning, units) * (of_tile + of_step * depth);
  };
  const double wide = cycles({wide_floats::rows, wide_floats::columns}, 2500, 42);
  const double small = cycles({small_floats::rows, small_floats::columns}, 2000, 14);
  const double narrow = cycles({narrow_floats::rows, narrow_floats::columns}, 1200, 4);
  return narrow < min(small, wide) ? float_tiles::narrow
         : small < wide            ? float_tiles::small
                                   : float_tiles::wide;
}

// Returns false if the portable kernels must do it.
template <class T>
bool launch_exact(queue& own, matrix::gemm_problem problem, kernels::gemm_slow_paths counts) {
  // A name that depends on T keeps a kernel out of programs that have no use for it.
  using doubles = std::conditional_t<sizeof(T) != 0, exact_doubles, T>;
  const bool is_plain = kernels::has_plain_sums(problem);
  const u64 shortest = min(problem.rows, problem.columns);
  if (shortest <= (is_plain ? 1 : dispatch::most_gemv_columns)) return false;
  if (shortest <= (is_plain ? 16 : 32) ? problem.columns > problem.rows : !problem.has_rows_along_memory())
    problem = problem.transposed();
  if constexpr (sizeof(T) < sizeof(double)) {
    if (is_plain) {
      const u64 units = dispatch::limit_groups(own.limits().compute_units, own.tuning());
      const float_tiles size = float_tiles_for(problem, own.tuning().gemm, units);
      return size == float_tiles::wide    ? launch_tiles<wide_floats>(own, problem, counts)
             : size == float_tiles::small ? launch_tiles<small_floats>(own, problem, counts)
                                          : launch_tiles<narrow_floats>(own, problem, counts);
    }
  }
  return launch_tiles<doubles>(own, problem, counts);
}

}  // namespace reprosum::detail::cuda::hopper
