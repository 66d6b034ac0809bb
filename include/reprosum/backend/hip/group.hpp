// The kernel interface on HIP.
#pragma once

#include <hip/hip_runtime.h>

#include "../gpu/block.hpp"

namespace reprosum::detail::hip {

struct wavefront {
  // Each target has its own width. The host's pass has none, and launches plan for the narrowest.
#if defined(__AMDGCN_WAVEFRONT_SIZE)
  static constexpr int width = __AMDGCN_WAVEFRONT_SIZE;
#elif defined(__GFX8__) || defined(__GFX9__)
  static constexpr int width = 64;
#else
  static constexpr int width = 32;
#endif

  template <class Word>
  REPROSUM_DEVICE_FUNCTION static Word from_below(Word word, u32 delta) {
    return __shfl_up(word, delta, width);
  }

  template <class Word>
  REPROSUM_DEVICE_FUNCTION static Word from_lane(Word word, int lane) {
    return __shfl(word, lane, width);
  }
};

template <int dimensions>
struct group : gpu::block<wavefront, dimensions>, kernels::plain_accesses {
  REPROSUM_DEVICE_FUNCTION u32 fetch_increment(u32* counter) const {
    __threadfence();
    const u32 before = atomicAdd(counter, 1U);
    __threadfence();
    return before;
  }
};

inline constexpr int max_group_size = 256;

template <class Kernel>
__global__ void __launch_bounds__(max_group_size) run_kernel(const Kernel kernel) {
  extern __shared__ uint4 reprosum_shared_memory[];
  group<1> block{{reprosum_shared_memory}, {}};
  kernel(block);
}

}  // namespace reprosum::detail::hip
