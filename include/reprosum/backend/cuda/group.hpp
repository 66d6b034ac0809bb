// The kernel interface on CUDA.
#pragma once

#include <cuda_runtime.h>

#include "../../kernels/group.hpp"

#define REPROSUM_CUDA_FUNCTION __device__ __forceinline__

namespace reprosum::detail::cuda {

inline constexpr int warp_size = 32;
inline constexpr int max_group_size = 256;

// A one-dimensional thread block.
struct group {
  static constexpr bool linear_packing = true;
  // Blocks start in order and are never starved, which CUB's scan relies on too.
  static constexpr bool forward_progress = true;

  void* shared_memory;

  REPROSUM_CUDA_FUNCTION int index() const { return static_cast<int>(blockIdx.x); }
  REPROSUM_CUDA_FUNCTION int count() const { return static_cast<int>(gridDim.x); }
  REPROSUM_CUDA_FUNCTION int item() const { return static_cast<int>(threadIdx.x); }
  REPROSUM_CUDA_FUNCTION int size() const { return static_cast<int>(blockDim.x); }
  REPROSUM_CUDA_FUNCTION int sub_group() const { return static_cast<int>(threadIdx.x / warp_size); }
  REPROSUM_CUDA_FUNCTION int sub_groups() const {
    return static_cast<int>((blockDim.x + warp_size - 1) / warp_size);
  }
  REPROSUM_CUDA_FUNCTION int lane() const { return static_cast<int>(threadIdx.x % warp_size); }
  REPROSUM_CUDA_FUNCTION int lanes() const {
    return min(size() - sub_group() * warp_size, int{warp_size});
  }
  REPROSUM_CUDA_FUNCTION void* shared() const { return shared_memory; }

  REPROSUM_CUDA_FUNCTION void barrier() const { __syncthreads(); }

  template <class T>
  REPROSUM_CUDA_FUNCTION T shuffle_up(T value, int delta) const {
    static_assert(sizeof(T) % sizeof(u32) == 0);
    struct words {
      u32 word[sizeof(T) / sizeof(u32)];
    };
    auto parts = bit_cast<words>(value);
#pragma unroll 32
    for (u32& word : parts.word) word = __shfl_up_sync(all_lanes, word, static_cast<u32>(delta));
    return bit_cast<T>(parts);
  }

#if __CUDA_ARCH__ >= 800
  REPROSUM_CUDA_FUNCTION u32 sub_group_max(u32 value) const {
    return __reduce_max_sync(all_lanes, value);
  }

  REPROSUM_CUDA_FUNCTION u32 sub_group_or(u32 value) const {
    return __reduce_or_sync(all_lanes, value);
  }

  // The instruction adds 32 bits, so the limbs leave room for the carries of 32 lanes.
  REPROSUM_CUDA_FUNCTION i64 sub_group_sum(i64 value) const {
    constexpr u32 limb_mask = (1U << 16) - 1;
    const auto bottom = static_cast<u32>(value);
    const u64 low = __reduce_add_sync(all_lanes, bottom & limb_mask);
    const u64 middle = __reduce_add_sync(all_lanes, bottom >> 16);
    const u64 high = __reduce_add_sync(all_lanes, static_cast<u32>(value >> 32));
    return static_cast<i64>(low + (middle << 16) + (high << 32));
  }
#else
  REPROSUM_CUDA_FUNCTION u32 sub_group_max(u32 value) const {
    return combine_lanes(value, [](u32 a, u32 b) { return max(a, b); });
  }

  REPROSUM_CUDA_FUNCTION u32 sub_group_or(u32 value) const {
    return combine_lanes(value, [](u32 a, u32 b) { return a | b; });
  }

  REPROSUM_CUDA_FUNCTION i64 sub_group_sum(i64 value) const {
    return combine_lanes(value, [](i64 a, i64 b) { return a + b; });
  }
#endif

