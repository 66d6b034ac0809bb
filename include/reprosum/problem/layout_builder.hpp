// From shapes, strides and axes to the layout of a problem.
#pragma once

#include <utility>
#include <vector>

#include "layout.hpp"
#include "shape.hpp"

namespace reprosum::detail {

// The layout has more axes than kernels take. A contiguous copy of the array has fewer.
class too_many_axes : public std::invalid_argument {
 public:
  using std::invalid_argument::invalid_argument;
};

// Takes steps in elements. The order of a row's terms is free, so it picks the best for the cache.
class layout_builder {
 public:
  REPROSUM_OUT_OF_LINE explicit layout_builder(complex_parts parts)
      : input_parts_(parts == complex_parts::none ? 1 : 2),
        output_parts_(parts == complex_parts::apart || parts == complex_parts::product ? 2 : 1) {
    if (parts == complex_parts::apart) kept_.add({2, {1, 0, 1}});
    if (parts == complex_parts::product) kept_.add({2, {0, 0, 1}});
    if (parts == complex_parts::together) summed_.add({2, {1, 0, 0}});
    if (parts == complex_parts::product) summed_.add({2, {1, 1, 0}});
  }

  void keep(u64 extent, offsets step) { kept_.add(in_parts(extent, step)); }
  void sum_over(u64 extent, offsets step) { summed_.add(in_parts(extent, step)); }

  row_layout reduction() {
    row_layout layout{};
    layout.rows = kept_.simplified(layout.origin, "kept");
    layout.terms = summed_.simplified(layout.origin, "summed");
    checked_product(layout.rows.size, layout.terms.size, "terms");
    // Very short lines cost more than a worse order does.
    constexpr u64 short_line = 8;
    dimension* all = layout.terms.dimensions;
    for (int i = 1; i < layout.terms.rank; ++i) {
      if (all[0].extent < short_line && all[i].extent > all[0].extent) std::swap(all[0], all[i]);
    }
    return layout;
  }

  REPROSUM_OUT_OF_LINE row_layout scan(u64 extent, offsets step, bool reversed) {
    row_layout layout{};
    layout.rows = kept_.simplified(layout.origin, "kept");
    dimension along = in_parts(extent, step);
    if (reversed && extent != 0) turn_round(along, layout.origin);
    layout.terms = index_space::line(extent, along.step);
    checked_product(layout.rows.size, extent, "terms");
    return layout;
  }

 private:
  static void turn_round(dimension& it, offsets& origin) {
    origin = origin.plus(it.step, static_cast<i64>(it.extent - 1));
    it.step = offsets{}.plus(it.step, -1);
  }

  class dimension_list {
   public:
    void add(const dimension& it) {
      is_empty_ = is_empty_ || it.extent == 0;
      if (it.extent <= 1) return;
      size_ = checked_product(size_, it.extent, "elements");
      int at = count_++;
      // Where the input stands still, the output's order lets axes join.
      const auto length = [](const dimension& axis) {
        return std::pair(magnitude_of(axis.step.x), magnitude_of(axis.step.out));
      };
      for (; at > 0 && length(all_[at - 1]) > length(it); --at) all_[at] = all_[at - 1];
      all_[at] = it;
    }

    index_space simplified(offsets& origin, const char* name) {
      if (is_empty_ || count_ == 0) return index_space::line(is_empty_ ? 0 : 1, {1, 1, 0});
      index_space space{0, size_, {}};
      for (int i = 0; i < count_; ++i) {
        if (all_[i].step.x < 0) turn_round(all_[i], origin);
        if (space.rank != 0 && continues(space.dimensions[space.rank - 1], all_[i].step)) {
          space.dimensions[space.rank - 1].extent *= all_[i].extent;
        } else if (space.rank == index_space::max_rank) {
          throw too_many_axes("reprosum: more than " + std::to_string(index_space::max_rank) + " " +
                              name + " axes are left after joining those that are contiguous");
        } else {
          space.dimensions[space.rank++] = all_[i];
        }
      }
      return space;
    }

   private:
    static bool continues(const dimension& inner, const offsets& step) {
      const offsets past = offsets{}.plus(inner.step, static_cast<i64>(inner.extent));
      return past.x == step.x && past.y == step.y && past.out == step.out;
    }

