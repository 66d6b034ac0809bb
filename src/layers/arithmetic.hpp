// The steps that the layers are made of. Each is one IEEE operation or a few on integers.
//
// The layers write plain operators, and choose between values that are both computed, so that the
// CPU's loops vectorise. src/CMakeLists.txt gives their files the options that keep a compiler from
// fusing or flushing, and the CPU runs them in the default floating-point mode.
#pragma once

#include <reprosum/core/compiler.hpp>

namespace reprosum::layers {

using detail::bit_cast;
using detail::divide_up;
using detail::i32;
using detail::i64;
using detail::max;
using detail::min;
using detail::u32;
using detail::u64;

__extension__ using i128 = __int128;
__extension__ using u128 = unsigned __int128;

inline constexpr float infinity = __builtin_inff();
inline constexpr u32 nan_bits = 0x7FC00000;
// Adding it to a smaller number rounds that to an integer, which the sum's last bits then hold.
inline constexpr double shifter = 0x1.8p52;

REPROSUM_FUNCTION float not_a_number() { return bit_cast<float>(nan_bits); }
REPROSUM_FUNCTION double wide(float x) { return x; }
REPROSUM_FUNCTION float narrow(double x) { return static_cast<float>(x); }

// The library's own must withstand a user's options, and so keeps Clang from vectorising.
REPROSUM_FUNCTION float multiply_add(float a, float b, float c) { return __builtin_fmaf(a, b, c); }
REPROSUM_FUNCTION double multiply_add(double a, double b, double c) {
  return __builtin_fma(a, b, c);
}

REPROSUM_FUNCTION float magnitude(float x) { return __builtin_fabsf(x); }
REPROSUM_FUNCTION double magnitude(double x) { return __builtin_fabs(x); }
REPROSUM_FUNCTION float square_root(float x) { return __builtin_sqrtf(x); }
REPROSUM_FUNCTION double square_root(double x) { return __builtin_sqrt(x); }
REPROSUM_FUNCTION float nearest_integer(float x) { return __builtin_rintf(x); }
REPROSUM_FUNCTION double nearest_integer(double x) { return __builtin_rint(x); }

// NOLINTNEXTLINE(misc-redundant-expression)
REPROSUM_FUNCTION bool is_nan(float x) { return x != x; }
// Processors differ in the sign and the payload of the NaNs that they make.
REPROSUM_FUNCTION float canonical(float x) { return is_nan(x) ? not_a_number() : x; }

// x, negated if the sign bit of `sign` is set.
REPROSUM_FUNCTION float times_sign(float x, float sign) {
  return bit_cast<float>(bit_cast<u32>(x) ^ (bit_cast<u32>(sign) & 0x80000000U));
}

// These two keep a NaN in x.
template <class Real>
REPROSUM_FUNCTION Real at_least(Real x, Real low) {
  return x < low ? low : x;
}

template <class Real>
REPROSUM_FUNCTION Real clamped(Real x, Real low, Real high) {
  return at_least(x > high ? high : x, low);
}

// The constant term comes first.
template <class Real, class... Higher>
REPROSUM_FUNCTION Real horner([[maybe_unused]] Real x, Real lowest, Higher... higher) {
  if constexpr (sizeof...(higher) == 0) {
    return lowest;
  } else {
    return multiply_add(horner(x, higher...), x, lowest);
  }
}

}  // namespace reprosum::layers
