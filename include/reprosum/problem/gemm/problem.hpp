// A matrix product with checked arguments, as engines get it. docs/format.md defines its bits.
#pragma once

#include "../../core/scalar_lanes.hpp"

namespace reprosum::detail::matrix {

// How many products one chain of fused multiply-adds takes. It is a part of the format.
// With 2048, a 4096^3 product on Hopper is 5 to 10% slower for the merging. Longer chunks would
// leave small matrices too few to share out.
inline constexpr int chunk_length = 4096;

// A's lines are its rows, and B's its columns. Steps count elements.
struct factor {
  const void* data;
  i64 batch_step;
  i64 line_step;
  i64 k_step;

  [[nodiscard]] REPROSUM_FUNCTION i64 at(u64 batch, u64 line, u64 k) const {
    return static_cast<i64>(batch) * batch_step + static_cast<i64>(line) * line_step +
           static_cast<i64>(k) * k_step;
  }
};

struct result {
  void* data;
  i64 batch_step;
  i64 row_step;
  i64 column_step;

  [[nodiscard]] REPROSUM_FUNCTION i64 at(u64 batch, u64 row, u64 column) const {
    return static_cast<i64>(batch) * batch_step + static_cast<i64>(row) * row_step +
           static_cast<i64>(column) * column_step;
  }
};

// By its bits, which no floating-point mode can flush.
template <class T>
REPROSUM_FUNCTION bool is_zero(T value) {
  return static_cast<bits_t<T>>(bit_cast<bits_t<T>>(value) << 1) == 0;
}

template <class T>
struct gemm_problem {
  u64 batches;
  u64 rows;
  u64 columns;
  u64 depth;  // k; 0 also where alpha is
  factor a;
  factor b;
  result c;
  T alpha;
  T beta;

  // The same bits, since a fused multiply-add's factors commute.
  [[nodiscard]] gemm_problem transposed() const {
    return {batches, columns, rows, depth, b, a, {c.data, c.batch_step, c.column_step, c.row_step},
            alpha,   beta};
  }

  // With no depth, one empty chunk still takes each tile through its steps.
  [[nodiscard]] u64 chunks() const { return max(divide_up(depth, u64{chunk_length}), u64{1}); }

  [[nodiscard]] bool has_rows_along_memory() const {
    return rows == 1 || (columns != 1 && magnitude_of(c.column_step) <= magnitude_of(c.row_step));
  }

  // An element of C, from that of A * B and, unless beta is 0, the old one.
  [[nodiscard]] REPROSUM_FUNCTION bits_t<T> scaled(T product, T old) const {
    T value = 0;
    if (is_zero(beta)) {
      if (depth != 0) value = multiply(alpha, product);
    } else {
      value = multiply(beta, old);
      if (depth != 0) value = multiply_add(alpha, product, value);
    }
    const auto bits = bit_cast<bits_t<T>>(value);
    constexpr ieee_format format = format_of<T>();
    const bool is_nan =
        static_cast<bits_t<T>>(bits << 1) > static_cast<bits_t<T>>(infinity_bits(format) << 1);
    return is_nan ? static_cast<bits_t<T>>(special_bits(format, not_a_number)) : bits;
  }
};

template <class T>
bool has_results(const gemm_problem<T>& problem) {
  return problem.batches != 0 && problem.rows != 0 && problem.columns != 0;
}

}  // namespace reprosum::detail::matrix
