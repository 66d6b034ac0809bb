// Softmax, layer norm and their gradients. An object does one row, in three passes that an engine
// may share out in any way:
//
//   1. read(a, b, c) makes an item of a column's first `early_inputs`. An engine may keep the
//   item's
//      first `kept` floats, or read it again. The maxima of its first `sums` keys go to
//      set_largest.
//   2. count(item) gives its terms in fixed point, and may change it. The totals go to set_totals.
//   3. result(item, a, b) is the output, given the column's `late_inputs`.
//
// Columns from visible() on are not read, and their output is hidden_result(). One thread calls
// finish().
#pragma once

#include "activations.hpp"
#include "fixed_point.hpp"
#include "layers.hpp"

namespace reprosum::layers {

template <class T>
struct two {
  T first;
  T second;
};

using item = two<float>;

class whole_row {
 public:
  static constexpr int late_inputs = 0;
  static constexpr bool count_changes_item = false;

  REPROSUM_FUNCTION explicit whole_row(i64 columns) : visible_(columns) {}
  [[nodiscard]] REPROSUM_FUNCTION i64 visible() const { return visible_; }
  [[nodiscard]] REPROSUM_FUNCTION static float hidden_result() { return 0; }
  REPROSUM_FUNCTION void finish() const {}

 protected:
  i64 visible_;
};

template <bool is_log>
class softmax_row : public whole_row {
 public:
  using call = softmax_call;
  static constexpr int early_inputs = 2;
  static constexpr int kept = 1;
  static constexpr int sums = 1;
  static constexpr bool count_changes_item = true;

  REPROSUM_FUNCTION softmax_row(const call& it, i64 row, i64 columns)
      : whole_row(columns),
        scale_(it.scale),
        dropping_mask_(it.has_bool_mask ? 0 : -infinity),
        mask_weight_(it.has_bool_mask ? 0 : 1),
        is_safe_(it.is_safe) {
    if (it.queries != 0)
      visible_ = clamped<i64>(row % it.queries + it.causal_offset + 1, 0, columns);
  }

  // A dropped column may hold anything, even a NaN.
  [[nodiscard]] REPROSUM_FUNCTION item read(float x, float mask, float /*unused*/) const {
    const float score = multiply_add(scale_, x, mask_weight_ * mask);
    return {mask == dropping_mask_ ? -infinity : score, 0};
  }
  [[nodiscard]] REPROSUM_FUNCTION static two<i32> keys(item it) { return {key_of(it.first), 0}; }

  REPROSUM_FUNCTION void set_largest(two<i32> keys) {
    is_empty_ = keys.first <= key_of(-infinity);
    largest_ = is_empty_ ? 0 : float_of(keys.first);
  }

  [[nodiscard]] REPROSUM_FUNCTION two<u64> count(item& it) const {
    const float shifted = it.first - largest_;
    const float term = exp(shifted);
    it.first = is_log ? shifted : term;
    return {fixed_point(1).count(term), 0};
  }

  REPROSUM_FUNCTION void set_totals(two<i128> totals) {
    const double sum = fixed_point(1).value(totals.first);
    normaliser_ = narrow(is_log ? in_doubles::log2_of_normal(sum) * log_of_2 : 1 / sum);
    if (is_empty_ || !(largest_ < infinity)) normaliser_ = not_a_number();
    if (is_empty_ && is_safe_) normaliser_ = 0;
  }

  [[nodiscard]] REPROSUM_FUNCTION float result(item it, float /*unused*/, float /*unused*/) const {
    if constexpr (!is_log) return it.first * normaliser_;
    const float lowest = is_empty_ ? 0 : -infinity;
    return at_least(it.first, lowest) - normaliser_;
  }
  [[nodiscard]] REPROSUM_FUNCTION float hidden_result() const {
    return result({is_log ? -infinity : 0, 0}, 0, 0);
  }

 private:
  float scale_;
  float dropping_mask_;
  float mask_weight_;
  bool is_safe_;
  bool is_empty_ = false;
  float largest_ = 0;
  float normaliser_ = 0;
};

// An item is the gradient and the softmax.
template <bool is_log>
class softmax_backward_row : public whole_row {
 public:
  using call = softmax_backward_call;
  static constexpr int early_inputs = 2;
  static constexpr int kept = 2;
  static constexpr int sums = 1;

  REPROSUM_FUNCTION softmax_backward_row(const call& it, i64 /*row*/, i64 columns)
      : whole_row(columns), scale_(it.scale) {}

  [[nodiscard]] REPROSUM_FUNCTION static item read(float grad, float y, float /*unused*/) {
    return {grad, y};
  }
  [[nodiscard]] REPROSUM_FUNCTION static two<i32> keys(item it) {
    return {key_of_magnitude(term(it)), 0};
  }
  REPROSUM_FUNCTION void set_largest(two<i32> keys) { grid_ = fixed_point(float_of(keys.first)); }
  [[nodiscard]] REPROSUM_FUNCTION two<u64> count(item& it) const {
    return {grid_.count(term(it)), 0};
  }
  REPROSUM_FUNCTION void set_totals(two<i128> totals) { sum_ = narrow(grid_.value(totals.first)); }

  [[nodiscard]] REPROSUM_FUNCTION float result(item it, float /*unused*/, float /*unused*/) const {
    const auto [grad, y] = it;
    return scale_ * (is_log ? multiply_add(-exp(y), sum_, grad) : y * (grad - sum_));
  }

