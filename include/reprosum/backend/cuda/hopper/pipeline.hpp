// The persistent kernel: stages of A and B flow through shared memory into a Math.
//
// Every warp both loads and multiplies, since a warp for loading alone would take a third of the
// others' registers. A stage is full when all its bytes have come, from this group's copies or its
// cluster's, and empty when all warps of the cluster have read it.
#pragma once

#include "../../../problem/gemm/worker.hpp"
#include "tile_math.hpp"

namespace reprosum::detail::cuda::hopper {

template <class T>
struct gemm_arguments {
  CUtensorMap maps[2];
  // The copy engine needs 16-byte alignment. Without it each group copies for itself, by elements.
  bool has_map[2];
  // C is A * B, of one chunk, and its rows suit Math::store.
  bool may_write_directly;
  matrix::chained_plan<T> plan;
};

template <class Math>
struct stage_ring {
  static constexpr u32 stage_bytes = Math::a_slabs::bytes + Math::b_slabs::bytes;
  static constexpr u32 stages = (216 << 10) / stage_bytes;
  static constexpr u32 alignment = 1024;  // of the swizzle's pattern
  static constexpr u32 shared_bytes = alignment + stages * (stage_bytes + 16);
};

template <class Math>
class pipeline {
  using T = typename Math::number;
  using a_slabs = typename Math::a_slabs;
  using b_slabs = typename Math::b_slabs;
  using ring = stage_ring<Math>;
  static constexpr int step = a_slabs::side;  // of k
  // A stage is refilled one turn after its use, so that no warp waits for a slightly slower one.
  static constexpr u32 lead = ring::stages - 1;

 public:
  REPROSUM_DEVICE_FUNCTION pipeline(const gemm_arguments<T>& given, char* shared, int member)
      : given_(given), receivers_(receivers_of(given, member)) {
    const auto address = static_cast<u32>(__cvta_generic_to_shared(shared));
    memory_ = shared + (-address % ring::alignment);
    if (threadIdx.x < ring::stages) {
      init_barrier(full(threadIdx.x), 1 + (copies_elements() ? group_threads : 0));
      init_barrier(empty(threadIdx.x), group_warps * given.plan.cluster_size());
      publish_barriers();
    }
    cluster_barrier();
  }

  REPROSUM_DEVICE_FUNCTION void start(const matrix::tile& it, u64 first_k, u64 depth) {
    next_step_ = static_cast<u32>(first_k / step);
    end_step_ = next_step_ + static_cast<u32>(divide_up(depth, u64{step}));
    REPROSUM_NO_UNROLL
    for (u32 i = 0; i < lead; ++i) load_next(it);
  }

  REPROSUM_DEVICE_FUNCTION bool multiply(const matrix::tile& it, u64 /*first_k*/, int depth,
                                         T* plane) {
    Math math;
    REPROSUM_NO_UNROLL
    for (; depth > 0; depth -= step) {
      wait_for_phase(full(reading_.stage), reading_.parity);
      math.add(memory_ + reading_.stage * ring::stage_bytes);
      __syncwarp();
      if (lane() < given_.plan.cluster_size()) arrive_in_member(empty(reading_.stage), lane());
      reading_.advance();
      load_next(it);
    }
    if (it.rows == 0) return true;
    const bool is_final = given_.may_write_directly && it.rows == Math::rows &&
                          it.columns == Math::columns && are_results(math);
    const matrix::result& c = given_.plan.problem.c;
    math.store(
        is_final ? static_cast<T*>(c.data) + c.at(it.batch, it.first_row, it.first_column) : plane,
        is_final ? c.row_step : Math::columns);
    return is_final;
  }

 private:
  using position = ring_position<ring::stages>;
  using copier = slab_copier<step, a_slabs::count, b_slabs::count>;

  REPROSUM_DEVICE_FUNCTION static int lane() { return static_cast<int>(threadIdx.x % 32); }

  REPROSUM_DEVICE_FUNCTION static bool are_results(const Math& math) {
    bool all = true;
    math.for_each([&](T partial) { all &= matrix::is_its_own_sum(partial); });
    return __syncthreads_and(all) != 0;
  }

  REPROSUM_DEVICE_FUNCTION static u32 receivers_of(const gemm_arguments<T>& given, int member) {
    const u32 slab = threadIdx.x % 32;
    return given.has_map[copier::is_of_a(slab) ? 0 : 1]
               ? copier::receivers_of(slab, given.plan.cluster, member)
               : 0;
  }

  REPROSUM_DEVICE_FUNCTION bool copies_elements() const {
    return !(given_.has_map[0] & given_.has_map[1]);
  }

  REPROSUM_DEVICE_FUNCTION u32 address_of(u32 stage) const {
    return static_cast<u32>(__cvta_generic_to_shared(memory_)) + stage * ring::stage_bytes;
  }

