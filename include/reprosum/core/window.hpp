// Where the bins of a state lie when they are kept in floating-point numbers of type Lane.
#pragma once

#include "scalar_lanes.hpp"

namespace reprosum::detail {

template <class Method, class Lane>
struct window {
  // Bins of the two highest levels would overflow a Lane of the bins' own type, so there the terms
  // are scaled down by two levels. Counts are the same either way.
  static constexpr int scaled_levels = 2;
  static constexpr bool may_scale = sizeof(Lane) == sizeof(typename Method::bins_type);

  // Scaling rounds terms that become subnormal. That is harmless unless the bins reach down to
  // them, as they do with nearly the most folds.
  static constexpr int lowest_scaled_level =
      grid_of<Method>().last_bin - 2 * scaled_levels + 2 - Method::folds;
  static constexpr bool always_fits = !may_scale || lowest_scaled_level >= 2;

  static constexpr int highest_unscaled =
      grid_of<Method>().last_bin - (may_scale ? scaled_levels : 0);

  int top;

  [[nodiscard]] REPROSUM_FUNCTION bool is_scaled() const {
    return may_scale && top > highest_unscaled;
  }

  // Where this is false, only integer arithmetic gives the right counts.
  [[nodiscard]] REPROSUM_FUNCTION bool fits() const { return always_fits || !is_scaled(); }

  REPROSUM_FUNCTION static Lane scale_down() {
    return power_of_two<Lane>(-scaled_levels * grid_of<Method>().bin_width);
  }

  REPROSUM_FUNCTION static Lane scale_up() {
    return power_of_two<Lane>(scaled_levels * grid_of<Method>().bin_width);
  }

  [[nodiscard]] REPROSUM_FUNCTION int unit(int j) const {
    return unit_exponent(grid_of<Method>(), top - j - (is_scaled() ? scaled_levels : 0));
  }

  [[nodiscard]] REPROSUM_FUNCTION bits_t<Lane> empty_bits(int j) const {
    return empty_bin<Lane>(unit(j));
  }

  [[nodiscard]] REPROSUM_FUNCTION i64 count_in(int j, Lane bin) const {
    return static_cast<std::make_signed_t<bits_t<Lane>>>(bit_cast<bits_t<Lane>>(bin) -
                                                         empty_bits(j));
  }
};

}  // namespace reprosum::detail
