// The hot path's steps on single numbers.
#pragma once

#ifdef __clang__
#include <cmath>
#endif

#include "grid.hpp"

namespace reprosum::detail {

template <class Real>
REPROSUM_FUNCTION Real add(Real a, Real b) {
  REPROSUM_STRICT_ARITHMETIC
  a += b;
  REPROSUM_KEEP_ROUNDED(a);
  return a;
}

template <class Real>
REPROSUM_FUNCTION Real subtract(Real a, Real b) {
  REPROSUM_STRICT_ARITHMETIC
  a -= b;
  REPROSUM_KEEP_ROUNDED(a);
  return a;
}

// For a product that the CPU stores as a term before it adds it. Such loops can be vectorised.
REPROSUM_FUNCTION double multiply_for_storing(double a, double b) {
  REPROSUM_STRICT_ARITHMETIC
  return a * b;
}

// -ffp-contract=fast cannot fuse this one with an addition.
template <class Real>
REPROSUM_FUNCTION Real multiply(Real a, Real b) {
  REPROSUM_STRICT_ARITHMETIC
  a *= b;
  REPROSUM_KEEP_ROUNDED(a);
  return a;
}

template <class To, class From>
REPROSUM_FUNCTION To convert(From value) {
  REPROSUM_STRICT_ARITHMETIC
  return static_cast<To>(value);
}

// a * b + c in one rounding.
#if defined(__clang__) && defined(__x86_64__) && !defined(__FMA__) && !defined(REPROSUM_DEVICE_PASS)
// With fast math and no such instruction, Clang's relatives would round twice. They cannot see
// through these pointers.
inline double (*const volatile library_fma)(double, double, double) = ::fma;
inline float (*const volatile library_fmaf)(float, float, float) = ::fmaf;

REPROSUM_FUNCTION double multiply_add(double a, double b, double c) { return library_fma(a, b, c); }
REPROSUM_FUNCTION float multiply_add(float a, float b, float c) { return library_fmaf(a, b, c); }
#else
REPROSUM_FUNCTION double multiply_add(double a, double b, double c) {
  REPROSUM_STRICT_ARITHMETIC
  return __builtin_fma(a, b, c);
}

REPROSUM_FUNCTION float multiply_add(float a, float b, float c) {
  REPROSUM_STRICT_ARITHMETIC
#ifdef __CUDA_ARCH__
  asm("fma.rn.f32 %0, %1, %2, %0;" : "+f"(c) : "f"(a), "f"(b));
  return c;
#else
  return __builtin_fmaf(a, b, c);
#endif
}
#endif

#ifdef __CUDA_ARCH__
// nvcc's --ftz and --use_fast_math flush float subnormals in the instructions that it picks itself.
// Naming the instructions keeps them IEEE under every flag. Doubles are never flushed.
template <>
REPROSUM_FUNCTION float add(float a, float b) {
  asm("add.rn.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
  return a;
}

template <>
REPROSUM_FUNCTION float subtract(float a, float b) {
  asm("sub.rn.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
  return a;
}

template <>
REPROSUM_FUNCTION float multiply(float a, float b) {
  asm("mul.rn.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
  return a;
}

// Nor may a term that is a product be fused with the addition that follows.
template <>
REPROSUM_FUNCTION double add(double a, double b) {
  return __dadd_rn(a, b);
}

template <>
REPROSUM_FUNCTION double subtract(double a, double b) {
  return __dsub_rn(a, b);
}

template <>
REPROSUM_FUNCTION double convert(float value) {
  double wide;
  asm("cvt.f64.f32 %0, %1;" : "=d"(wide) : "f"(value));
  return wide;
}

template <>
REPROSUM_FUNCTION float convert(double value) {
  float narrow;
  asm("cvt.rn.f32.f64 %0, %1;" : "=f"(narrow) : "d"(value));
  return narrow;
}
#endif

template <class Real>
REPROSUM_FUNCTION Real with_last_bit(Real value) {
  return bit_cast<Real>(bit_cast<bits_t<Real>>(value) | 1U);
}

inline constexpr double just_over_one = 0x1.0000000000001p0;

// bin + term * just_over_one in one rounding, or the same by other means where that would be slow.
template <class Real>
REPROSUM_FUNCTION Real add_grown(Real bin, Real term) {
  REPROSUM_STRICT_ARITHMETIC
#ifdef REPROSUM_DEVICE_PASS
  if constexpr (sizeof(Real) == sizeof(double)) return multiply_add(term, just_over_one, bin);
#endif
  return add(bin, with_last_bit(term));
}

REPROSUM_FUNCTION double without_low_bits(double value, int count) {
  return bit_cast<double>(bit_cast<u64>(value) & ~u64{0} << count);
}

#define REPROSUM_LANE_STEP \
  template <class lane>    \
  REPROSUM_FUNCTION
#include "lane_steps.inc"
#undef REPROSUM_LANE_STEP

template <class Real>
REPROSUM_FUNCTION Real power_of_two(int exponent) {
  return bit_cast<Real>(static_cast<bits_t<Real>>(power_of_two_bits(format_of<Real>(), exponent)));
}

template <class Lane>
REPROSUM_FUNCTION bits_t<Lane> empty_bin(int unit) {
  return static_cast<bits_t<Lane>>(empty_bin_bits(format_of<Lane>(), unit));
}

}  // namespace reprosum::detail