 private:
  REPROSUM_FUNCTION static float term(item it) { return is_log ? it.first : it.first * it.second; }

  float scale_;
  fixed_point grid_;
  float sum_ = 0;
};

// It sums the distances from the middle of the row's range, and their squares, in doubles. The
// variance is at least 2/n of the largest such square, so little cancels, whatever the mean is.
class norm_row : public whole_row {
 public:
  using call = norm_call;
  static constexpr int early_inputs = 1;
  static constexpr int late_inputs = 2;
  static constexpr int kept = 1;
  static constexpr int sums = 2;

  REPROSUM_FUNCTION norm_row(const call& it, i64 row, i64 columns)
      : whole_row(columns), call_(it), row_(row) {}

  [[nodiscard]] REPROSUM_FUNCTION static item read(float x, float /*unused*/, float /*unused*/) {
    return {x, 0};
  }
  // The complement of a key is that of the negated float.
  [[nodiscard]] REPROSUM_FUNCTION static two<i32> keys(item it) {
    return {key_of(it.first), ~key_of(it.first)};
  }

  REPROSUM_FUNCTION void set_largest(two<i32> keys) {
    const double highest = float_of(keys.first);
    const double lowest = float_of(~keys.second);
    middle_ = call_.is_centred ? 0.5 * (highest + lowest) : 0;
    const double reach = at_least(highest - middle_, middle_ - lowest);
    distances_ = fixed_point(reach);
    squares_ = fixed_point(reach * reach);
  }

  [[nodiscard]] REPROSUM_FUNCTION two<u64> count(item& it) const {
    const double distance = it.first - middle_;
    return {distances_.count(distance), squares_.count(distance * distance)};
  }

  REPROSUM_FUNCTION void set_totals(two<i128> totals) {
    const auto n = static_cast<double>(visible_);
    const double shift = call_.is_centred ? distances_.value(totals.first) / n : 0;
    const double variance = multiply_add(-shift, shift, squares_.value(totals.second) / n);
    mean_ = narrow(middle_ + shift);
    rstd_ = narrow(1 / square_root(variance + call_.eps));
  }

  [[nodiscard]] REPROSUM_FUNCTION float result(item it, float weight, float bias) const {
    return normalize(it.first, mean_, rstd_, weight, bias);
  }

  REPROSUM_FUNCTION void finish() const {
    call_.means[row_] = canonical(mean_);
    call_.rstds[row_] = canonical(rstd_);
  }

 private:
  call call_;
  i64 row_;
  double middle_ = 0;
  fixed_point distances_;
  fixed_point squares_;
  float mean_ = 0;
  float rstd_ = 0;
};

// An item is the weighted gradient and the normalised x.
class norm_backward_row : public whole_row {
 public:
  using call = norm_backward_call;
  static constexpr int early_inputs = 3;
  static constexpr int kept = 2;
  static constexpr int sums = 2;

  REPROSUM_FUNCTION norm_backward_row(const call& it, i64 row, i64 columns)
      : whole_row(columns),
        is_centred_(it.means != nullptr),
        mean_(is_centred_ ? it.means[row] : 0),
        rstd_(it.rstds[row]) {}

  [[nodiscard]] REPROSUM_FUNCTION item read(float grad, float x, float weight) const {
    return {grad * weight, (x - mean_) * rstd_};
  }
  [[nodiscard]] REPROSUM_FUNCTION static two<i32> keys(item it) {
    return {key_of_magnitude(it.first), key_of_magnitude(it.first * it.second)};
  }

  REPROSUM_FUNCTION void set_largest(two<i32> keys) {
    gradients_ = fixed_point(float_of(keys.first));
    products_ = fixed_point(float_of(keys.second));
  }

  [[nodiscard]] REPROSUM_FUNCTION two<u64> count(item& it) const {
    return {gradients_.count(it.first), products_.count(it.first * it.second)};
  }

  REPROSUM_FUNCTION void set_totals(two<i128> totals) {
    const auto n = static_cast<double>(visible_);
    mean_gradient_ = is_centred_ ? narrow(gradients_.value(totals.first) / n) : 0;
    mean_product_ = narrow(products_.value(totals.second) / n);
  }

  [[nodiscard]] REPROSUM_FUNCTION float result(item it, float /*unused*/, float /*unused*/) const {
    return rstd_ * multiply_add(-it.second, mean_product_, it.first - mean_gradient_);
  }

 private:
  bool is_centred_;
  float mean_;
  float rstd_;
  fixed_point gradients_;
  fixed_point products_;
  float mean_gradient_ = 0;
  float mean_product_ = 0;
};

// Calls use(stands_for<Row>{}, call) with the class that does the call.
template <class Use>
void with_row_class(const row_call& call, Use use) {
  using detail::stands_for;
  if (const auto* it = std::get_if<softmax_call>(&call)) {
    if (it->is_log) return use(stands_for<softmax_row<true>>{}, *it);
    return use(stands_for<softmax_row<false>>{}, *it);
  }
  if (const auto* it = std::get_if<softmax_backward_call>(&call)) {
    if (it->is_log) return use(stands_for<softmax_backward_row<true>>{}, *it);
    return use(stands_for<softmax_backward_row<false>>{}, *it);
  }
  if (const auto* it = std::get_if<norm_call>(&call)) return use(stands_for<norm_row>{}, *it);
  use(stands_for<norm_backward_row>{}, std::get<norm_backward_call>(call));
}

}  // namespace reprosum::layers
