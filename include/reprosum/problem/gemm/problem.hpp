// A matrix product with checked arguments, as engines get it. docs/format.md defines its bits.
#pragma once

#include "../../core/estimate_arithmetic.hpp"

namespace reprosum::detail::matrix {

// How many products one chain of the chained method takes. It is a part of the format.
// With 2048, a 4096^3 product on Hopper is 5 to 10% slower for the merging. Longer chunks would
// leave small matrices too few to share out. The exact method shares its work in chunks too.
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

  // Whether the nearest elements in memory are those of one line.
  [[nodiscard]] REPROSUM_FUNCTION bool lies_along_k(u64 lines) const {
    return lines == 1 || magnitude_of(k_step) <= magnitude_of(line_step);
  }
};

// C, or a bias with its shape.
template <class Pointer>
struct result_shaped {
  Pointer data;
  number_type type;
  i64 batch_step;
  i64 row_step;
  i64 column_step;

  [[nodiscard]] REPROSUM_FUNCTION i64 at(u64 batch, u64 row, u64 column) const {
    return static_cast<i64>(batch) * batch_step + static_cast<i64>(row) * row_step +
           static_cast<i64>(column) * column_step;
  }

  [[nodiscard]] REPROSUM_FUNCTION double load(i64 place) const {
    return load_widened<double>(type, data, place);
  }

  [[nodiscard]] result_shaped transposed() const {
    return {data, type, batch_step, column_step, row_step};
  }
};

using result = result_shaped<void*>;

struct element_index {
  u64 batch;
  u64 row;
  u64 column;
};

// The type that alpha and beta are rounded to.
REPROSUM_FUNCTION constexpr number_type scalar_type(number_type factors, number_type results) {
  return factors == number_type::f64 || results == number_type::f64 ? number_type::f64
                                                                    : number_type::f32;
}

struct gemm_problem {
  u64 batches;
  u64 rows;
  u64 columns;
  u64 depth;  // k; 0 also where alpha is
  number_type factor_type;
  factor a;
  factor b;
  result c;
  result_shaped<const void*> bias;  // null if there is none
  double alpha;
  double beta;

  // The same bits, since factors commute in every method.
  [[nodiscard]] gemm_problem transposed() const {
    return {batches,        columns,           rows,  depth, factor_type, b, a,
            c.transposed(), bias.transposed(), alpha, beta};
  }

  // With no depth, one empty chunk still takes each tile through its steps.
  [[nodiscard]] u64 chunks() const { return max(divide_up(depth, u64{chunk_length}), u64{1}); }

  [[nodiscard]] bool has_rows_along_memory() const {
    return rows == 1 || (columns != 1 && magnitude_of(c.column_step) <= magnitude_of(c.row_step));
  }

  [[nodiscard]] REPROSUM_FUNCTION bool has_bias() const { return bias.data != nullptr; }
  [[nodiscard]] REPROSUM_FUNCTION bool reads_c() const { return !is_zero(beta); }
  [[nodiscard]] REPROSUM_FUNCTION bool scales() const {
    return depth != 0 && bit_cast<u64>(alpha) != bit_cast<u64>(1.0);
  }

  // Whether C is just A * B.
  [[nodiscard]] REPROSUM_FUNCTION bool is_plain() const {
    return !scales() && !reads_c() && !has_bias();
  }

  // These two are 0 where they take no part.
  [[nodiscard]] REPROSUM_FUNCTION double old_at(element_index it) const {
    return reads_c() ? c.load(c.at(it.batch, it.row, it.column)) : 0.0;
  }
  [[nodiscard]] REPROSUM_FUNCTION double bias_at(element_index it) const {
    return has_bias() ? bias.load(bias.at(it.batch, it.row, it.column)) : 0.0;
  }

  REPROSUM_FUNCTION void store(element_index it, u64 bits) const {
    output_array{c.data, c.type}.store(c.at(it.batch, it.row, it.column), bits);
  }
};

// With its method and its factors' type, which pick the code that runs it.
template <class Method, class T>
struct typed_gemm : gemm_problem {};

inline bool has_results(const gemm_problem& problem) {
  return problem.batches != 0 && problem.rows != 0 && problem.columns != 0;
}

}  // namespace reprosum::detail::matrix
