// A strided range for tests that need no library's.
#pragma once

#include <cstddef>
#include <type_traits>

namespace tests {

// It has the members by which an Eigen vector is known.
template <class T>
struct strided_range {
  static constexpr bool IsVectorAtCompileTime = true;
  static constexpr int InnerStrideAtCompileTime = -1;

  T* first;
  std::size_t count;
  std::ptrdiff_t step;

  [[nodiscard]] const strided_range& derived() const { return *this; }
  [[nodiscard]] T* data() const { return first; }
  [[nodiscard]] std::size_t size() const { return count; }
  [[nodiscard]] std::size_t rows() const { return count; }
  [[nodiscard]] static std::size_t cols() { return 1; }
  [[nodiscard]] std::ptrdiff_t rowStride() const { return step; }
  [[nodiscard]] static std::ptrdiff_t colStride() { return 0; }
};

inline constexpr auto make_strided = [](auto* first, std::size_t count, std::ptrdiff_t step) {
  return strided_range<std::remove_pointer_t<decltype(first)>>{first, count, step};
};

}  // namespace tests
