// A factor of halves, described to the copy engine. One that the engine cannot read is copied
// first.
#pragma once

#include "half_kernel.hpp"
#include "launcher.hpp"

namespace reprosum::detail::cuda::hopper {

// Copies a factor's rows, as they lie in memory, to where the copy engine can read them.
struct align_factor_kernel {
  static constexpr int resident_items = 1536;

  const std::uint16_t* from;
  i64 steps[3];    // of elements, rows and batches
  u64 extents[3];  // likewise
  vector<std::uint16_t>* to;

  [[nodiscard]] REPROSUM_FUNCTION u64 row_vectors() const { return divide_up(extents[0], u64{8}); }
  [[nodiscard]] REPROSUM_FUNCTION u64 vectors() const {
    return row_vectors() * extents[1] * extents[2];
  }

  template <class Group>
  REPROSUM_FUNCTION void operator()(Group& group) const {
    kernels::for_each_index(group, vectors(), [&](u64 i) REPROSUM_LAMBDA {
      const u64 row = i / row_vectors();
      const u64 first = i % row_vectors() * 8;
      const std::uint16_t* start = from + static_cast<i64>(row / extents[1]) * steps[2] +
                                   static_cast<i64>(row % extents[1]) * steps[1];
      vector<std::uint16_t> eight;
      REPROSUM_UNROLL
      for (u64 j = 0; j < 8; ++j)
        eight.at[j] = first + j < extents[0] ? start[static_cast<i64>(first + j) * steps[0]] : 0;
      to[i] = eight;
    });
  }
};

// One factor, as the kernel reads it.
template <class Queue>
class half_factor {
 public:
  CUtensorMap map;
  bool along_k;
  u32 box_rows;

  half_factor(const matrix::gemm_problem& problem, const matrix::factor& it, u64 lines)
      : problem_(problem), it_(it), lines_(lines) {
    along_k = problem.depth == 1 ? lines == 1 || it.line_step != 1 : it.lies_along_k(lines);
    box_rows = along_k ? static_cast<u32>(min(divide_up(lines, u64{8}) * 8, u64{64})) : 64;
    is_described_ = try_to_describe();
  }

  // Views that repeat their elements could need far more memory than they have.
  [[nodiscard]] bool can_be_read() const {
    if (is_described_) return true;
    const align_factor_kernel copy = copier();
    double span = 1;
    double elements = 1;
    for (int i = 0; i < 3; ++i) {
      if (copy.extents[i] > longest_extent) return false;
      span += static_cast<double>(magnitude_of(copy.steps[i])) *
              static_cast<double>(copy.extents[i] - 1);
      elements *= static_cast<double>(copy.extents[i]);
    }
    return elements <= max(span, 0x1p26);
  }

  void align(Queue& own, dispatch::temporary use) {
    if (is_described_) return;
    align_factor_kernel copy = copier();
    copy.to = dispatch::temporary_array<vector<std::uint16_t>>(own, use, copy.vectors());
    own.launch(copy, dispatch::shape_for_items(own, copy.vectors()));
    const auto pitch = static_cast<i64>(copy.row_vectors() * 8);
    it_ = {copy.to, it_.batch_step != 0 ? pitch * static_cast<i64>(copy.extents[1]) : 0,
           along_k ? pitch : 1, along_k ? 1 : pitch};
    if (!try_to_describe()) check(cudaErrorInvalidValue, "describe a matrix to the copy engine");
  }

 private:
  bool try_to_describe() {
    return along_k ? describe<half_slabs<64, true>>(map, it_, lines_, problem_.depth,
                                                    problem_.batches, box_rows)
                   : describe<half_slabs<64, false>>(map, it_, lines_, problem_.depth,
                                                     problem_.batches);
  }

  [[nodiscard]] align_factor_kernel copier() const {
    return {static_cast<const std::uint16_t*>(it_.data),
            {along_k ? it_.k_step : it_.line_step, along_k ? it_.line_step : it_.k_step,
             it_.batch_step},
            {along_k ? problem_.depth : lines_, along_k ? lines_ : problem_.depth,
             it_.batch_step != 0 ? problem_.batches : 1},
            nullptr};
  }

  const matrix::gemm_problem& problem_;
  matrix::factor it_;
  u64 lines_;
  bool is_described_;
};

}  // namespace reprosum::detail::cuda::hopper
