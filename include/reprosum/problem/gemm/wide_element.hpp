// The true value of one element of C in a wide integer, for when no estimate decides it.
#pragma once

#include "../../core/partial_products.hpp"
#include "../../core/product_estimate.hpp"
#include "problem.hpp"

namespace reprosum::detail::matrix {

REPROSUM_FUNCTION exact_epilogue epilogue_of(const gemm_problem& problem) {
  return {problem.alpha, problem.beta, problem.scales(), problem.reads_c(), problem.has_bias()};
}

// What is not finite in an element of C. `product` stands for that of A * B: it has its sign, and
// is zero, infinite or a NaN if that is.
REPROSUM_FUNCTION u32 special_of_element(const gemm_problem& problem, element_index at,
                                         double product) {
  constexpr ieee_format format = format_of<double>();
  const auto special = [&](double x, double y) REPROSUM_LAMBDA {
    return special_of_product(format, bit_cast<u64>(x), bit_cast<u64>(y));
  };
  return (problem.depth != 0 ? special(problem.alpha, product) : u32{all_finite}) |
         special(problem.beta, problem.old_at(at)) | special(1.0, problem.bias_at(at));
}

// It starts as zero bytes.
struct wide_element {
  // Scaling by alpha raises the unit by up to 2^971, and beta * c must still be a multiple of it.
  static constexpr int unit = -2148 - 1024;
  // The digits have room for this many products before normalise() is due.
  static constexpr u64 most_lazy_products = u64{1} << 28;

  // From the unit that the smallest alpha leaves, up to the largest beta * c.
  wide_integer<200> total;
  u32 special;

  // Calls take(value, position) for what products `first`, `first + stride` and so on before `end`
  // add to the total. Returns what is not finite among them. T is the factors' type or, more
  // slowly, double for any.
  REPROSUM_TAKES_HOST_LAMBDAS
  template <class T, class Take>
  REPROSUM_FUNCTION static u32 for_each_part(const gemm_problem& problem, element_index at,
                                             u64 first, u64 end, u64 stride, Take take) {
    constexpr ieee_format format = format_of<T>();
    const factor a = problem.a;
    const factor b = problem.b;
    const auto load = [&](const void* data, i64 place) REPROSUM_LAMBDA -> u64 {
      if constexpr (type_of<T> == number_type::f64) {
        return bit_cast<u64>(load_widened<double>(problem.factor_type, data, place));
      } else {
        return load_element<bits_t<T>>(data, place);
      }
    };
    u32 special = all_finite;
    for (u64 k = first; k < end && special != not_a_number; k += stride) {
      const u64 x = load(a.data, a.at(at.batch, at.row, k));
      const u64 y = load(b.data, b.at(at.batch, at.column, k));
      special |= special_of_product(format, x, y);
      if (special != all_finite) continue;
      if constexpr (type_of<T> == number_type::f64) {
        dyadic parts[3];
        int count = 0;
        for_each_partial_product(x, y, [&](dyadic part) REPROSUM_LAMBDA { parts[count++] = part; });
        REPROSUM_UNROLL
        for (const dyadic& part : parts) take(part.mantissa, part.exponent - unit);
      } else {
        const dyadic one = decode(format, x);
        const dyadic other = decode(format, y);
        take(one.mantissa * other.mantissa, one.exponent + other.exponent - unit);
      }
    }
    return special;
  }

  // The element's bits, once all products are in and the total is normal. This uses the total up.
  REPROSUM_COLD_FUNCTION u64 finish(const gemm_problem& problem, element_index at) {
    constexpr ieee_format format = format_of<double>();
    const int leading = total.leading_digit();
    const double product = special != all_finite ? bit_cast<double>(special_bits(format, special))
                           : leading < 0         ? 0.0
                                                 : static_cast<double>(total.digits[leading]);
    if (const u32 all = special_of_element(problem, at, product))
      return special_bits(format_of(problem.c.type), all);

    int own_unit = unit;
    if (problem.scales()) {
      const dyadic alpha = decode(format, bit_cast<u64>(problem.alpha));
      multiply_by(alpha.mantissa, leading);
      own_unit += alpha.exponent;
    }
    const auto take = [&](dyadic part) REPROSUM_LAMBDA {
      total.add_lazily(part.mantissa, part.exponent - own_unit);
    };
    for_each_partial_product(bit_cast<u64>(problem.beta), bit_cast<u64>(problem.old_at(at)), take);
    take(decode(format, bit_cast<u64>(problem.bias_at(at))));
    total.normalise();
    const dyadic value = total.leading_bits(total.leading_digit());
    // Any larger exponent overflows just the same, and would be too much for encode().
    return encode(format_of(problem.c.type),
                  {value.mantissa, min(value.exponent + own_unit, format.max_exponent)});
  }

 private:
  // From the top down, so that each digit adds only to those that are done.
  REPROSUM_FUNCTION void multiply_by(i64 mantissa, int leading) {
    constexpr int half = 27;
    REPROSUM_NO_UNROLL
    for (int end = leading + 1, lowest = total.lowest_digit(); end > lowest; --end) {
      const i64 digit = total.digits[end - 1];
      total.digits[end - 1] = 0;
      total.add_lazily(digit * (mantissa & ((i64{1} << half) - 1)), digit_bits * (end - 1));
      total.add_lazily(digit * (mantissa >> half), digit_bits * (end - 1) + half);
    }
  }
};

}  // namespace reprosum::detail::matrix
