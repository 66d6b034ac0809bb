// The persistent kernel of chained halves. One warpgroup keeps a ring of stages full, and one or
// two others multiply them, each for 64 rows of the tile.
//
// A stage is full when all its bytes have come, from this group's copies or its cluster's, and
// empty when all multiplying warps of the cluster have read it.
#pragma once

#include "../../../problem/gemm/worker.hpp"
#include "half_writer.hpp"
#include "wgmma.hpp"

namespace reprosum::detail::cuda::hopper {

struct half_arguments {
  CUtensorMap maps[2];
  CUtensorMap c_map;
  bool along_k[2];
  // What the copies of a stage bring. A factor of a few lines fills only the start of its slab.
  u32 copied_bytes;
  bool has_a_short_way;
  matrix::chained_plan<float> plan;
};

template <int tile_rows, int tile_columns>
class half_tiles {
  static constexpr int step = half_slabs<64, true>::side;  // of k
  static constexpr int slab_bytes = half_slabs<64, true>::slab_bytes;
  static constexpr int multiplying_threads = tile_rows / 64 * warpgroup_threads;
  static constexpr int multiplying_warps = multiplying_threads / 32;
  static constexpr u32 stage_bytes = (tile_rows + tile_columns) / step * slab_bytes;
  static constexpr u32 pieces_bytes = multiplying_warps * half_writer::piece_bytes;
  static constexpr u32 stages = ((224 << 10) - pieces_bytes) / stage_bytes;
  static constexpr u32 alignment = 1024;  // of the swizzle's pattern

  using position = ring_position<stages>;
  using copier = slab_copier<step, tile_rows / step, tile_columns / step>;

 public:
  static constexpr int rows = tile_rows;
  static constexpr int columns = tile_columns;
  static constexpr int threads = multiplying_threads + warpgroup_threads;
  static constexpr u32 shared_bytes = alignment + stages * (stage_bytes + 16) + pieces_bytes;

  REPROSUM_DEVICE_FUNCTION half_tiles(const half_arguments& given, char* shared)
      : given_(given),
        memory_(shared + -static_cast<u32>(__cvta_generic_to_shared(shared)) % alignment),
        own_warp_(__shfl_sync(all_lanes, static_cast<int>(threadIdx.x / 32), 0)) {}

  REPROSUM_DEVICE_FUNCTION void run() {
    const int members = given_.plan.cluster_size();
    const int member = static_cast<int>(blockIdx.x) & (members - 1);
    const u64 worker = blockIdx.x >> (bit_length(static_cast<u64>(members)) - 1);
    if (threadIdx.x < stages) {
      init_barrier(full(threadIdx.x), 1);
      init_barrier(empty(threadIdx.x), multiplying_warps * members);
      publish_barriers();
    }
    if (threadIdx.x - multiplying_threads < 2) prefetch_map(&given_.maps[threadIdx.x % 2]);
    if (threadIdx.x == 32 && given_.has_a_short_way) prefetch_map(&given_.c_map);
    members > 1 ? cluster_barrier() : __syncthreads();
    wait_for_earlier_kernels();
    if (own_warp_ >= multiplying_warps) {
      if constexpr (trades_registers) asm volatile("setmaxnreg.dec.sync.aligned.u32 56;");
      load_all(worker, member);
    } else {
      if constexpr (trades_registers) asm volatile("setmaxnreg.inc.sync.aligned.u32 224;");
      multipliers group;
      matrix::work_through(given_.plan, worker, member, worker, group, *this);
      wait_for_boxes<0>();
    }
    // Others may still arrive at this group's barriers.
    if (members > 1) cluster_barrier();
  }

  REPROSUM_DEVICE_FUNCTION void start(const matrix::tile& /*it*/, u64 /*first_k*/, u64 depth) {
    has_whole_tile_ = depth == given_.plan.problem.depth;
  }

  REPROSUM_DEVICE_FUNCTION bool multiply(const matrix::tile& it, u64 first_k, int depth,
                                         float* plane) {
    float sums[tile_columns / 2] = {};
    if (given_.plan.problem.factor_type == number_type::bf16) {
      multiply_as<bfloat16>(sums, depth);
    } else {
      multiply_as<float16>(sums, depth);
    }
    if (it.rows == 0) return true;
    const matrix::gemm_problem& problem = given_.plan.problem;
    auto* piece = reinterpret_cast<float*>(memory_ + stages * stage_bytes +
                                           own_warp_ * half_writer::piece_bytes);
    if (given_.has_a_short_way) {
      problem.c.type == number_type::bf16
          ? half_writer::write_halves<bfloat16>(problem, given_.c_map, it, 16 * own_warp_, piece,
                                                sums)
          : half_writer::write_halves<float16>(problem, given_.c_map, it, 16 * own_warp_, piece,
                                               sums);
      return true;
    }
    const bool is_final =
        has_whole_tile_ && first_k + depth == problem.depth && half_writer::suits(problem);
    half_writer(given_.plan, it, plane, is_final, static_cast<int>(first_k / matrix::chunk_length),
                16 * own_warp_, piece)
        .write(sums);
    return is_final;
  }

 private:
  static constexpr bool trades_registers = tile_rows == 128;

