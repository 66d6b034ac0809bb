// CUDA's table for a method. A few files instantiate it, so that they compile side by side.
#pragma once

#include <reprosum/cuda.hpp>

#include "dispatch.hpp"

namespace reprosum::runtime {

struct cuda_target {
  template <class Problem>
  static void submit(const place& at, const Problem& problem) {
    detail::submit(detail::async_call{}, on_cuda(static_cast<cudaStream_t>(at.stream)), problem);
  }
};

template <class Method>
const engine_table& cuda_engine() {
  return dispatch<cuda_target, Method>::table();
}

}  // namespace reprosum::runtime
