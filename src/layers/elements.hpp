// Between floats and the types that arrays hold.
#pragma once

#include <reprosum.h>
#include <reprosum/core/conversions.hpp>

#include "arithmetic.hpp"

namespace reprosum::layers {

// Each has the type that is `stored`, and converts it to and from a float. A NaN is stored as the
// canonical one.
template <class T>
struct plain_element {
  using stored = T;
  REPROSUM_FUNCTION static float widen(T x) { return static_cast<float>(x); }
  REPROSUM_FUNCTION static T round(float x) { return static_cast<T>(canonical(x)); }
};

struct bfloat16_element {
  using stored = std::uint16_t;
  REPROSUM_FUNCTION static float widen(stored x) {
    return bit_cast<float>(detail::to_float_bits<bfloat16>(x));
  }
  REPROSUM_FUNCTION static stored round(float x) {
    const auto bits = bit_cast<u32>(canonical(x));
    return static_cast<stored>((bits + 0x7FFF + (bits >> 16 & 1)) >> 16);
  }
};

struct float16_element {
  using stored = std::uint16_t;
  REPROSUM_FUNCTION static float widen(stored x) {
    return bit_cast<float>(detail::to_float_bits<float16>(x));
  }
  REPROSUM_FUNCTION static stored round(float x) {
#ifdef __CUDA_ARCH__
    stored nearest;
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(nearest) : "f"(x));
#else
    // The last place of 0.5 is that of a subnormal half.
    const u32 subnormal = bit_cast<u32>(magnitude(x) + 0.5F) - bit_cast<u32>(0.5F);
    const auto bits = bit_cast<u32>(magnitude(x));
    const u32 normal = (bits - ((127 - 15) << 23) + 0xFFF + (bits >> 13 & 1)) >> 13;
    const u32 nearest = (magnitude(x) < 0x1p-14F ? subnormal : min(normal, 0x7C00U)) |
                        (bit_cast<u32>(x) >> 16 & 0x8000);
#endif
    return static_cast<stored>(is_nan(x) ? 0x7E00 : nearest);
  }
};

// Calls use(element) for float32, bfloat16 or float16.
template <class Use>
REPROSUM_FUNCTION void with_float_element(reprosum_type type, Use use) {
  if (type == REPROSUM_FLOAT32) return use(plain_element<float>{});
  if (type == REPROSUM_BFLOAT16) return use(bfloat16_element{});
  use(float16_element{});
}

REPROSUM_FUNCTION bool is_float(reprosum_type type) {
  return type == REPROSUM_FLOAT32 || type == REPROSUM_BFLOAT16 || type == REPROSUM_FLOAT16;
}

// The same for any real type. Unsigned integers of more than a byte can only be written.
template <class Use>
REPROSUM_FUNCTION void with_element(reprosum_type type, Use use) {
  if (is_float(type)) return with_float_element(type, use);
  if (type == REPROSUM_BOOL || type == REPROSUM_UINT8) return use(plain_element<std::uint8_t>{});
  if (type == REPROSUM_INT64 || type == REPROSUM_UINT64) return use(plain_element<i64>{});
  if (type == REPROSUM_INT32 || type == REPROSUM_UINT32) return use(plain_element<i32>{});
  if (type == REPROSUM_FLOAT64) return use(plain_element<double>{});
  if (type == REPROSUM_INT8) return use(plain_element<std::int8_t>{});
  use(plain_element<std::int16_t>{});
}

REPROSUM_FUNCTION float load_number(reprosum_type type, const void* data, i64 at) {
  float value = 0;
  with_element(type, [&](auto element) REPROSUM_LAMBDA {
    value = element.widen(static_cast<const typename decltype(element)::stored*>(data)[at]);
  });
  return value;
}

// The value is a float or an integer. An integer type must be able to hold it.
template <class Number>
REPROSUM_FUNCTION void store_number(reprosum_type type, void* data, i64 at, Number value) {
  with_element(type, [&](auto element) REPROSUM_LAMBDA {
    using stored = typename decltype(element)::stored;
    if constexpr (std::is_integral_v<Number> && !std::is_same_v<stored, std::uint16_t>) {
      static_cast<stored*>(data)[at] = static_cast<stored>(value);
    } else {
      static_cast<stored*>(data)[at] = element.round(static_cast<float>(value));
    }
  });
}

// The nearest number of one of the three float types.
REPROSUM_FUNCTION float rounded_to(reprosum_type type, float x) {
  const float as_bfloat16 = bfloat16_element::widen(bfloat16_element::round(x));
  const float as_float16 = float16_element::widen(float16_element::round(x));
  return type == REPROSUM_FLOAT32 ? x : type == REPROSUM_BFLOAT16 ? as_bfloat16 : as_float16;
}

}  // namespace reprosum::layers