    dimension all_[64];  // as many as can have two elements each
    int count_ = 0;
    u64 size_ = 1;
    bool is_empty_ = false;
  };

  // Spans are limited so that, in bytes, they cannot overflow.
  dimension in_parts(u64 extent, offsets step) {
    if (extent <= 1) return {extent, {}};
    const u64 longest =
        max(magnitude_of(step.x), max(magnitude_of(step.y), magnitude_of(step.out)));
    span_ += checked_product(longest, extent, "elements");
    checked_product(span_, 16, "bytes");
    return {extent, {step.x * input_parts_, step.y * input_parts_, step.out * output_parts_}};
  }

  i64 input_parts_;
  i64 output_parts_;
  u64 span_ = 0;
  dimension_list kept_;
  dimension_list summed_;
};

REPROSUM_OUT_OF_LINE inline row_layout whole_array_layout(u64 n, bool has_y, complex_parts parts) {
  layout_builder builder(parts);
  builder.sum_over(n, {1, has_y ? 1 : 0, 0});
  return builder.reduction();
}

// The output lacks the summed axes, or has them with an extent of 1. `y` may be null.
REPROSUM_OUT_OF_LINE inline row_layout axes_layout(const strided_shape& x, const strided_shape* y,
                                                   axis_list axes, const strided_shape& out,
                                                   complex_parts parts) {
  if (y != nullptr) check_shape("second input", *y, x);
  const auto times_given = [&](int axis) {
    int times = axes.count == axis_list::all ? 1 : 0;
    for (int i = 0; i < axes.count; ++i) times += checked_axis(axes.axes[i], x) == axis ? 1 : 0;
    return times;
  };
  for (int i = 0; i < axes.count; ++i) {
    const int axis = checked_axis(axes.axes[i], x);
    if (times_given(axis) > 1) refuse_argument("axis " + std::to_string(axis) + " is given twice");
  }
  // Calls visit(axis, is_summed, the output's axis or -1).
  const bool keeps_axes = out.rank() == x.rank();
  const auto for_each_axis = [&](auto visit) {
    int out_axis = 0;
    for (int i = 0; i < x.rank(); ++i) {
      const bool is_summed = times_given(i) != 0;
      visit(i, is_summed, !is_summed || keeps_axes ? out_axis++ : -1);
    }
    return out_axis;
  };

  layout_builder builder(parts);
  bool fits = true;
  const int out_rank = for_each_axis([&](int i, bool is_summed, int out_axis) {
    fits = fits && (out_axis < 0 || (out_axis < out.rank() &&
                                     out.extent(out_axis) == (is_summed ? 1 : x.extent(i))));
    const auto extent = static_cast<u64>(x.extent(i));
    const i64 y_step = y != nullptr ? y->stride(i) : 0;
    if (is_summed) {
      builder.sum_over(extent, {x.stride(i), y_step, 0});
    } else if (fits) {
      builder.keep(extent, {x.stride(i), y_step, out.stride(out_axis)});
    }
  });
  if (!fits || out_rank != out.rank()) {
    std::vector<i64> wanted;
    for_each_axis([&](int i, bool is_summed, int out_axis) {
      if (out_axis >= 0) wanted.push_back(is_summed ? 1 : x.extent(i));
    });
    check_shape("output", out, {out_rank, wanted.data(), nullptr});
  }
  return builder.reduction();
}

// `starts` has something for each row, which the `y` offsets then reach.
REPROSUM_OUT_OF_LINE inline row_layout scan_layout(const strided_shape& x, i64 given_axis,
                                                   const strided_shape& out, complex_parts parts,
                                                   bool reversed,
                                                   const strided_shape* starts = nullptr) {
  const int axis = checked_axis(given_axis, x);
  check_shape("output", out, x);
  if (starts != nullptr && starts->rank() != x.rank()) check_shape("array of states", *starts, x);
  const auto step = [&](int i) {
    return offsets{x.stride(i), starts != nullptr && i != axis ? starts->stride(i) : 0,
                   out.stride(i)};
  };
  layout_builder builder(parts);
  for (int i = 0; i < x.rank(); ++i) {
    if (i != axis) builder.keep(static_cast<u64>(x.extent(i)), step(i));
  }
  return builder.scan(static_cast<u64>(x.extent(axis)), step(axis), reversed);
}

}  // namespace reprosum::detail
