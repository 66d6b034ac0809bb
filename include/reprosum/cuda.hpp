// Reproducible sums on NVIDIA GPUs, and all of reprosum.hpp.
#pragma once

#ifndef __CUDACC__
#error "reprosum/cuda.hpp holds kernels: compile this file with nvcc"
#endif

#include "backend/cuda/queue.hpp"
#include "backend/device_engine.hpp"
#include "reprosum.hpp"

namespace reprosum::detail {

template <>
inline constexpr bool is_executor<on_cuda> = true;

template <>
struct engine<on_cuda> : backend::device_engine<cuda::queue> {};

namespace gpu {
using this_block = cuda::group<3>;
}

}  // namespace reprosum::detail

#include "backend/gpu/collectives.hpp"
