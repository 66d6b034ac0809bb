// From a caller's matrices to a problem.
#pragma once

#include "../../core/state.hpp"
#include "../layout_builder.hpp"
#include "../regions.hpp"
#include "problem.hpp"

namespace reprosum::detail::matrix {

// A partial state holds the partials of one element.
inline constexpr u64 longest_depth = max_partial_terms * chunk_length;

template <class T, class Visit>
void for_each_region(gemm_problem<T>& problem, Visit visit) {
  const auto region_of = [&](role what, const char* name, bool is_read, i64 batch_step, u64 lines,
                             i64 line_step, u64 length, i64 step) {
    region it = region::of_array(what, is_read, sizeof(T), problem.batches, batch_step);
    it.add_axis(lines, line_step);
    it.add_axis(length, step);
    it.name = name;
    return it;
  };
  const auto of_factor = [&](role what, const char* name, const factor& it, u64 lines) {
    return region_of(what, name, true, it.batch_step, lines, it.line_step, problem.depth,
                     it.k_step);
  };
  visit(problem.a.data, of_factor(role::x, "matrix A", problem.a, problem.rows));
  visit(problem.b.data, of_factor(role::y, "matrix B", problem.b, problem.columns));
  visit(problem.c.data,
        region_of(role::out, "output C", !is_zero(problem.beta), problem.c.batch_step, problem.rows,
                  problem.c.row_step, problem.columns, problem.c.column_step));
}

// Whether two regions repeat with one period and keep to different parts of it, as blocks of one
// larger matrix do.
inline bool interleave(const char* a_start, const region& a, const char* b_start, const region& b) {
  const auto width_in = [](const region& it, i64 period) {
    auto width = static_cast<i64>(it.element_bytes);
    for (int i = 0; i < it.rank; ++i) {
      if (it.axes[i].step % period != 0)
        width += it.axes[i].step * static_cast<i64>(it.axes[i].extent - 1);
    }
    return width;
  };
  const auto distance = static_cast<i64>(reinterpret_cast<std::uintptr_t>(b_start) -
                                         reinterpret_cast<std::uintptr_t>(a_start));
  for (const region* it : {&a, &b}) {
    for (int i = 0; i < it->rank; ++i) {
      const i64 period = it->axes[i].step;
      if (period == 0) continue;
      const i64 gap = (distance % period + period) % period;
      if (gap >= width_in(a, period) && period - gap >= width_in(b, period)) return true;
    }
  }
  return false;
}

template <class T>
void check_memory(gemm_problem<T> problem) {
  std::pair<const char*, region> seen[3] = {};
  int count = 0;
  for_each_region(problem, [&](const void* pointer, const region& it) {
    if (it.bytes == 0) return;
    check_not_null(pointer, it.name);
    seen[count++] = {static_cast<const char*>(pointer) + it.first, it};
  });
  const auto& [start, out] = seen[count - 1];
  if (!out.is_one_to_one())
    refuse_argument("the strides of the output C make its elements overlap or interleave");
  for (int i = 0; i < count - 1; ++i) {
    const auto& [other_start, other] = seen[i];
    if (!overlap(start, out.bytes, other_start, other.bytes) ||
        interleave(start, out, other_start, other))
      continue;
    refuse_argument(std::string("the output C overlaps the ") + other.name);
  }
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

  static strided_matrix of(const array_shape& view, const char* name) {
    const std::vector<i64>& shape = view.shape();
    const std::vector<i64>& steps = view.strides();
    const std::size_t rank = shape.size();
    if (rank != 2 && rank != 3) {
      refuse_argument(std::string(name) + " has the shape " + text_of(shape) +
                      ", not that of a matrix or of a batch of them");
    }
    return {rank == 3 ? static_cast<u64>(shape[0]) : 1,
            static_cast<u64>(shape[rank - 2]),
            static_cast<u64>(shape[rank - 1]),
            rank == 3 ? steps[0] : 0,
            steps[rank - 2],
            steps[rank - 1]};
  }

  static strided_matrix column_of(const array_shape& view, const char* name) {
    if (view.shape().size() != 1) {
      refuse_argument(std::string(name) + " has the shape " + text_of(view.shape()) +
                      ", not that of a vector");
    }
    return {1, static_cast<u64>(view.shape()[0]), 1, 0, view.strides()[0], 0};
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
  check_memory(problem);
  return problem;
}

}  // namespace reprosum::detail::matrix
