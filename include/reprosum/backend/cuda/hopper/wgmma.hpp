// The warpgroup's matrix instruction for halves, which needs the target sm_90a.
#pragma once

#include "slabs.hpp"

namespace reprosum::detail::cuda::hopper {

inline constexpr int warpgroup_threads = 128;

template <int lines, bool along_k>
using half_slabs = slabs<bfloat16, lines, along_k>;

// Tells the instruction of slabs at this address: how far apart they are, how far apart each eight
// of their rows are, and that they are swizzled.
REPROSUM_DEVICE_FUNCTION u64 descriptor_of(u32 address) {
  constexpr u64 slab_bytes = half_slabs<64, true>::slab_bytes;
  return (address & 0x3FFFF) >> 4 | slab_bytes >> 4 << 16 | u64{1024} >> 4 << 32 | u64{1} << 62;
}

// What moves a descriptor on by 16 steps of k.
template <bool along_k>
inline constexpr u64 descriptor_step = (along_k ? 32 : 16 * 128) >> 4;

// The instruction names each of its sums.
#define REPROSUM_PLACES_OF_TEN(tens)                                                        \
  ", %" #tens "0, %" #tens "1, %" #tens "2, %" #tens "3, %" #tens "4, %" #tens "5, %" #tens \
  "6, %" #tens "7, %" #tens "8, %" #tens "9"
#define REPROSUM_PLACES_32                                           \
  "%0, %1, %2, %3, %4, %5, %6, %7, %8, %9" REPROSUM_PLACES_OF_TEN(1) \
      REPROSUM_PLACES_OF_TEN(2) ", %30, %31"
#define REPROSUM_PLACES_64                                                                \
  REPROSUM_PLACES_32 ", %32, %33, %34, %35, %36, %37, %38, %39" REPROSUM_PLACES_OF_TEN(4) \
      REPROSUM_PLACES_OF_TEN(5) ", %60, %61, %62, %63"
#define REPROSUM_PLACES_128                                                          \
  REPROSUM_PLACES_64 ", %64, %65, %66, %67, %68, %69" REPROSUM_PLACES_OF_TEN(7)      \
      REPROSUM_PLACES_OF_TEN(8) REPROSUM_PLACES_OF_TEN(9) REPROSUM_PLACES_OF_TEN(10) \
          REPROSUM_PLACES_OF_TEN(11) ", %120, %121, %122, %123, %124, %125, %126, %127"
#define REPROSUM_SUMS_4(i) \
  "+f"(sums[i]), "+f"(sums[(i) + 1]), "+f"(sums[(i) + 2]), "+f"(sums[(i) + 3])
#define REPROSUM_SUMS_16(i) \
  REPROSUM_SUMS_4(i), REPROSUM_SUMS_4((i) + 4), REPROSUM_SUMS_4((i) + 8), REPROSUM_SUMS_4((i) + 12)
#define REPROSUM_SUMS_32(i) REPROSUM_SUMS_16(i), REPROSUM_SUMS_16((i) + 16)
#define REPROSUM_SUMS_64(i) REPROSUM_SUMS_32(i), REPROSUM_SUMS_32((i) + 32)
#define REPROSUM_SUMS_128(i) REPROSUM_SUMS_64(i), REPROSUM_SUMS_64((i) + 64)
#define REPROSUM_WGMMA(columns, type, count, factors, turns)                           \
  asm volatile("wgmma.mma_async.sync.aligned.m64n" #columns "k16.f32." #type "." #type \
               " {" REPROSUM_PLACES_##count "}, " factors ", 1, 1, 1, " turns ";"      \
               : REPROSUM_SUMS_##count(0)                                              \
               : "l"(a), "l"(b), "n"(a_along_k ? 0 : 1), "n"(b_along_k ? 0 : 1))
#define REPROSUM_WGMMA_OF(type)                                                     \
  if constexpr (count == 32) REPROSUM_WGMMA(64, type, 32, "%32, %33", "%34, %35");  \
  if constexpr (count == 64) REPROSUM_WGMMA(128, type, 64, "%64, %65", "%66, %67"); \
  if constexpr (count == 128) REPROSUM_WGMMA(256, type, 128, "%128, %129", "%130, %131")

// Starts one step of core/half_step.hpp for 64 rows and 2 * count columns.
template <class T, bool a_along_k, bool b_along_k, int count>
REPROSUM_DEVICE_FUNCTION void start_step(float (&sums)[count], u64 a, u64 b) {
  if constexpr (type_of<T> == number_type::bf16) {
    REPROSUM_WGMMA_OF(bf16);
  } else {
    REPROSUM_WGMMA_OF(f16);
  }
}

#undef REPROSUM_PLACES_OF_TEN
#undef REPROSUM_PLACES_32
#undef REPROSUM_PLACES_64
#undef REPROSUM_PLACES_128
#undef REPROSUM_SUMS_4
#undef REPROSUM_SUMS_16
#undef REPROSUM_SUMS_32
#undef REPROSUM_SUMS_64
#undef REPROSUM_SUMS_128
#undef REPROSUM_WGMMA
#undef REPROSUM_WGMMA_OF

REPROSUM_DEVICE_FUNCTION void begin_steps() {
  asm volatile("wgmma.fence.sync.aligned;" : : : "memory");
}

REPROSUM_DEVICE_FUNCTION void commit_steps() {
  asm volatile("wgmma.commit_group.sync.aligned;" : : : "memory");
}

// For all commits but the last few.
template <int pending>
REPROSUM_DEVICE_FUNCTION void wait_for_steps() {
  asm volatile("wgmma.wait_group.sync.aligned %0;" : : "n"(pending) : "memory");
}

// Keeps the compiler from moving any use of the sums past this place.
template <int count>
REPROSUM_DEVICE_FUNCTION void hold(float (&sums)[count]) {
  REPROSUM_UNROLL
  for (float& sum : sums) asm volatile("" : "+f"(sum) : : "memory");
}

}  // namespace reprosum::detail::cuda::hopper
