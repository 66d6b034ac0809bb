// A long signed integer whose digits can be added in any order, as atomic additions are.
#pragma once

#include "numbers.hpp"

namespace reprosum::detail {

inline constexpr int digit_bits = 32;

// Calls add(index, piece) for the three pieces of value * 2^position. Each is under 2^32.
template <class Add>
REPROSUM_FUNCTION void for_each_piece(i64 value, int position, Add add) {
  const auto index = static_cast<int>(static_cast<u32>(position) / digit_bits);
  const u32 shift = static_cast<u32>(position) % digit_bits;
  const u64 magnitude = magnitude_of(value);
  const u64 upper = magnitude >> (digit_bits - shift);
  const u32 pieces[] = {static_cast<u32>(magnitude << shift), static_cast<u32>(upper),
                        static_cast<u32>(upper >> digit_bits)};
  REPROSUM_UNROLL
  for (int i = 0; i < 3; ++i) add(index + i, value < 0 ? -i64{pieces[i]} : i64{pieces[i]});
}

// Digit i weighs 2^(32 i). In the normal form each is from -2^31 to 2^31 - 1. That form is unique,
// and a change of sign does not ripple through it.
template <int count>
struct wide_integer {
  static constexpr int size = count;

  i64 digits[count];

  // Leaves the normal form. There is room for 2^30 of these before normalise() is due.
  REPROSUM_FUNCTION void add_lazily(i64 value, int position) {
    // In two's complement, so that no branch depends on the sign.
    i64* first = digits + static_cast<u32>(position) / digit_bits;
    const u32 shift = static_cast<u32>(position) % digit_bits;
    const i64 upper = value >> (digit_bits - shift);
    first[0] += static_cast<u32>(static_cast<u64>(value) << shift);
    first[1] += static_cast<u32>(upper);
    first[2] += upper >> digit_bits;
  }

  // Keeps the normal form.
  REPROSUM_FUNCTION void add(i64 value, int position) {
    add_lazily(value, position);
    const int first = position / digit_bits;
    i64 carry = 0;
    for (int i = first; i < count && (i < first + 3 || carry != 0); ++i) carry = settle(i, carry);
  }

  REPROSUM_FUNCTION void normalise() {
    i64 carry = 0;
    REPROSUM_UNROLL_BINS
    for (int i = 0; i < count; ++i) carry = settle(i, carry);
  }

  // The rest needs the normal form.

  // The highest digit up to `from` that is not zero, or -1.
  [[nodiscard]] REPROSUM_FUNCTION int leading_digit(int from = count - 1) const {
    // Several at a time, since on a GPU each test waits for its load.
    while (from >= 7 &&
           (digits[from] | digits[from - 1] | digits[from - 2] | digits[from - 3] |
            digits[from - 4] | digits[from - 5] | digits[from - 6] | digits[from - 7]) == 0) {
      from -= 8;
    }
    while (from >= 0 && digits[from] == 0) --from;
    return from;
  }

  // All of its bits, if it is zero.
  [[nodiscard]] REPROSUM_FUNCTION int trailing_zeros() const {
    int i = 0;
    while (i < count && digits[i] == 0) ++i;
    return digit_bits * i +
           (i < count ? bit_length(static_cast<u64>(digits[i] & -digits[i])) - 1 : 0);
  }

  // The magnitude is under 2^length, and over 2^(length - 3).
  [[nodiscard]] REPROSUM_FUNCTION int length(int leading) const {
    return leading < 0 ? 0 : digit_bits * leading + bit_length(magnitude_of(digits[leading]));
  }

  // Calls take(part, position) for parts that add up to a multiple of 2^floor, and returns the sign
  // of what is left, which is smaller than 2^floor.
  template <class Take>
  [[nodiscard]] REPROSUM_FUNCTION int cut(int leading, int floor, Take take) const {
    int i = leading;
    for (; i >= 0 && digit_bits * i >= floor; --i) take(digits[i], digit_bits * i);
    if (const int shift = floor - digit_bits * i; i >= 0 && shift <= digit_bits) {
      take(digits[i] >> shift, floor);
      if ((digits[i] & ((i64{1} << shift) - 1)) != 0) return 1;
      --i;
    }
    i = leading_digit(i);
    return i < 0 ? 0 : digits[i] > 0 ? 1 : -1;
  }

  // 58 bits or more, of which the last is set if any further one is. Rounding that to 53 bits or
  // fewer gives what rounding the integer would.
  [[nodiscard]] REPROSUM_FUNCTION dyadic leading_bits(int leading) const {
    const int floor = length(leading) - 60;
    i64 kept = 0;
    const int rest = cut(leading, floor, [&](i64 part, int position) {
      kept += times_power_of_two(part, position - floor);
    });
    return {2 * kept + rest, floor - 1};
  }

 private:
  REPROSUM_FUNCTION i64 settle(int i, i64 carry) {
    const i64 sum = digits[i] + carry;
    digits[i] = static_cast<i32>(sum);
    return (sum - digits[i]) >> digit_bits;
  }
};

}  // namespace reprosum::detail
