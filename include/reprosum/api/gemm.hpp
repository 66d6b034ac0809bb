// Matrix products of floats or doubles: C = alpha * A * B + beta * C, and y likewise.
//
// Each has a form for views and a form with BLAS's arguments, and an _async twin of both. With
// beta = 0, C is not read. With alpha = 0, A and B are not. C must not overlap them.
#pragma once

#include "../cpu/engine.hpp"
#include "../problem/gemm/checks.hpp"
#include "array_view.hpp"

namespace reprosum {

enum class layout { row_major, column_major };
enum class transpose { no, yes };

/// Products whose matrices lie that many elements apart. An input's stride may be 0.
struct strided_batch {
  std::uint64_t count = 1;
  std::int64_t stride_a = 0;
  std::int64_t stride_b = 0;
  std::int64_t stride_c = 0;
};

namespace detail::matrix {

// For arguments that take their type from the matrices.
template <class T>
using given = typename stands_for<T>::type;

// `rows` and `columns` are those after the transposition.
inline strided_matrix blas_matrix(layout order, transpose turned, u64 rows, u64 columns,
                                  i64 leading, const char* name, u64 batches = 1,
                                  i64 batch_step = 0) {
  if (order != layout::row_major && order != layout::column_major)
    refuse_argument("the layout is neither row- nor column-major");
  if (turned != transpose::no && turned != transpose::yes)
    refuse_argument("a transposition is neither yes nor no");
  const bool by_rows = (order == layout::row_major) == (turned == transpose::no);
  const u64 line = by_rows ? columns : rows;
  if (leading < 0 || static_cast<u64>(leading) < line) {
    refuse_argument(std::string(name) + " is " + std::to_string(leading) +
                    ", but must be at least " + std::to_string(line));
  }
  return {batches, rows, columns, batch_step, by_rows ? leading : 1, by_rows ? 1 : leading};
}

// As in BLAS, a vector with a negative increment starts at its far end.
template <class T>
strided_matrix blas_vector(T*& data, u64 n, i64 increment) {
  const strided_matrix column{1, n, 1, 0, increment, 0};
  column.check_span();
  if (increment < 0 && n > 1 && data != nullptr) data -= static_cast<i64>(n - 1) * increment;
  return column;
}

template <class T>
gemm_problem<T> blas_gemm(layout order, transpose turn_a, transpose turn_b, u64 m, u64 n, u64 k,
                          T alpha, const T* a, i64 lda, const T* b, i64 ldb, T beta, T* c, i64 ldc,
                          const strided_batch& batch) {
  const strided_matrix as =
      blas_matrix(order, turn_a, m, k, lda, "lda", batch.count, batch.stride_a);
  const strided_matrix bs =
      blas_matrix(order, turn_b, k, n, ldb, "ldb", batch.count, batch.stride_b);
  return checked_gemm(
      alpha, a, as, b, bs, beta, c,
      blas_matrix(order, transpose::no, m, n, ldc, "ldc", batch.count, batch.stride_c));
}

template <class T>
gemm_problem<T> blas_gemv(layout order, transpose turn, u64 m, u64 n, T alpha, const T* a, i64 lda,
                          const T* x, i64 incx, T beta, T* y, i64 incy) {
  if (turn == transpose::yes) std::swap(m, n);
  const strided_matrix xs = blas_vector(x, n, incx);
  const strided_matrix ys = blas_vector(y, m, incy);
  return checked_gemm(alpha, a, blas_matrix(order, turn, m, n, lda, "lda"), x, xs, beta, y, ys);
}

template <class T, class A, class B>
gemm_problem<T> view_gemm(T alpha, const array_view<A>& a, const array_view<B>& b, T beta,
                          const array_view<T>& c) {
  return checked_gemm<T>(alpha, a.data(), strided_matrix::of(a.shape(), "A"), b.data(),
                         strided_matrix::of(b.shape(), "B"), beta, c.data(),
                         strided_matrix::of(c.shape(), "C"));
}

template <class T, class A, class X>
gemm_problem<T> view_gemv(T alpha, const array_view<A>& a, const array_view<X>& x, T beta,
                          const array_view<T>& y) {
  return checked_gemm<T>(alpha, a.data(), strided_matrix::of(a.shape(), "A"), x.data(),
                         strided_matrix::column_of(x.shape(), "x"), beta, y.data(),
                         strided_matrix::column_of(y.shape(), "y"));
}

}  // namespace detail::matrix

/// Views of rank 2, or of rank 3 for a batch, in which one matrix of A or B may serve all.
template <class Executor, class A, class B, class T, detail::if_executor<Executor> = 0>
auto gemm(const Executor& where, detail::matrix::given<T> alpha, const array_view<A>& a,
          const array_view<B>& b, detail::matrix::given<T> beta, const array_view<T>& c) {
  return detail::submit(detail::blocking_call{}, where,
                        detail::matrix::view_gemm(alpha, a, b, beta, c));
}

template <class Executor, class A, class B, class T, detail::if_executor<Executor> = 0>
auto gemm_async(const Executor& where, detail::matrix::given<T> alpha, const array_view<A>& a,
                const array_view<B>& b, detail::matrix::given<T> beta, const array_view<T>& c) {
  return detail::submit(detail::async_call{}, where,
                        detail::matrix::view_gemm(alpha, a, b, beta, c));
}

template <class Executor, class T, detail::if_executor<Executor> = 0>
auto gemm(const Executor& where, layout order, transpose turn_a, transpose turn_b, std::uint64_t m,
          std::uint64_t n, std::uint64_t k, detail::matrix::given<T> alpha,
          const detail::matrix::given<T>* a, std::int64_t lda, const detail::matrix::given<T>* b,
          std::int64_t ldb, detail::matrix::given<T> beta, T* c, std::int64_t ldc,
          const strided_batch& batch = {}) {
  return detail::submit(detail::blocking_call{}, where,
                        detail::matrix::blas_gemm(order, turn_a, turn_b, m, n, k, alpha, a, lda, b,
                                                  ldb, beta, c, ldc, batch));
}

template <class Executor, class T, detail::if_executor<Executor> = 0>
auto gemm_async(const Executor& where, layout order, transpose turn_a, transpose turn_b,
                std::uint64_t m, std::uint64_t n, std::uint64_t k, detail::matrix::given<T> alpha,
                const detail::matrix::given<T>* a, std::int64_t lda,
                const detail::matrix::given<T>* b, std::int64_t ldb, detail::matrix::given<T> beta,
                T* c, std::int64_t ldc, const strided_batch& batch = {}) {
  return detail::submit(detail::async_call{}, where,
                        detail::matrix::blas_gemm(order, turn_a, turn_b, m, n, k, alpha, a, lda, b,
                                                  ldb, beta, c, ldc, batch));
}

template <class Executor, class A, class X, class T, detail::if_executor<Executor> = 0>
auto gemv(const Executor& where, detail::matrix::given<T> alpha, const array_view<A>& a,
          const array_view<X>& x, detail::matrix::given<T> beta, const array_view<T>& y) {
  return detail::submit(detail::blocking_call{}, where,
                        detail::matrix::view_gemv(alpha, a, x, beta, y));
}

template <class Executor, class A, class X, class T, detail::if_executor<Executor> = 0>
auto gemv_async(const Executor& where, detail::matrix::given<T> alpha, const array_view<A>& a,
                const array_view<X>& x, detail::matrix::given<T> beta, const array_view<T>& y) {
  return detail::submit(detail::async_call{}, where,
                        detail::matrix::view_gemv(alpha, a, x, beta, y));
}

/// A is m x n before its transposition.
template <class Executor, class T, detail::if_executor<Executor> = 0>
auto gemv(const Executor& where, layout order, transpose turn, std::uint64_t m, std::uint64_t n,
          detail::matrix::given<T> alpha, const detail::matrix::given<T>* a, std::int64_t lda,
          const detail::matrix::given<T>* x, std::int64_t incx, detail::matrix::given<T> beta, T* y,
          std::int64_t incy) {
  return detail::submit(
      detail::blocking_call{}, where,
      detail::matrix::blas_gemv(order, turn, m, n, alpha, a, lda, x, incx, beta, y, incy));
}

template <class Executor, class T, detail::if_executor<Executor> = 0>
auto gemv_async(const Executor& where, layout order, transpose turn, std::uint64_t m,
                std::uint64_t n, detail::matrix::given<T> alpha, const detail::matrix::given<T>* a,
                std::int64_t lda, const detail::matrix::given<T>* x, std::int64_t incx,
                detail::matrix::given<T> beta, T* y, std::int64_t incy) {
  return detail::submit(
      detail::async_call{}, where,
      detail::matrix::blas_gemv(order, turn, m, n, alpha, a, lda, x, incx, beta, y, incy));
}

}  // namespace reprosum
