// Picks and launches the kernel of an exact product.
#pragma once

#include <limits>

#include "exact_doubles.hpp"
#include "exact_floats.hpp"
#include "launcher.hpp"

namespace reprosum::detail::cuda::hopper {

using wide_floats = exact_floats<64, 64, 4, 32, 4, 2>;
using middle_floats = exact_floats<64, 32, 4, 64, 3, 2>;
using small_floats = exact_floats<32, 32, 8, 128, 4, 1>;
using narrow_floats = exact_floats<32, 8, 8, 256, 4, 1>;

template <class Tiles>
bool launch_tiles(queue& own, const matrix::gemm_problem& problem,
                  kernels::gemm_slow_paths counts) {
  using launcher = hopper::launcher<exact_kernel<Tiles>, Tiles::threads, Tiles::shared_bytes>;
  if (!launcher::is_usable()) return false;
  const gemm_tuning& given_tuning = own.tuning().gemm;
  dispatch::run_gemm(
      own,
      kernels::exact_plan(launcher::plan(own, problem, {Tiles::rows, Tiles::columns},
                                         {given_tuning.schedule, given_tuning.grid, {1, 1}}),
                          counts),
      [&](const kernels::exact_plan& plan) {
        const std::size_t bytes = Tiles::held_bytes(problem.factor_type);
        exact_arguments given{
            plan,
            {problem.a, problem.factor_type, problem.rows, Tiles::rows, bytes},
            {problem.b, problem.factor_type, problem.columns, Tiles::columns, bytes}};
        launcher::launch(own, plan, given);
      });
  return true;
}

// Takes the kernel that should be the fastest, by the microseconds that a tile and each of its
// steps of k take on an H200. Returns false if that is the portable one for a few columns.
template <class Queue>
bool launch_floats(Queue& own, const matrix::gemm_problem& problem,
                   kernels::gemm_slow_paths counts) {
  const auto units = static_cast<u64>(own.limits().compute_units);
  const auto depth = static_cast<double>(min(problem.depth, u64{matrix::chunk_length}));
  const auto products = static_cast<double>(problem.batches * problem.rows * problem.columns) *
                        static_cast<double>(problem.depth);
  double least = problem.columns <= dispatch::most_gemv_columns
                     ? 8 + products / (3800 * static_cast<double>(units))
                     : std::numeric_limits<double>::max();
  bool (*fastest)(queue&, const matrix::gemm_problem&, kernels::gemm_slow_paths) = nullptr;
  const auto consider = [&](auto kernel, double of_tile, double of_step) {
    using tiles = typename decltype(kernel)::type;
    const u64 resident = dispatch::limit_groups(units * tiles::resident_groups, own.tuning());
    const double time =
        longest_share(problem, {tiles::rows, tiles::columns}, own.tuning().gemm, resident) *
        (of_tile + of_step * depth);
    if (time >= least) return;
    least = time;
    fastest = launch_tiles<tiles>;
  };
  consider(stands_for<wide_floats>{}, 5.5, 0.0645);
  consider(stands_for<middle_floats>{}, 4.2, 0.035);
  consider(stands_for<small_floats>{}, 10.5, 0.011);
  consider(stands_for<narrow_floats>{}, 7, 0.0055);
  return fastest != nullptr && fastest(own, problem, counts);
}

// Returns false if the portable kernels must do it.
template <class T>
bool launch_exact(queue& own, matrix::gemm_problem problem, kernels::gemm_slow_paths counts) {
  // A name that depends on T keeps a kernel out of programs that have no use for it.
  using doubles = std::conditional_t<sizeof(T) != 0, exact_doubles, T>;
  if (min(problem.rows, problem.columns) <= 32 ? problem.columns > problem.rows
                                               : !problem.has_rows_along_memory())
    problem = problem.transposed();
  if constexpr (sizeof(T) < sizeof(double)) {
    if (kernels::has_plain_sums(problem)) return launch_floats(own, problem, counts);
  }
  return problem.columns > dispatch::most_gemv_columns &&
         launch_tiles<doubles>(own, problem, counts);
}

}  // namespace reprosum::detail::cuda::hopper
