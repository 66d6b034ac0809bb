// Accumulators across a thread block, in users' own CUDA and HIP kernels.
// cuda.hpp or hip.hpp includes this, after it has defined detail::gpu::this_block.
#pragma once

#include "../device/primitives/collectives.hpp"
#include "accumulator.hpp"

namespace reprosum {

namespace detail::gpu {

template <class Method>
__device__ counted_state<Method>* exchange_memory() {
  constexpr int most_warps = 1024 / 32;
  __shared__ counted_state<Method> exchange[most_warps];
  return exchange;
}

}  // namespace detail::gpu

/// Returns, to every thread of the block, the merge of all their accumulators. The block may have
/// any shape, and all of its threads must call this.
template <class Method>
__device__ accumulator<Method> reduce_over_group(accumulator<Method> own) {
  const detail::gpu::this_block block{};
  auto& state = detail::accumulator_access::state_of(own);
  auto* exchange = detail::gpu::exchange_memory<Method>();
  detail::kernels::scan_group(block, state, exchange);
  state = exchange[0];
  for (int warp = 1; warp < block.sub_groups(); ++warp) state.merge(exchange[warp]);
  block.barrier();
  return own;
}

/// Likewise, but of the threads up to and including the caller, with x counting fastest.
template <class Method>
__device__ accumulator<Method> inclusive_scan_over_group(accumulator<Method> own) {
  const detail::gpu::this_block block{};
  auto& state = detail::accumulator_access::state_of(own);
  state.merge(detail::kernels::scan_group(block, state, detail::gpu::exchange_memory<Method>()));
  block.barrier();
  return own;
}

}  // namespace reprosum
