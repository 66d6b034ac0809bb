// Hopper's barriers, bulk copies and clusters, in PTX. Addresses are those of shared memory.
#pragma once

#include "../group.hpp"

namespace reprosum::detail::cuda::hopper {

template <class T>
struct alignas(16) vector {
  static constexpr int size = 16 / sizeof(T);
  T at[size];
};

template <class T, int width>
struct neighbours {
  T at[width];
};

// What moves so many bytes in one access.
template <std::size_t bytes>
using access_t = std::conditional_t<
    bytes == 16, uint4,
    std::conditional_t<bytes == 8, u64, std::conditional_t<bytes == 4, u32, std::uint16_t>>>;

// For plain sm_90 the assembler warns of multicast, so there each member loads for itself.
#ifdef __CUDA_ARCH_FEAT_SM90_ALL
inline constexpr bool has_multicast = true;
#else
inline constexpr bool has_multicast = false;
#endif

REPROSUM_DEVICE_FUNCTION void init_barrier(u32 barrier, int arrivals) {
  asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;"
               :
               : "r"(barrier), "r"(arrivals)
               : "memory");
}

REPROSUM_DEVICE_FUNCTION void wait_for_phase(u32 barrier, u32 parity) {
  u32 has_ended = 0;
  do {
    asm volatile(
        "{.reg .pred p; mbarrier.try_wait.parity.shared::cta.b64 p, [%1], %2; selp.u32 %0, 1, 0, "
        "p;}"
        : "=r"(has_ended)
        : "r"(barrier), "r"(parity)
        : "memory");
  } while (has_ended == 0);
}

REPROSUM_DEVICE_FUNCTION void arrive_and_expect(u32 barrier, u32 bytes) {
  asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;"
               :
               : "r"(barrier), "r"(bytes)
               : "memory");
}

REPROSUM_DEVICE_FUNCTION void arrive_in_member(u32 barrier, int member) {
  asm volatile(
      "{.reg .b32 far; mapa.shared::cluster.u32 far, %0, %1; mbarrier.arrive.shared::cluster.b64 "
      "_, [far];}"
      :
      : "r"(barrier), "r"(member)
      : "memory");
}

REPROSUM_DEVICE_FUNCTION void arrive_after_copies(u32 barrier) {
  asm volatile("cp.async.mbarrier.arrive.noinc.shared::cta.b64 [%0];" : : "r"(barrier) : "memory");
}

// Reads only the first `present` bytes, and writes zeros for the rest.
template <int bytes>
REPROSUM_DEVICE_FUNCTION void start_copy(u32 to, const void* from, u32 present) {
  if constexpr (bytes == 16) {
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;"
                 :
                 : "r"(to), "l"(__cvta_generic_to_global(from)), "r"(present)
                 : "memory");
  } else {
    asm volatile("cp.async.ca.shared.global [%0], [%1], %2, %3;"
                 :
                 : "r"(to), "l"(__cvta_generic_to_global(from)), "n"(bytes), "r"(present)
                 : "memory");
  }
}

REPROSUM_DEVICE_FUNCTION void commit_copies() {
  asm volatile("cp.async.commit_group;" : : : "memory");
}

// For all commits but the last few.
template <int pending>
REPROSUM_DEVICE_FUNCTION void wait_for_copies() {
  asm volatile("cp.async.wait_group %0;" : : "n"(pending) : "memory");
}

// To the same place in each member of the mask, whose own barrier counts the bytes.
REPROSUM_DEVICE_FUNCTION void copy_box(u32 to, const void* map, int x, int y, int z, u32 barrier,
                                       u32 members) {
  if (!has_multicast || (members & (members - 1)) == 0) {
    asm volatile(
        "cp.async.bulk.tensor.3d.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1, "
        "{%2, %3, %4}], [%5];"
        :
        : "r"(to), "l"(map), "r"(x), "r"(y), "r"(z), "r"(barrier)
        : "memory");
  } else {
    asm volatile(
        "cp.async.bulk.tensor.3d.shared::cluster.global.mbarrier::complete_tx::bytes.multicast::"
        "cluster [%0], [%1, {%2, %3, %4}], [%5], %6;"
        :
        : "r"(to), "l"(map), "r"(x), "r"(y), "r"(z), "r"(barrier),
          "h"(static_cast<unsigned short>(members))
        : "memory");
  }
}

