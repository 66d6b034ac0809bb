// Division and square root in integers, so that no mode and no device can change their bits.
#pragma once

#include "exact_state.hpp"

namespace reprosum::detail {

// Long division of a wide integer, from its highest bit down and as far as the caller wants.
template <int count>
class long_division {
 public:
  // The dividend counts units of 2^unit. The divisor is from 1 to 2^63 - 1.
  REPROSUM_FUNCTION long_division(const wide_integer<count>& dividend, int unit, u64 divisor)
      : unit_(unit), divisor_(divisor) {
    const int leading = dividend.leading_digit();
    negative_ = leading >= 0 && dividend.digits[leading] < 0;
    position_ = dividend.length(leading);
    i64 carry = 0;
    REPROSUM_NO_UNROLL
    for (int i = 0; i < count; ++i) {
      carry += negative_ ? -dividend.digits[i] : dividend.digits[i];
      magnitude_[i] = static_cast<u32>(carry);
      carry >>= digit_bits;
    }
    is_zero_ = leading < 0;
  }

  // The first `bits` significant bits of the quotient, cut towards zero.
  REPROSUM_FUNCTION dyadic first(int bits) {
    u64 quotient = 0;
    while (!is_zero_ && bit_length(quotient) < bits) step(quotient, bits - bit_length(quotient));
    return signed_here(quotient);
  }

  // The `bits` places after those taken so far.
  REPROSUM_FUNCTION dyadic next(int bits) {
    u64 quotient = 0;
    while (bits > 0) bits -= step(quotient, bits);
    return signed_here(quotient);
  }

  // The whole quotient, ready to be rounded to 53 bits or fewer.
  REPROSUM_FUNCTION dyadic to_odd() {
    const dyadic cut = first(56);
    bool inexact = remainder_ != 0;
    while (!inexact && position_ > 0) inexact = take(digit_bits) != 0;
    return {2 * cut.mantissa + (inexact ? (negative_ ? -1 : 1) : 0), cut.exponent - 1};
  }

 private:
  [[nodiscard]] REPROSUM_FUNCTION u64 digit(int i) const {
    return i >= 0 && i < count ? magnitude_[i] : 0;
  }

  REPROSUM_FUNCTION u64 take(int bits) {
    position_ -= bits;
    const int i = position_ >> 5;
    return (digit(i + 1) << digit_bits | digit(i)) >> (position_ & 31) & ((u64{1} << bits) - 1);
  }

  REPROSUM_FUNCTION int step(u64& quotient, int most_bits) {
    const int bits = min(min(most_bits, int{digit_bits}), 64 - bit_length(divisor_));
    const u64 dividend = remainder_ << bits | take(bits);
    const u64 fits = dividend / divisor_;
    remainder_ = dividend - fits * divisor_;
    quotient = quotient << bits | fits;
    return bits;
  }

  [[nodiscard]] REPROSUM_FUNCTION dyadic signed_here(u64 quotient) const {
    return {negative_ ? -static_cast<i64>(quotient) : static_cast<i64>(quotient),
            unit_ + position_};
  }

  u32 magnitude_[count];
  int unit_;
  int position_;
  u64 divisor_;
  u64 remainder_ = 0;
  bool negative_;
  bool is_zero_;
};

// Divides all that a finite state holds, with no rounding before.
template <class Method>
REPROSUM_FUNCTION auto divide(const state<Method>& sum, u64 divisor) {
  if constexpr (is_exact<Method>) {
    return long_division<decltype(sum.total)::size>(sum.total, sum.unit, divisor);
  } else {
    constexpr bin_grid grid = grid_of<Method>();
    constexpr int digits = (grid.bin_width * (Method::folds - 1) + grid.low_bits) / digit_bits + 3;
    const int unit = unit_exponent(grid, sum.top - (Method::folds - 1));
    wide_integer<digits> total{};
    REPROSUM_UNROLL_BINS
    for (int j = 0; j < Method::folds; ++j) {
      const int position = unit_exponent(grid, sum.top - j) - unit;
      total.add_lazily(sum.low[j], position);
      total.add_lazily(sum.carry[j], position + grid.low_bits);
    }
    total.normalise();
    return long_division<digits>(total, unit, divisor);
  }
}

// The root of the value rounded to 53 bits, ready to be rounded itself. The value is not negative.
REPROSUM_FUNCTION dyadic square_root(dyadic value) {
  if (value.mantissa == 0) return value;
  value = with_precision(with_precision(value, 53), 61);
  if (value.exponent % 2 != 0) value = round_off(value, -1);
  // The hardware only gives a guess.
  auto root = static_cast<i64>(__builtin_sqrt(static_cast<double>(value.mantissa)));
  while (root * root > value.mantissa) --root;
  while ((root + 1) * (root + 1) <= value.mantissa) ++root;
  // One step of Newton's method gives more bits, and is at most one too large.
  constexpr int more = 25;
  const i64 rest = (value.mantissa - root * root) << more;
  const i64 added = rest / (2 * root);
  const i64 excess = (rest % (2 * root) << more) - added * added;
  root = (root << more) + added;
  return {2 * root + (excess > 0 ? 1 : excess < 0 ? -1 : 0), value.exponent / 2 - more - 1};
}

}  // namespace reprosum::detail
