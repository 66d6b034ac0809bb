// One step of the chained method for halves, in integers. docs/format.md defines it.
//
// It is the arithmetic of Hopper's tensor cores, as modelled by MMA-Sim (arXiv:2511.10909) and
// by Khattak and Mikaitis, "Accurate Models of NVIDIA Tensor Cores" (2025).
#pragma once

#include "partial_products.hpp"

namespace reprosum::detail {

struct half_step {
  static constexpr int length = 16;
  static constexpr int kept_bits = 25;  // below the largest exponent
  static constexpr int lowest_alignment = -133;

  // The factors are halves of that type, held as floats that lie `a_step` and `b_step` apart.
  REPROSUM_COLD_FUNCTION static float of(number_type type, const float* a, int a_step,
                                         const float* b, int b_step, int count, float sum) {
    constexpr ieee_format single = format_of<float>();
    constexpr int fraction_bits = single.precision - 1;
    const auto exponent_of = [=](dyadic value) {
      return max(value.exponent + fraction_bits, 2 - format_of(type).max_exponent);
    };
    const dyadic before = decode(single, bit_cast<u32>(sum));
    u32 special = special_of(single, bit_cast<u32>(sum));
    int top = max(before.mantissa != 0 ? before.exponent + fraction_bits : lowest_alignment,
                  int{lowest_alignment});
    REPROSUM_NO_UNROLL
    for (int k = 0; k < count; ++k) {
      const u32 x = load_bits(a + k * a_step);
      const u32 y = load_bits(b + k * b_step);
      special |= special_of_product(single, x, y);
      if (x << 1 != 0 && y << 1 != 0)
        top = max(top, exponent_of(decode(single, x)) + exponent_of(decode(single, y)));
    }
    if (special != all_finite)
      return bit_cast<float>(static_cast<u32>(special_bits(single, special)));

    const int unit = top - kept_bits;
    i64 total = in_units(before, unit);
    REPROSUM_NO_UNROLL
    for (int k = 0; k < count; ++k) {
      const dyadic x = decode(single, load_bits(a + k * a_step));
      const dyadic y = decode(single, load_bits(b + k * b_step));
      total += in_units({x.mantissa * y.mantissa, x.exponent + y.exponent}, unit);
    }
    const int last_place =
        max(bit_length(magnitude_of(total)) + unit - single.precision, subnormal_exponent(single));
    return bit_cast<float>(
        static_cast<u32>(encode(single, {in_units({total, unit}, last_place), last_place})));
  }

 private:
  // How many times 2^unit goes into the value, cut towards zero.
  REPROSUM_FUNCTION static i64 in_units(dyadic value, int unit) {
    const int shift = max(min(value.exponent - unit, 63), -63);
    const u64 magnitude = magnitude_of(value.mantissa);
    const auto kept = static_cast<i64>(shift < 0 ? magnitude >> -shift : magnitude << shift);
    return value.mantissa < 0 ? -kept : kept;
  }
};

}  // namespace reprosum::detail
