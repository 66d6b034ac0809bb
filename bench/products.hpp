// The shapes and the factors of the benchmark's matrix products.
#pragma once

#include "data.hpp"

namespace bench {

// Matrices are row-major. B is transposed, as in a linear layer, unless it is `b_by_rows`.
struct shape {
  int m;
  int n;
  int k;
  int batches = 1;
  bool b_by_rows = false;
  bool a_by_columns = false;

  [[nodiscard]] std::uint64_t size(int rows, int columns) const {
    return static_cast<std::uint64_t>(std::int64_t{batches} * rows * columns);
  }
  [[nodiscard]] std::uint64_t operations() const {
    return 2 * size(m, n) * static_cast<std::uint64_t>(k);
  }
  [[nodiscard]] int lda() const { return a_by_columns ? m : k; }
  [[nodiscard]] int ldb() const { return b_by_rows ? n : k; }

  [[nodiscard]] std::string name() const {
    return (batches > 1 ? std::to_string(batches) + "-of-" : "") + std::to_string(m) + "x" +
           std::to_string(n) + "x" + std::to_string(k) + (a_by_columns ? "-At" : "") +
           (b_by_rows ? "" : "-Bt");
  }

  // Calls gemm(arguments...) with those of the BLAS form that follow the executor.
  template <class Method, class T, class Gemm>
  void multiply(const T* a, const T* b, T* c, Gemm gemm) const {
    using reprosum::transpose;
    gemm(reprosum::layout::row_major, a_by_columns ? transpose::yes : transpose::no,
         b_by_rows ? transpose::no : transpose::yes, m, n, k, 1.0F, a, lda(), b, ldb(), 0.0F, c, n,
         reprosum::strided_batch{static_cast<std::uint64_t>(batches), std::int64_t{m} * k,
                                 std::int64_t{n} * k, std::int64_t{m} * n},
         Method{});
  }
};

// All but the first give exact zeros, ties or loose norms in bulk.
enum class structure {
  dense,
  identity,
  triangular,
  one_hot,
  integers,
  mostly_zero,
  badly_scaled,
  wide,
  worst
};

struct structured_row {
  structure kind;
  const char* name;
  double target = 1.0 / 3;
};

inline constexpr structured_row structured_rows[] = {{structure::identity, "identity"},
                                                     {structure::triangular, "triangular"},
                                                     {structure::one_hot, "one-hot"},
                                                     {structure::integers, "integers"},
                                                     {structure::mostly_zero, "mostly-zero"},
                                                     {structure::badly_scaled, "badly-scaled"},
                                                     {structure::wide, "wide"},
                                                     {structure::worst, "worst", 0}};

// Element i of a factor whose lines have `depth` elements.
REPROSUM_HOST_DEVICE inline double factor_element(structure kind, bool is_b, std::uint64_t i,
                                                  int depth) {
  const std::uint64_t line = i / static_cast<std::uint64_t>(depth);
  const std::uint64_t k = i % static_cast<std::uint64_t>(depth);
  const std::uint64_t index = i + (is_b ? std::uint64_t{1} << 40 : 0);
  const auto z = element<double>(data::normal, index, 0);
  switch (kind) {
    case structure::identity:
      return is_b ? z : line == k ? 1 : 0;
    case structure::triangular:
      return (is_b ? k >= line : k <= line) ? z : 0;
    case structure::one_hot:
      return is_b ? z : static_cast<int>(k) == key(line, static_cast<std::uint64_t>(depth)) ? 1 : 0;
    case structure::integers:
      return rint(3 * z);
    case structure::mostly_zero:
      return key(index, 100) == 0 ? z : 0;
    case structure::badly_scaled:
      return ldexp(z, (key(k, 81) - 40) * (is_b ? -1 : 1));
    case structure::wide:
      return exp(8 * z);
    case structure::worst:
      // Each product meets its negation, so the estimates must prove a zero from terms of any size.
      return is_b ? 1.0 / 3
                  : ldexp(element<double>(data::uniform, i / 2, 0), key(i / 2, 200) - 100) *
                        (k % 2 == 0 ? 1 : -1);
    default:
      return z;
  }
}

template <class Method, class T>
std::string name_of_product(const std::string& where, const std::string& what) {
  return "gemm-" + where + (std::is_same_v<Method, reprosum::exact> ? "/exact-" : "/chained-") +
         what + "/" + (sizeof(T) == 2 ? "bfloat16" : name_of_types<T, reprosum::exact>()) +
         "/normal";
}

}  // namespace bench
