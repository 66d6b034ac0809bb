// The elements of a range, wherever they lie. ranges.hpp makes these views of users' types.
#pragma once

#include <vector>

#include "../problem/engine.hpp"
#include "../problem/layout_builder.hpp"
#include "../problem/regions.hpp"

namespace reprosum::detail {

// Axes of one element are left out, so a row and a column both have rank 1.
struct range_shape {
  static constexpr int max_rank = index_space::max_rank;

  struct axis {
    u64 extent;
    i64 step;  // in elements
  };

  u64 size = 1;
  int rank = 0;
  axis axes[max_rank] = {};
  int order = 0;  // once the axes are sorted, the number of the permutation that did it

  void add_axis(u64 extent, i64 step) {
    size *= extent;
    if (extent > 1) axes[rank++] = {extent, step};
  }

  // The rest count the elements with the first axis fastest, so they need line_up first.

  [[nodiscard]] bool is_evenly_spaced() const {
    for (int i = 1; i < rank && size != 0; ++i) {
      if (axes[i].step != axes[i - 1].step * static_cast<i64>(axes[i - 1].extent)) return false;
    }
    return true;
  }

  [[nodiscard]] i64 step() const { return size > 1 ? axes[0].step : 1; }
  [[nodiscard]] bool is_contiguous() const { return step() == 1 && is_evenly_spaced(); }

  [[nodiscard]] i64 offset_of(u64 index) const {
    i64 offset = 0;
    for (int i = 0; i + 1 < rank; index /= axes[i++].extent) {
      offset += axes[i].step * static_cast<i64>(index % axes[i].extent);
    }
    return rank == 0 ? 0 : offset + axes[rank - 1].step * static_cast<i64>(index);
  }
};

// Where the type says that there are no strides, calls need not compile the loops for them.
template <class T, bool with_strides = false>
struct range_view : range_shape {
  using element = std::remove_cv_t<T>;
  static constexpr bool has_strides = with_strides;

  T* data;

  explicit range_view(T* first) : data(first) {}
  range_view(T* first, u64 n) : data(first) { add_axis(n, 1); }

  T& operator[](u64 index) const { return data[offset_of(index)]; }
};

// Puts the axes in the order in which `leader` is stored, the fastest first.
REPROSUM_OUT_OF_LINE inline void sort_axes(range_shape& leader, range_shape* follower = nullptr) {
  range_shape::axis* axes = leader.axes;
  for (int sorted = 1; sorted < leader.rank; ++sorted) {
    leader.order *= sorted + 1;
    for (int i = sorted; i > 0 && magnitude_of(axes[i].step) < magnitude_of(axes[i - 1].step);
         --i) {
      ++leader.order;
      std::swap(axes[i], axes[i - 1]);
      if (follower != nullptr) std::swap(follower->axes[i], follower->axes[i - 1]);
    }
  }
}

// A matrix alone counts in the order in which it is stored.
inline void line_up(range_shape& x) {
  if (x.rank > 1) sort_axes(x);
}

// Gives both the same axes. Two matrices are paired by their indices, and a matrix beside a vector
// counts in the order in which it is stored.
REPROSUM_OUT_OF_LINE inline void line_up(range_shape& x, range_shape& other, const char* name) {
  if (x.size != other.size) {
    refuse_argument("the input has " + std::to_string(x.size) + " elements, but the " + name +
                    " has " + std::to_string(other.size));
  }
  if (x.size == 0) return;
  if (x.rank > 1 && other.rank > 1) {
    const auto extents_of = [](const range_shape& it) {
      std::vector<i64> extents(static_cast<std::size_t>(it.rank));
      for (std::size_t i = 0; i < extents.size(); ++i) {
        extents[i] = static_cast<i64>(it.axes[i].extent);
      }
      return extents;
    };
    check_shape(name, {other.rank, extents_of(other).data(), nullptr},
                {x.rank, extents_of(x).data(), nullptr});
    return sort_axes(x, &other);
  }
  range_shape& matrix = other.rank > 1 ? other : x;
  range_shape& vector = other.rank > 1 ? x : other;
  line_up(matrix);
  vector.rank = matrix.rank;
  for (int i = 1; i < matrix.rank; ++i) {
    vector.axes[i - 1].extent = matrix.axes[i - 1].extent;
    vector.axes[i] = {matrix.axes[i].extent,
                      vector.axes[i - 1].step * static_cast<i64>(matrix.axes[i - 1].extent)};
  }
}

// All elements as the terms of one result. `y` may be null, and is otherwise lined up with x.
REPROSUM_OUT_OF_LINE inline row_layout range_layout(const range_shape& x, const range_shape* y,
                                                    complex_parts parts) {
  if (x.size == 0) return whole_array_layout(0, y != nullptr, parts);
  layout_builder builder(parts);
  for (int i = 0; i < x.rank; ++i) {
    builder.sum_over(x.axes[i].extent, {x.axes[i].step, y != nullptr ? y->axes[i].step : 0, 0});
  }
  return builder.reduction();
}

// What an operation needs of a range that it goes through in order.
enum class spacing {
  even,            // one step between all elements
  even_or_copied,  // the same, and the host can read the range to make it so
  contiguous,      // a step of 1; the host can read the range
};

template <class Executor>
inline constexpr spacing spacing_for =
    has_host_memory_only<Executor> ? spacing::even_or_copied : spacing::even;

// A lined-up range as a pointer and a step. One that lacks the spacing, as a block of a matrix
// does, is copied.
template <class T>
class range_line {
 public:
  template <bool has_strides>
  range_line(const range_view<T, has_strides>& range, spacing wanted, const char* name)
      : shape_(range), original_(range.data), data_(range.data) {
    if constexpr (has_strides) {
      if (wanted == spacing::contiguous ? range.is_contiguous() : range.is_evenly_spaced()) return;
      if (wanted == spacing::even) {
        refuse_argument(std::string("the elements of the ") + name +
                        " are not evenly spaced in the order of the call, which only on_cpu "
                        "allows; copy them to a contiguous array, or pass an array_view");
      }
      check_not_null(original_, name);
      if constexpr (!std::is_const_v<T>) check_elements_apart();
      copy_.reserve(static_cast<std::size_t>(range.size));
      for (u64 i = 0; i < range.size; ++i) copy_.push_back(range[i]);
      data_ = copy_.data();
    }
  }

  range_line(const range_line&) = delete;
  range_line& operator=(const range_line&) = delete;

  [[nodiscard]] T* data() const { return data_; }
  [[nodiscard]] u64 size() const { return shape_.size; }
  [[nodiscard]] i64 step() const { return copy_.empty() ? shape_.step() : 1; }

  // For an output, once the call has succeeded.
  void write_back() const {
    for (std::size_t i = 0; i < copy_.size(); ++i) original_[shape_.offset_of(i)] = copy_[i];
  }

 private:
  void check_elements_apart() const {
    region all(role::out, "output", false, sizeof(T));
    for (int i = 0; i < shape_.rank; ++i) all.add_axis(shape_.axes[i].extent, shape_.axes[i].step);
    all.check_one_to_one();
  }

  range_shape shape_;
  T* original_;
  T* data_;
  std::vector<std::remove_cv_t<T>> copy_;
};

}  // namespace reprosum::detail
