// Where the elements of a call's operands lie.
#pragma once

#include <reprosum.h>

#include "arithmetic.hpp"

namespace reprosum::layers {

inline constexpr int max_axes = 12;
inline constexpr int max_inputs = 5;

// An array, or a constant if it has no data. Strides count elements.
struct operand {
  void* data;
  reprosum_type type;
  float constant;
  i64 strides[max_axes];
};

// Operands of one shape, which has at least one axis and one element. Axis 0 runs along a row, and
// each later one is slower than that before it.
struct layout {
  int axes;
  int inputs;
  i64 rows;
  i64 extents[max_axes];
  operand operands[1 + max_inputs];  // the output comes first

  [[nodiscard]] REPROSUM_FUNCTION i64 columns() const { return extents[0]; }
  [[nodiscard]] REPROSUM_FUNCTION i64 size() const { return rows * columns(); }
};

// Where a row starts in each of the first operands.
template <int count>
struct row_starts {
  REPROSUM_FUNCTION row_starts(const layout& all, i64 row) {
    auto rest = static_cast<u64>(row);
    REPROSUM_NO_UNROLL
    for (int axis = 1; axis < all.axes; ++axis) {
      const auto extent = static_cast<u64>(all.extents[axis]);
      const u64 outer = rest < extent ? 0 : rest / extent;
      const auto index = static_cast<i64>(rest - outer * extent);
      REPROSUM_UNROLL
      for (int k = 0; k < count; ++k) of[k] += index * all.operands[k].strides[axis];
      rest = outer;
    }
  }
  i64 of[count] = {};
};

// Where the element with this row-major index is in each of the first operands.
template <int count>
REPROSUM_FUNCTION row_starts<count> offsets_of(const layout& all, i64 index) {
  const i64 row = all.axes == 1 ? 0 : index / all.columns();
  row_starts<count> offsets(all, row);
  REPROSUM_UNROLL
  for (int k = 0; k < count; ++k)
    offsets.of[k] += (index - row * all.columns()) * all.operands[k].strides[0];
  return offsets;
}

}  // namespace reprosum::layers
