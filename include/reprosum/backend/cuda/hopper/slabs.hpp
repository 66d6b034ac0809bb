// How the bulk copy engine brings the factors of a chained product to shared memory.
#pragma once

#include <cuda.h>

#include "../../../core/scalar_lanes.hpp"
#include "../../../problem/gemm/plan.hpp"
#include "../runtime.hpp"
#include "instructions.hpp"

namespace reprosum::detail::cuda::hopper {

// A stage holds a factor's lines as square slabs, whose rows have 128 bytes and lie as they do in
// the matrix: along k, or across it.
template <class T, int lines, bool is_along_k>
struct slabs {
  static constexpr bool along_k = is_along_k;
  static constexpr int side = 128 / sizeof(T);
  static constexpr int count = (lines + side - 1) / side;
  static constexpr int slab_bytes = 128 * side;
  static constexpr int bytes = count * slab_bytes;
  // The copy engine's swizzle spreads a column of a slab over the banks. Floats that lie across k
  // are only read along rows.
  static constexpr bool is_swizzled = along_k || sizeof(T) != 4;

  REPROSUM_DEVICE_FUNCTION static u32 within_slab(u32 row, u32 element) {
    return row * 128 + ((element * u32{sizeof(T)}) ^ (is_swizzled ? row % 8 * 16 : 0));
  }

  // In bytes.
  REPROSUM_DEVICE_FUNCTION static u32 place(u32 line, u32 k) {
    return along_k ? within_slab(line, k) : line / side * slab_bytes + within_slab(k, line % side);
  }
};

// A place in a ring of stages, with the parity of its barriers' phase.
template <u32 stages>
struct ring_position {
  u32 stage;
  u32 parity;

  REPROSUM_DEVICE_FUNCTION void advance() {
    if (++stage != stages) return;
    stage = 0;
    parity ^= 1;
  }
};

// One lane's slab of each stage, where A's come first. The members of a cluster that share a factor
// take its slabs in turn.
template <int side, int a_count, int b_count>
class slab_copier {
 public:
  REPROSUM_DEVICE_FUNCTION static bool is_of_a(u32 slab) { return slab < a_count; }

  // The mask of the members that get the slab, or 0 if it is not this member's to load.
  REPROSUM_DEVICE_FUNCTION static u32 receivers_of(u32 slab, cluster_shape cluster, int member) {
    if (slab >= a_count + b_count) return 0;
    const int sharers = !has_multicast ? 1 : is_of_a(slab) ? cluster.columns : cluster.rows;
    const int apart = is_of_a(slab) ? cluster.rows : 1;
    const int own = member / apart % sharers;
    u32 mask = 0;
    for (int i = 0; i < sharers; ++i) mask |= 1U << (member + (i - own) * apart);
    return static_cast<int>(slab) % sharers == own ? mask : 0;
  }

  REPROSUM_DEVICE_FUNCTION static void copy(u32 slab, u32 receivers, const CUtensorMap (&maps)[2],
                                            bool along_k, const matrix::gemm_problem& problem,
                                            const matrix::tile& it, int k, u32 stage, u32 barrier) {
    const bool of_a = is_of_a(slab);
    const auto line = static_cast<int>(of_a ? it.first_row + slab * side
                                            : it.first_column + (slab - a_count) * side);
    const int batch =
        (of_a ? problem.a.batch_step : problem.b.batch_step) != 0 ? static_cast<int>(it.batch) : 0;
    copy_box(stage + slab * 128 * side, &maps[of_a ? 0 : 1], along_k ? k : line, along_k ? line : k,
             batch, barrier, receivers);
  }
};

// A cluster's members go some tiles past the edge, and coordinates have 31 bits.
inline constexpr u64 longest_extent = (u64{1} << 31) - (1 << 16);

// Returns whether the copy engine can read the factor. It then copies the first `box_rows` rows of
// a slab.
template <class Slabs>
bool describe(CUtensorMap& map, const matrix::factor& it, u64 lines, u64 depth, u64 batches,
              u32 box_rows = Slabs::side) {
  constexpr u64 element_bytes = 128 / Slabs::side;
  static const auto encode = reinterpret_cast<decltype(&cuTensorMapEncodeTiled)>(
      driver_function("cuTensorMapEncodeTiled"));
  const cuuint64_t extents[] = {Slabs::along_k ? depth : lines, Slabs::along_k ? lines : depth,
                                it.batch_step != 0 ? batches : 1};
  const i64 steps[] = {Slabs::along_k ? it.k_step : it.line_step,
                       Slabs::along_k ? it.line_step : it.k_step, it.batch_step};
  cuuint64_t pitches[2];
  for (int i = 0; i < 3; ++i) {
    if (extents[i] == 0 || extents[i] > longest_extent) return false;
    if (i == 0) continue;
    pitches[i - 1] = extents[i] == 1 ? 16 : static_cast<u64>(steps[i]) * element_bytes;
    if (pitches[i - 1] == 0 || pitches[i - 1] % 16 != 0 || pitches[i - 1] >> 40 != 0) return false;
  }
  if ((steps[0] != 1 && extents[0] != 1) || reinterpret_cast<std::uintptr_t>(it.data) % 16 != 0)
    return false;
  const cuuint32_t box[] = {Slabs::side, box_rows, 1};
  const cuuint32_t every[] = {1, 1, 1};
  const CUtensorMapDataType type = element_bytes == 8   ? CU_TENSOR_MAP_DATA_TYPE_UINT64
                                   : element_bytes == 4 ? CU_TENSOR_MAP_DATA_TYPE_UINT32
                                                        : CU_TENSOR_MAP_DATA_TYPE_UINT16;
  return encode(&map, type, 3, const_cast<void*>(it.data), extents, pitches, box, every,
                CU_TENSOR_MAP_INTERLEAVE_NONE,
                Slabs::is_swizzled ? CU_TENSOR_MAP_SWIZZLE_128B : CU_TENSOR_MAP_SWIZZLE_NONE,
                CU_TENSOR_MAP_L2_PROMOTION_L2_256B,
                CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE) == CUDA_SUCCESS;
}

}  // namespace reprosum::detail::cuda::hopper
