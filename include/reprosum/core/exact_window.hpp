// The fast path of exact sums: three floating-point bins that lie wherever the terms are. What a
// term has below the last bin is left over, and goes to the wide integer.
#pragma once

#include "exact_state.hpp"
#include "scalar_lanes.hpp"

namespace reprosum::detail {

struct exact_window {
  static constexpr int folds = 3;
  static constexpr int bin_width = 40;
  // After this many terms the bins could leave their binade.
  static constexpr int max_terms = 2048;
  static constexpr int lowest_unit = -1074;
  static constexpr int highest_unit = 970;

  int first_unit;

  // Terms with this exponent are under 2^ceiling.
  REPROSUM_FUNCTION static int ceiling_of(u32 exponent_bits) {
    return static_cast<int>(exponent_bits >> 20) - 1022;
  }

  // With some room to grow. Terms near the top of the range fit no window.
  REPROSUM_FUNCTION static exact_window for_exponent(u32 largest) {
    constexpr int room = 6;
    return {min(max(ceiling_of(largest) + room - (bin_width - 1), int{lowest_unit}),
                int{highest_unit})};
  }

  // The smallest exponent that does not fit.
  [[nodiscard]] REPROSUM_FUNCTION u32 exponent_limit() const {
    return static_cast<u32>(max(first_unit + bin_width - 1 + 1023, 0)) << 20;
  }

  [[nodiscard]] REPROSUM_FUNCTION int unit(int j) const {
    return max(first_unit - bin_width * j, int{lowest_unit});
  }

  [[nodiscard]] REPROSUM_FUNCTION u64 empty_bits(int j) const { return empty_bin<double>(unit(j)); }

  [[nodiscard]] REPROSUM_FUNCTION dyadic content(int j, double bin) const {
    return {static_cast<i64>(bit_cast<u64>(bin) - empty_bits(j)), unit(j)};
  }
};

// The true product of two finite doubles, in three parts.
template <class Take>
REPROSUM_FUNCTION void for_each_partial_product(u64 x_bits, u64 y_bits, Take take) {
  constexpr int half = 27;
  constexpr i64 mask = (i64{1} << half) - 1;
  const dyadic x = decode(format_of<double>(), x_bits);
  const dyadic y = decode(format_of<double>(), y_bits);
  const i64 parts[] = {
      (x.mantissa & mask) * (y.mantissa & mask),
      (x.mantissa & mask) * (y.mantissa >> half) + (x.mantissa >> half) * (y.mantissa & mask),
      (x.mantissa >> half) * (y.mantissa >> half)};
  REPROSUM_UNROLL
  for (int i = 0; i < 3; ++i) take(dyadic{parts[i], x.exponent + y.exponent + half * i});
}

}  // namespace reprosum::detail
