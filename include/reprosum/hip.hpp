// Reproducible sums on AMD GPUs, and all of reprosum.hpp.
#pragma once

#ifndef __HIPCC__
#error "reprosum/hip.hpp holds kernels: compile this file with hipcc"
#endif

#include <hip/hip_bfloat16.h>
#include <hip/hip_fp16.h>

#include "backend/hip/queue.hpp"
#include "device/dispatch/engine.hpp"
#include "reprosum.hpp"

// It is in <hip/hip_bf16.h>, which HIP has only from 5.7 on.
struct __hip_bfloat16;  // NOLINT(bugprone-reserved-identifier)

namespace reprosum::detail {

template <>
struct real_of<__half> : stands_for<float16> {};
template <>
struct real_of<hip_bfloat16> : stands_for<bfloat16> {};
template <>
struct real_of<__hip_bfloat16> : stands_for<bfloat16> {};

template <>
inline constexpr bool is_executor<on_hip> = true;

template <>
struct engine<on_hip> : dispatch::device_engine<hip::queue> {};

namespace gpu {
using this_block = hip::group<3>;
}

}  // namespace reprosum::detail

#include "api/block_collectives.hpp"
