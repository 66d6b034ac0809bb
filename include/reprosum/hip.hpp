// Reproducible sums on AMD GPUs, and all of reprosum.hpp.
#pragma once

#ifndef __HIPCC__
#error "reprosum/hip.hpp holds kernels: compile this file with hipcc"
#endif

#include "backend/device_engine.hpp"
#include "backend/hip/queue.hpp"
#include "reprosum.hpp"

namespace reprosum::detail {

template <>
inline constexpr bool is_executor<on_hip> = true;

template <>
struct engine<on_hip> : backend::device_engine<hip::queue> {};

namespace gpu {
using this_block = hip::group<3>;
}

}  // namespace reprosum::detail

#include "backend/gpu/collectives.hpp"
