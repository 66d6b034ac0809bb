// From a caller's matrices to a problem.
#pragma once

#include "../../core/state.hpp"
#include "../regions.hpp"
#include "../shape.hpp"
#include "problem.hpp"

namespace reprosum::detail::matrix {

// A partial state holds the partials of one element.
inline constexpr u64 longest_depth = max_partial_terms * chunk_length;

template <class Problem, class Visit, class T = decltype(Problem::alpha)>
void for_each_region(Problem& problem, Visit visit) {
  const auto matrix_region = [&](role what, const char* name, bool is_read, i64 batch_step,
                                 u64 lines, i64 line_step, u64 length, i64 step) {
    region it(what, name, is_read, sizeof(T), problem.batches, batch_step);
    it.add_axis(lines, line_step);
    it.add_axis(length, step);
    return it;
  };
  const auto of_factor = [&](role what, const char* name, const factor& it, u64 lines) {
    return matrix_region(what, name, true, it.batch_step, lines, it.line_step, problem.depth,
                         it.k_step);
  };
  visit(problem.a.data, of_factor(role::x, "matrix A", problem.a, problem.rows));
  visit(problem.b.data, of_factor(role::y, "matrix B", problem.b, problem.columns));
  visit(problem.c.data,
        matrix_region(role::out, "output C", !is_zero(problem.beta), problem.c.batch_step,
                      problem.rows, problem.c.row_step, problem.columns, problem.c.column_step));
}

// A matrix or a batch of them, in elements.
struct strided_matrix {
  u64 batches;
  u64 rows;
  u64 columns;
  i64 batch_step;
  i64 row_step;
  i64 column_step;

  [[nodiscard]] std::string shape() const {
    return std::to_string(rows) + " x " + std::to_string(columns);
  }

  // Spans are limited so that, in bytes, they cannot overflow.
  void check_span() const {
    u64 span = 0;
    for (const auto& [extent, step] : {std::pair(batches, batch_step), std::pair(rows, row_step),
                                       std::pair(columns, column_step)}) {
      if (extent > 1)
        span +=
            checked_product(checked_product(extent, magnitude_of(step), "elements"), 32, "bytes") /
            4;
    }
    checked_product(span, 1, "bytes");
  }

  static strided_matrix of(const strided_shape& shape, const char* name) {
    const int rank = shape.rank();
    if (rank != 2 && rank != 3) {
      refuse_argument(std::string(name) + " has the shape " + shape.text() +
                      ", not that of a matrix or of a batch of them");
    }
    return {rank == 3 ? static_cast<u64>(shape.extent(0)) : 1,
            static_cast<u64>(shape.extent(rank - 2)),
            static_cast<u64>(shape.extent(rank - 1)),
            rank == 3 ? shape.stride(0) : 0,
            shape.stride(rank - 2),
            shape.stride(rank - 1)};
  }

  static strided_matrix column_of(const strided_shape& shape, const char* name) {
    if (shape.rank() != 1) {
      refuse_argument(std::string(name) + " has the shape " + shape.text() +
                      ", not that of a vector");
    }
    return {1, static_cast<u64>(shape.extent(0)), 1, 0, shape.stride(0), 0};
  }
};

template <class T>
REPROSUM_OUT_OF_LINE gemm_problem<T> checked_gemm(T alpha, const T* a_data, strided_matrix a,
                                                  const T* b_data, strided_matrix b, T beta,
                                                  T* c_data, const strided_matrix& c) {
  static_assert(std::is_same_v<T, float> || std::is_same_v<T, double>,
                "reprosum: matrices must be of float or double");
  if (a.columns != b.rows || c.rows != a.rows || c.columns != b.columns) {
    refuse_argument("the shapes disagree: A is " + a.shape() + ", B is " + b.shape() +
                    " and C is " + c.shape());
  }
  for (strided_matrix* input : {&a, &b}) {
    if (input->batches == 1) input->batch_step = 0;
    if (input->batches == 1 || input->batches == c.batches) continue;
    refuse_argument(std::string(input == &a ? "A" : "B") + " has " +
                    std::to_string(input->batches) + " matrices, but C has " +
                    std::to_string(c.batches));
  }
  if (a.columns > longest_depth) refuse_count(0, a.columns, longest_depth);
  for (const strided_matrix& it : {a, b, c}) it.check_span();
  const gemm_problem<T> problem{c.batches,
                                c.rows,
                                c.columns,
                                is_zero(alpha) ? 0 : a.columns,
                                {a_data, a.batch_step, a.row_step, a.column_step},
                                {b_data, b.batch_step, b.column_step, b.row_step},
                                {c_data, c.batch_step, c.row_step, c.column_step},
                                alpha,
                                beta};
  if (!has_results(problem)) return problem;
  checked_product(
      checked_product(checked_product(c.batches, c.rows, "results"), c.columns, "results"),
      problem.depth / 2 + 8, "products");
  check_regions(problem);
  return problem;
}

}  // namespace reprosum::detail::matrix
