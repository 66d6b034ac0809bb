// Gives a matrix product to one of Hopper's kernels, where there is one for it.
#pragma once

#include "chained_launch.hpp"
#include "exact_launch.hpp"
#include "half_self_test.hpp"

namespace reprosum::detail::cuda {

template <class T>
void launch_problem(queue& own, const matrix::typed_gemm<chained, T>& problem) {
  if constexpr (is_half<T>) {
    if (hopper::has_trusted_half_kernels<queue>() && hopper::launch_halves(own, problem)) return;
  } else {
    if (hopper::launch_chained<T>(own, problem)) return;
  }
  dispatch::launch_portable_chained<T>(own, problem);
}

template <class T>
void launch_problem(queue& own, const matrix::typed_gemm<exact, T>& problem) {
  const kernels::gemm_slow_paths counts{own.tuning().slow_paths};
  if (!hopper::launch_exact<T>(own, problem, counts))
    dispatch::launch_portable_exact(own, problem, counts);
}

}  // namespace reprosum::detail::cuda
