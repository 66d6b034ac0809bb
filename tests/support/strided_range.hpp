// A strided range for tests that need no library's.
#pragma once

#include <cstddef>
#include <type_traits>

namespace tests {

// It has the members by which an Eigen matrix is known.
template <class T>
struct strided_range {
  static constexpr bool IsVectorAtCompileTime = false;
  static constexpr int InnerStrideAtCompileTime = -1;

  T* first;
  std::size_t count;
  std::ptrdiff_t step;
  std::size_t columns = 1;
  std::ptrdiff_t column_step = 0;

  [[nodiscard]] const strided_range& derived() const { return *this; }
  [[nodiscard]] T* data() const { return first; }
  [[nodiscard]] std::size_t size() const { return count * columns; }
  [[nodiscard]] std::size_t rows() const { return count; }
  [[nodiscard]] std::size_t cols() const { return columns; }
  [[nodiscard]] std::ptrdiff_t rowStride() const { return step; }
  [[nodiscard]] std::ptrdiff_t colStride() const { return column_step; }
};

inline constexpr auto make_strided = [](auto* first, std::size_t count, std::ptrdiff_t step) {
  return strided_range<std::remove_pointer_t<decltype(first)>>{first, count, step};
};

}  // namespace tests
