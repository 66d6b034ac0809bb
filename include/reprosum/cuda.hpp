// Reproducible sums on NVIDIA GPUs, and all of reprosum.hpp.
#pragma once

#ifndef __CUDACC__
#error "reprosum/cuda.hpp holds kernels: compile this file with nvcc"
#endif

#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include "backend/cuda/hopper/launch.hpp"
#include "device/dispatch/engine.hpp"
#include "reprosum.hpp"

namespace reprosum::detail {

template <>
struct real_of<__half> : stands_for<float16> {};
template <>
struct real_of<__nv_bfloat16> : stands_for<bfloat16> {};

template <>
inline constexpr bool is_executor<on_cuda> = true;

template <>
struct engine<on_cuda> : dispatch::device_engine<cuda::queue> {};

namespace gpu {
using this_block = cuda::group<3>;
}

}  // namespace reprosum::detail

#include "api/block_collectives.hpp"