// Four matrices of 8 x 8 halves in the order of the tensor cores' sums. Each lane names one row.
REPROSUM_DEVICE_FUNCTION void store_matrices(void* row, uint4 words) {
  asm volatile("stmatrix.sync.aligned.m8n8.x4.shared.b16 [%0], {%1, %2, %3, %4};"
               :
               : "r"(static_cast<u32>(__cvta_generic_to_shared(row))), "r"(words.x), "r"(words.y),
                 "r"(words.z), "r"(words.w)
               : "memory");
}

// Lets the copy engine see what this thread has written to shared memory.
REPROSUM_DEVICE_FUNCTION void publish_to_copies() {
  asm volatile("fence.proxy.async.shared::cta;" : : : "memory");
}

REPROSUM_DEVICE_FUNCTION void store_box(const void* map, int x, int y, int z, const void* from) {
  asm volatile(
      "cp.async.bulk.tensor.3d.global.shared::cta.bulk_group [%0, {%1, %2, %3}], [%4]; "
      "cp.async.bulk.commit_group;"
      :
      : "l"(map), "r"(x), "r"(y), "r"(z), "r"(static_cast<u32>(__cvta_generic_to_shared(from)))
      : "memory");
}

// Until all the thread's stores of boxes but the last few have read their shared memory.
template <int pending>
REPROSUM_DEVICE_FUNCTION void wait_for_boxes() {
  asm volatile("cp.async.bulk.wait_group.read %0;" : : "n"(pending) : "memory");
}

// A kernel that was allowed to start early calls this before it touches global memory. It waits for
// the stream's earlier work, and lets the next such kernel start early too.
REPROSUM_DEVICE_FUNCTION void wait_for_earlier_kernels() {
  asm volatile("griddepcontrol.wait; griddepcontrol.launch_dependents;" : : : "memory");
}

REPROSUM_DEVICE_FUNCTION void prefetch_map(const void* map) {
  asm volatile("prefetch.tensormap [%0];" : : "l"(map) : "memory");
}

REPROSUM_DEVICE_FUNCTION void cluster_barrier() {
  asm volatile("barrier.cluster.arrive.release; barrier.cluster.wait.acquire;" : : : "memory");
}

REPROSUM_DEVICE_FUNCTION void publish_barriers() {
  asm volatile("fence.mbarrier_init.release.cluster; fence.proxy.async;" : : : "memory");
}

// sums += a * b for 16 x 16 and 16 x 8 doubles. On Hopper each sum is a chain of fused
// multiply-adds in rising k, which NVIDIA does not promise and tests/cuda/products_test.cu checks.
REPROSUM_DEVICE_FUNCTION void multiply_add_tiles(double (&sums)[4], const double (&a)[8],
                                                 const double (&b)[4]) {
  asm("mma.sync.aligned.m16n8k16.row.col.f64.f64.f64.f64 {%0, %1, %2, %3}, {%4, %5, %6, %7, %8, "
      "%9, %10, %11}, {%12, %13, %14, %15}, {%0, %1, %2, %3};"
      : "+d"(sums[0]), "+d"(sums[1]), "+d"(sums[2]), "+d"(sums[3])
      : "d"(a[0]), "d"(a[1]), "d"(a[2]), "d"(a[3]), "d"(a[4]), "d"(a[5]), "d"(a[6]), "d"(a[7]),
        "d"(b[0]), "d"(b[1]), "d"(b[2]), "d"(b[3]));
}

// The same for 8 steps of k.
REPROSUM_DEVICE_FUNCTION void multiply_add_tiles(double (&sums)[4], const double (&a)[4],
                                                 const double (&b)[2]) {
  asm("mma.sync.aligned.m16n8k8.row.col.f64.f64.f64.f64 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, "
      "%9}, {%0, %1, %2, %3};"
      : "+d"(sums[0]), "+d"(sums[1]), "+d"(sums[2]), "+d"(sums[3])
      : "d"(a[0]), "d"(a[1]), "d"(a[2]), "d"(a[3]), "d"(b[0]), "d"(b[1]));
}

// And for 16 steps in pairs of bfloat16, with sums that are cut to floats.
REPROSUM_DEVICE_FUNCTION void multiply_add_tiles(float (&sums)[4], const u32 (&a)[4],
                                                 const u32 (&b)[2]) {
  asm("mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, "
      "{%8, %9}, {%0, %1, %2, %3};"
      : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
      : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]));
}

}  // namespace reprosum::detail::cuda::hopper
