// Between double and the narrower types, by the hardware. The floating-point mode is the default.
#pragma once

#include "scalar_lanes.hpp"

namespace reprosum::detail {

// A half or a bfloat16 as a float.
template <class T>
REPROSUM_FUNCTION u32 to_float_bits(std::uint16_t bits) {
  if constexpr (type_of<T> == number_type::bf16) {
    return u32{bits} << 16;
  } else {
#ifdef __CUDA_ARCH__
    float wide;
    asm("cvt.f32.f16 %0, %1;" : "=f"(wide) : "h"(bits));
    return bit_cast<u32>(wide);
#else
    constexpr u32 bias_change = (127 - 15) << 23;
    const i32 magnitude = bits & 0x7FFF;
    const auto subnormal = bit_cast<u32>(static_cast<float>(magnitude) * 0x1p-24F);
    const u32 normal =
        (static_cast<u32>(magnitude) << 13) + bias_change + (magnitude >= 0x7C00 ? bias_change : 0);
    // A mask, since compilers do not vectorise a branch round arithmetic.
    const u32 is_normal = magnitude >= 0x400 ? ~0U : 0;
    return (normal & is_normal) | (subnormal & ~is_normal) | (u32{bits} & 0x8000) << 16;
#endif
  }
}

// Any T as a double.
template <class T>
REPROSUM_FUNCTION u64 widen(bits_t<T> bits) {
  if constexpr (type_of<T> == number_type::f64) {
    return bits;
  } else if constexpr (type_of<T> == number_type::f32) {
    return bit_cast<u64>(convert<double>(bit_cast<float>(bits)));
  } else {
    return widen<float>(to_float_bits<T>(bits));
  }
}

// A T as a float or a double that can hold it.
template <class T, class Wide>
REPROSUM_FUNCTION Wide as_real(bits_t<T> bits) {
  if constexpr (sizeof(Wide) == sizeof(T)) {
    return bit_cast<Wide>(bits);
  } else if constexpr (sizeof(Wide) == sizeof(float)) {
    return bit_cast<float>(to_float_bits<T>(bits));
  } else {
    return bit_cast<double>(widen<T>(bits));
  }
}

template <class T, class Wide>
REPROSUM_FUNCTION Wide load_widened(const void* array, i64 at) {
  return as_real<T, Wide>(load_element<bits_t<T>>(array, at));
}

// Calls use(stands_for<T>{}) for the T that `type` names, which Wide must be able to hold.
REPROSUM_TAKES_HOST_LAMBDAS
template <class Wide, class Use>
REPROSUM_FUNCTION void with_type_within(number_type type, Use use) {
  with_type(type, [&](auto it) REPROSUM_LAMBDA {
    if constexpr (sizeof(typename decltype(it)::type) <= sizeof(Wide)) use(it);
  });
}

template <class Wide>
REPROSUM_FUNCTION Wide load_widened(number_type type, const void* array, i64 at) {
  Wide value = 0;
  with_type_within<Wide>(type, [&](auto it) REPROSUM_LAMBDA {
    value = load_widened<typename decltype(it)::type, Wide>(array, at);
  });
  return value;
}

// A double in a narrower type. A NaN gives any NaN.
REPROSUM_FUNCTION u32 nearest_in(number_type type, double value) {
  if (type == number_type::f32) return bit_cast<u32>(convert<float>(value));
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900
  std::uint16_t bits;
  if (type == number_type::f16) {
    asm("cvt.rn.f16.f64 %0, %1;" : "=h"(bits) : "d"(value));
  } else {
    asm("cvt.rn.bf16.f64 %0, %1;" : "=h"(bits) : "d"(value));
  }
  return bits;
#else
  return static_cast<u32>(recode(format_of<double>(), format_of(type), bit_cast<u64>(value)));
#endif
}

// A double in another type. A NaN must be the canonical one.
REPROSUM_FUNCTION u64 narrow(number_type type, u64 bits) {
  if (type == number_type::f64) return bits;
  const u32 nearest = nearest_in(type, bit_cast<double>(bits));
  const bool is_nan = bits >> 32 == special_bits(format_of<double>(), not_a_number) >> 32;
  return is_nan ? special_bits(format_of(type), not_a_number) : nearest;
}

// Calls use(out), in a way that makes the usual types constants within it.
REPROSUM_TAKES_HOST_LAMBDAS
template <class Use>
REPROSUM_FUNCTION void with_output_type(const output_array& out, Use use) {
  if (out.type == number_type::f64) return use(output_array{out.data, number_type::f64});
  if (out.type == number_type::f32) return use(output_array{out.data, number_type::f32});
  use(out);
}

}  // namespace reprosum::detail
