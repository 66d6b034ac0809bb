// The sums of a row's terms. Each term is rounded to a whole number of units, and those add as
// integers. The unit depends on the largest term alone, so neither order nor zeros change a sum.
#pragma once

#include "arithmetic.hpp"

namespace reprosum::layers {

// Maxima are taken of keys, which are integers in the order of their floats, with NaN above all.
inline constexpr i32 lowest_key = -0x7FFFFFFF - 1;

REPROSUM_FUNCTION i32 flip_negative(i32 bits) { return bits ^ (bits >> 31 & 0x7FFFFFFF); }
REPROSUM_FUNCTION i32 key_of(float x) { return flip_negative(bit_cast<i32>(canonical(x))); }
REPROSUM_FUNCTION i32 key_of_magnitude(float x) { return bit_cast<i32>(x) & 0x7FFFFFFF; }
REPROSUM_FUNCTION float float_of(i32 key) { return bit_cast<float>(flip_negative(key)); }

class fixed_point {
 public:
  // So many counts can be added in 64 bits.
  static constexpr int most_counts = 2048;

  fixed_point() = default;

  // The unit is 2^-50 of the largest power of two that is at most `largest`. If that is not finite,
  // the sum is NaN.
  REPROSUM_FUNCTION explicit fixed_point(double largest) {
    const u64 biased = bit_cast<u64>(at_least(largest, 0x1p-400)) >> 52 & 0x7FF;
    const bool is_finite = biased != 0x7FF;
    unit_ = is_finite ? bit_cast<double>((biased - 50) << 52) : wide(not_a_number());
    per_unit_ = is_finite ? bit_cast<double>((2 * 1023 + 50 - biased) << 52) : 0;
  }

  // In two's complement. It is unsigned so that the counts of NaNs may wrap.
  [[nodiscard]] REPROSUM_FUNCTION u64 count(double term) const {
    return bit_cast<u64>(multiply_add(term, per_unit_, shifter)) - bit_cast<u64>(shifter);
  }

  // Both halves convert exactly, so the total is rounded once.
  [[nodiscard]] REPROSUM_FUNCTION double value(i128 total) const {
    const auto high = static_cast<double>(static_cast<i64>(total >> 50));
    const auto low = static_cast<double>(static_cast<i64>(total) & ((i64{1} << 50) - 1));
    return multiply_add(high, 0x1p50, low) * unit_;
  }

 private:
  double unit_ = 0;
  double per_unit_ = 0;
};

}  // namespace reprosum::layers