  REPROSUM_CUDA_FUNCTION u32 fetch_increment(u32* counter) const {
    u32 before;
    asm volatile("atom.acq_rel.gpu.add.u32 %0, [%1], 1;" : "=r"(before) : "l"(counter) : "memory");
    return before;
  }

  REPROSUM_CUDA_FUNCTION kernels::word_pair load_pair(const kernels::word_pair* from) const {
    kernels::word_pair pair;
    asm volatile("ld.relaxed.gpu.global.v2.u64 {%0, %1}, [%2];"
                 : "=l"(pair.words[0]), "=l"(pair.words[1])
                 : "l"(__cvta_generic_to_global(from))
                 : "memory");
    return pair;
  }

  REPROSUM_CUDA_FUNCTION void store_pair(kernels::word_pair* to, kernels::word_pair pair) const {
    asm volatile("st.relaxed.gpu.global.v2.u64 [%0], {%1, %2};"
                 :
                 : "l"(__cvta_generic_to_global(to)), "l"(pair.words[0]), "l"(pair.words[1])
                 : "memory");
  }

  REPROSUM_CUDA_FUNCTION void back_off() const { __nanosleep(100); }

  REPROSUM_CUDA_FUNCTION void prefetch([[maybe_unused]] const void* packets,
                                       [[maybe_unused]] u32 bytes) const {
#if __CUDA_ARCH__ >= 900
    asm volatile("cp.async.bulk.prefetch.L2.global [%0], %1;"
                 :
                 : "l"(__cvta_generic_to_global(packets)), "r"(bytes));
#endif
  }

  template <class P>
  REPROSUM_CUDA_FUNCTION P load(const P* from) const {
    return bit_cast<P>(__ldg(reinterpret_cast<const access_t<P>*>(from)));
  }

  template <class P>
  REPROSUM_CUDA_FUNCTION void store(P* to, P value) const {
    *reinterpret_cast<access_t<P>*>(to) = bit_cast<access_t<P>>(value);
  }

  template <class P>
  REPROSUM_CUDA_FUNCTION void start_copy(P* shared, const P* global) const {
#if __CUDA_ARCH__ >= 800
    const auto to = static_cast<u32>(__cvta_generic_to_shared(shared));
    const auto from = __cvta_generic_to_global(global);
    if constexpr (sizeof(P) == 16) {
      asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" : : "r"(to), "l"(from) : "memory");
    } else {
      asm volatile("cp.async.ca.shared.global [%0], [%1], %2;"
                   :
                   : "r"(to), "l"(from), "n"(sizeof(P))
                   : "memory");
    }
#else
    *shared = *global;
#endif
  }

  REPROSUM_CUDA_FUNCTION void finish_copies() const {
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.wait_all;" : : : "memory");
#endif
  }

 private:
  // Lanes that a partial warp lacks count as exited, so they may be named.
  static constexpr u32 all_lanes = ~0U;

  template <class P>
  using access_t = std::conditional_t<sizeof(P) == 16, uint4,
                                      std::conditional_t<sizeof(P) == 8, unsigned long long, u32>>;

  template <class T, class Combine>
  REPROSUM_CUDA_FUNCTION T combine_lanes(T value, Combine combine) const {
    for (int delta = warp_size / 2; delta > 0; delta /= 2) {
      const T other = __shfl_down_sync(all_lanes, value, static_cast<u32>(delta));
      if (lane() + delta < lanes()) value = combine(value, other);
    }
    return __shfl_sync(all_lanes, value, 0);
  }
};

// Asking for that many resident blocks caps the registers of a thread.
template <class Kernel>
__global__ void __launch_bounds__(max_group_size, Kernel::resident_items / max_group_size)
    run_kernel(const Kernel kernel) {
  extern __shared__ uint4 reprosum_shared_memory[];
  group block{reprosum_shared_memory};
  kernel(block);
}

}  // namespace reprosum::detail::cuda
