// How far an estimated sum of products may be from the true one. product_steps.inc has the steps
// that make it, and says what u and M are.
#pragma once

#include "estimate_arithmetic.hpp"

namespace reprosum::detail {

struct product_bound {
  // No chain from an offset is longer, and no pair goes longer than 16 of them without being made
  // normal.
  static constexpr int longest_chain = 256;

  double relative;
  double absolute;
  double exact_span;

  // For products that a double holds, as those of floats and halves are, in a plain sum where each
  // goes through up to `additions` roundings. That is off by under 1.001 u M for each of them
  // (Higham, "Accuracy and Stability of Numerical Algorithms", section 4.2), and nothing
  // underflows. Two more let a margin be added to the sum itself.
  REPROSUM_FUNCTION static product_bound of_plain_sum(u64 additions) {
    return {multiply(static_cast<double>(static_cast<i64>(additions + 2)), 0x1.01p-54), 0,
            0x1.Fp52};
  }

  // For a pair. Its low part takes n <= 4096 rests of up to 4.01 u M each before it is made normal
  // again, and rounds by under 2.01 n^2 u^2 M <= 2^-80.9 M on the way. Making it normal and merging
  // it happen at most once in 8 products, and lose under 128 u^2 M of the whole sum. Underflows
  // lose under 2^-1040 a product, also where they have made M too small. The low part stays under
  // 2^-38 M, which gives the span.
  REPROSUM_FUNCTION static product_bound of_pair(u64 depth) {
    const auto products = static_cast<double>(static_cast<i64>(depth));
    return {add(0x1p-81, multiply(products, 0x1p-102)), multiply(products, underflow_bound),
            0x1p90};
  }
};

struct exact_epilogue {
  double alpha;
  double beta;
  bool scales;
  bool reads_c;
  bool has_bias;
};

inline constexpr double no_unit = 0x1.FFFFFFFFFFFFFp1023;

// A power of two that each of some floats or doubles is a multiple of. It takes fewer steps than
// unit_of, and may be smaller.
template <class Real>
struct common_unit {
  using word = bits_t<Real>;

  // The smallest magnitude but zero, doubled and less one.
  word least = ~word{0};
  word all_bits = 0;

  REPROSUM_FUNCTION void add(Real value) {
    least = min(least, static_cast<word>((bit_cast<word>(value) << 1) - 1));
    all_bits |= bit_cast<word>(value);
  }

  [[nodiscard]] REPROSUM_FUNCTION double value() const {
    constexpr ieee_format format = format_of<Real>();
    if (least == ~word{0}) return no_unit;
    const word mantissas = all_bits | word{1} << (format.precision - 1);
    const int exponent = subnormal_exponent(format) + bit_length(mantissas & (0 - mantissas)) +
                         max(static_cast<int>(least >> format.precision), 1) - 2;
    return exponent < -1022 ? 0 : power_of_two<double>(min(exponent, 1023));
  }
};

REPROSUM_FUNCTION double without_lowest_bit(double value) {
  return bit_cast<double>(bit_cast<u64>(value) & (bit_cast<u64>(value) - 1));
}

// 1.5 times the power of two at or below a positive number. An infinity gives a NaN.
REPROSUM_FUNCTION double binade_middle(double value) {
  return bit_cast<double>(bit_cast<u64>(without_low_bits(value, 52)) | u64{1} << 51);
}

#define REPROSUM_LANE_STEP \
  template <class lane>    \
  REPROSUM_FUNCTION
#include "product_steps.inc"
#undef REPROSUM_LANE_STEP

}  // namespace reprosum::detail