  REPROSUM_DEVICE_FUNCTION u32 full(u32 stage) const {
    return address_of(ring::stages) + 16 * stage;
  }
  REPROSUM_DEVICE_FUNCTION u32 empty(u32 stage) const { return full(stage) + 8; }

  // Starting bulk copies is slow, so the warps take the stages in turn.
  REPROSUM_DEVICE_FUNCTION void load_next(const matrix::tile& it) {
    if (next_step_ == end_step_) return;
    const bool has_turn = next_step_ % group_warps == threadIdx.x / 32;
    if (has_turn || copies_elements()) {
      // Elements go to this group alone, so its own barrier will do, which racecheck can follow.
      if (copies_elements()) __syncthreads();
      if (has_turn) wait_for_phase(empty(writing_.stage), writing_.parity);
      // Hidden from the optimiser, which would keep what follows from it in the sums' registers.
      u32 thread = threadIdx.x;
      asm volatile("" : "+r"(thread));
      if (has_turn) copy_boxes(it, thread % 32);
      if (copies_elements()) copy_elements(it, thread);
    }
    writing_.advance();
    ++next_step_;
  }

  REPROSUM_DEVICE_FUNCTION void copy_boxes(const matrix::tile& it, u32 slab) const {
    if (slab == 0) {
      arrive_and_expect(full(writing_.stage), (given_.has_map[0] ? a_slabs::bytes : 0) +
                                                  (given_.has_map[1] ? b_slabs::bytes : 0));
    }
    if (receivers_ == 0) return;
    copier::copy(slab, receivers_, given_.maps,
                 copier::is_of_a(slab) ? a_slabs::along_k : b_slabs::along_k, given_.plan.problem,
                 it, static_cast<int>(next_step_ * step), address_of(writing_.stage),
                 full(writing_.stage));
  }

  REPROSUM_DEVICE_FUNCTION void copy_elements(const matrix::tile& it, u32 thread) const {
    const matrix::gemm_problem& problem = given_.plan.problem;
    const u32 to = address_of(writing_.stage);
    if (!given_.has_map[0])
      copy_factor<a_slabs>(problem.a, it.batch, it.first_row, it.rows, to, thread);
    if (!given_.has_map[1])
      copy_factor<b_slabs>(problem.b, it.batch, it.first_column, it.columns, to + a_slabs::bytes,
                           thread);
    arrive_after_copies(full(writing_.stage));
  }

  // Each warp takes whole slabs.
  template <class Slabs>
  REPROSUM_DEVICE_FUNCTION void copy_factor(const matrix::factor& from, u64 batch, u64 first_line,
                                            int lines, u32 to, u32 thread) const {
    constexpr int rows_at_once = 32 / step;
    const u64 first_k = u64{next_step_} * step;
    const auto steps = static_cast<int>(min(given_.plan.problem.depth - first_k, u64{step}));
    const auto element = static_cast<int>(thread % step);
    const i64 pitch = Slabs::along_k ? from.line_step : from.k_step;
    const auto* start = static_cast<const T*>(from.data);
    REPROSUM_NO_UNROLL
    for (auto slab = static_cast<int>(thread / 32); slab < Slabs::count; slab += group_warps) {
      const int own_lines = lines - slab * step;
      const int rows = element >= (Slabs::along_k ? steps : own_lines) ? 0
                       : Slabs::along_k                                ? own_lines
                                                                       : steps;
      auto row = static_cast<int>(thread % 32 / step);
      const T* next = start + from.at(batch, first_line + slab * step, first_k) + row * pitch +
                      element * (Slabs::along_k ? from.k_step : from.line_step);
#pragma unroll 4
      for (int i = 0; i < step;
           i += rows_at_once, row += rows_at_once, next += rows_at_once * pitch) {
        start_copy<sizeof(T)>(to + slab * Slabs::slab_bytes + Slabs::within_slab(row, element),
                              row < rows ? next : start, row < rows ? u32{sizeof(T)} : 0);
      }
    }
  }

  const gemm_arguments<T>& given_;
  u32 receivers_;
  char* memory_;
  position reading_{0, 0};
  position writing_{0, 1};  // a new barrier counts as having ended the phase before its first
  u32 next_step_ = 0;
  u32 end_step_ = 0;
};

template <class Math>
__global__ void __launch_bounds__(group_threads, 1)
    gemm_kernel(const __grid_constant__ gemm_arguments<typename Math::number> given) {
#if __CUDA_ARCH__ == 900
  extern __shared__ uint4 reprosum_shared_memory[];
  group<1> group{{reprosum_shared_memory}};
  const int member = group.index() % given.plan.cluster_size();
  pipeline<Math> stages(given, reinterpret_cast<char*>(reprosum_shared_memory), member);
  const u64 worker = group.index() / given.plan.cluster_size();
  matrix::work_through(given.plan, worker, member, worker, group, stages);
  // Others may still arrive at this group's barriers.
  cluster_barrier();
#else
  static_cast<void>(given);
#endif
}

}  // namespace reprosum::detail::cuda::hopper
