// Strided arrays of any rank.
#pragma once

#include <cstdint>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "../problem/checks.hpp"

namespace reprosum {

/// A shape, strides or axes: integers of any type in braces, one alone, or a vector of them.
class dims {
 public:
  template <class... Integers, std::enable_if_t<(std::is_integral_v<Integers> && ...), int> = 0>
  dims(Integers... values) : values_{static_cast<std::int64_t>(values)...} {}

  template <class Integer, std::enable_if_t<std::is_integral_v<Integer>, int> = 0>
  REPROSUM_OUT_OF_LINE dims(const std::vector<Integer>& values) {
    for (const Integer value : values) values_.push_back(static_cast<std::int64_t>(value));
  }

  [[nodiscard]] const std::vector<std::int64_t>& values() const { return values_; }

 private:
  std::vector<std::int64_t> values_;
};

namespace detail {

inline std::string text_of(const std::vector<i64>& values) {
  std::string text;
  for (const i64 value : values) text += (text.empty() ? "" : ", ") + std::to_string(value);
  return "(" + text + ")";
}

namespace exposed {

class array_shape {
 public:
  [[nodiscard]] const std::vector<std::int64_t>& shape() const { return shape_; }
  [[nodiscard]] const std::vector<std::int64_t>& strides() const { return strides_; }

 protected:
  REPROSUM_OUT_OF_LINE explicit array_shape(const dims& shape) : array_shape(shape, shape) {
    u64 stride = 1;
    for (std::size_t i = shape_.size(); i-- > 0; stride *= static_cast<u64>(shape_[i])) {
      strides_[i] = static_cast<i64>(stride);
    }
  }

  REPROSUM_OUT_OF_LINE array_shape(const dims& shape, const dims& strides)
      : shape_(shape.values()), strides_(strides.values()) {
    if (shape_.size() != strides_.size()) {
      refuse_argument("the shape " + text_of(shape_) + " and the strides " + text_of(strides_) +
                      " differ in rank");
    }
    u64 size = 1;
    for (std::size_t i = 0; i < shape_.size(); ++i) {
      if (shape_[i] < 0) {
        refuse_argument("axis " + std::to_string(i) + " of the shape " + text_of(shape_) +
                        " is negative");
      }
      size = checked_product(size, max(static_cast<u64>(shape_[i]), u64{1}), "elements");
    }
  }

 private:
  std::vector<std::int64_t> shape_;
  std::vector<std::int64_t> strides_;
};

}  // namespace exposed

using exposed::array_shape;

}  // namespace detail

/// Memory of any executor, seen as an array. `data` points to the element whose indices are all 0.
template <class T>
class array_view : public detail::array_shape {
 public:
  /// With no gaps, and the last index counting fastest.
  array_view(T* data, const dims& shape) : array_shape(shape), data_(data) {}

  /// Strides count elements, and may be negative or, in an input, zero.
  array_view(T* data, const dims& shape, const dims& strides)
      : array_shape(shape, strides), data_(data) {}

  [[nodiscard]] T* data() const { return data_; }

 private:
  T* data_;
};

}  // namespace reprosum