  struct multipliers {
    REPROSUM_DEVICE_FUNCTION static int item() { return static_cast<int>(threadIdx.x); }
    REPROSUM_DEVICE_FUNCTION static int size() { return multiplying_threads; }
    REPROSUM_DEVICE_FUNCTION static void barrier() {
      asm volatile("bar.sync 1, %0;" : : "n"(multiplying_threads) : "memory");
    }
  };

  REPROSUM_DEVICE_FUNCTION u32 address_of(u32 stage) const {
    return static_cast<u32>(__cvta_generic_to_shared(memory_)) + stage * stage_bytes;
  }
  REPROSUM_DEVICE_FUNCTION u32 full(u32 stage) const {
    return address_of(stages) + pieces_bytes + 16 * stage;
  }
  REPROSUM_DEVICE_FUNCTION u32 empty(u32 stage) const { return full(stage) + 8; }

  // Starting bulk copies is slow, so the warps take the stages in turn. With as many stages as
  // warps, none can get two phases ahead of a barrier.
  REPROSUM_DEVICE_FUNCTION void load_all(u64 worker, int member) const {
    constexpr u32 loading_warps = warpgroup_threads / 32;
    static_assert(stages >= loading_warps);
    auto turn = static_cast<u32>(own_warp_);
    const matrix::gemm_plan& plan = given_.plan;
    const u32 slab = threadIdx.x % 32;
    const u32 receivers = copier::receivers_of(slab, plan.cluster, member);
    const bool along_k = given_.along_k[copier::is_of_a(slab) ? 0 : 1];
    position writing{0, 1};  // a new barrier counts as having ended the phase before its first
    auto at = plan.work.start_of(worker);
    for (matrix::segment own = plan.work.next(worker, at); own.chunks != 0;
         own = plan.work.next(worker, at)) {
      const matrix::tile it = plan.tile_of(own.block, member);
      const auto end = static_cast<int>(
          min((own.first_chunk + own.chunks) * matrix::chunk_length, plan.problem.depth));
      REPROSUM_NO_UNROLL
      for (auto k = static_cast<int>(own.first_chunk * matrix::chunk_length); k < end;
           k += step, writing.advance()) {
        if (turn++ % loading_warps != 0) continue;
        wait_for_phase(empty(writing.stage), writing.parity);
        if (slab == 0) arrive_and_expect(full(writing.stage), given_.copied_bytes);
        if (receivers != 0) {
          copier::copy(slab, receivers, given_.maps, along_k, plan.problem, it, k,
                       address_of(writing.stage), full(writing.stage));
        }
        __syncwarp();
      }
    }
  }

  template <class T>
  REPROSUM_DEVICE_FUNCTION void multiply_as(float (&sums)[tile_columns / 2], int depth) {
    if (given_.along_k[0]) {
      given_.along_k[1] ? take_stages<T, true, true>(sums, depth)
                        : take_stages<T, true, false>(sums, depth);
    } else {
      given_.along_k[1] ? take_stages<T, false, true>(sums, depth)
                        : take_stages<T, false, false>(sums, depth);
    }
  }

  // The copy engine fills what lies past k with zeros, and a step of zeros changes no sum.
  template <class T, bool a_along_k, bool b_along_k>
  REPROSUM_DEVICE_FUNCTION void take_stages(float (&sums)[tile_columns / 2], int depth) {
    const auto release = [&](u32 stage) REPROSUM_LAMBDA {
      const auto lane = static_cast<int>(threadIdx.x % 32);
      if (lane < given_.plan.cluster_size()) arrive_in_member(empty(stage), lane);
    };
    const u32 own_slab = own_warp_ / 4 * slab_bytes;
    u32 previous = 0;
    hold(sums);
    REPROSUM_NO_UNROLL
    for (int done = 0; done < depth; done += step) {
      const u64 a = descriptor_of(address_of(reading_.stage) + own_slab);
      const u64 b = descriptor_of(address_of(reading_.stage) + tile_rows / step * slab_bytes);
      wait_for_phase(full(reading_.stage), reading_.parity);
      begin_steps();
      REPROSUM_UNROLL
      for (int i = 0; i < step / 16; ++i) {
        start_step<T, a_along_k, b_along_k>(sums, a + i * descriptor_step<a_along_k>,
                                            b + i * descriptor_step<b_along_k>);
      }
      commit_steps();
      wait_for_steps<1>();
      if (done != 0) release(previous);
      previous = reading_.stage;
      reading_.advance();
    }
    wait_for_steps<0>();
    hold(sums);
    release(previous);
  }

  const half_arguments& given_;
  char* memory_;
  int own_warp_;  // from one lane, so that the compiler knows that all have the same
  bool has_whole_tile_ = false;
  position reading_{0, 0};
};

// For plain sm_90 it does nothing, which the self-test notices.
template <class Tiles>
__global__ void __launch_bounds__(Tiles::threads, 1)
    half_kernel(const __grid_constant__ half_arguments given) {
#ifdef __CUDA_ARCH_FEAT_SM90_ALL
  extern __shared__ uint4 reprosum_shared_memory[];
  Tiles(given, reinterpret_cast<char*>(reprosum_shared_memory)).run();
#else
  static_cast<void>(given);
#endif
}

}  // namespace reprosum::detail::cuda::hopper
