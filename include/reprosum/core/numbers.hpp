// The types that terms and results may have.
#pragma once

#include <cstdint>
#include <type_traits>

#include "compiler.hpp"

namespace reprosum {
namespace detail {

#include "ieee.inc"

// A number's type as a value, so that one kernel can serve them all.
enum class number_type : u32 { f64, f32, f16, bf16 };

REPROSUM_FUNCTION constexpr ieee_format format_of(number_type type) {
  if (type == number_type::f64) return {53, 1024};
  if (type == number_type::f16) return {11, 16};
  return {type == number_type::f32 ? 24 : 8, 128};
}

REPROSUM_FUNCTION constexpr std::size_t size_of(number_type type) {
  return type == number_type::f64 ? 8 : type == number_type::f32 ? 4 : 2;
}

// Any bit pattern of one format in another, rounded once.
REPROSUM_FUNCTION u64 recode(ieee_format from, ieee_format to, u64 bits) {
  if (const u32 special = special_of(from, bits)) return special_bits(to, special);
  return encode(to, decode(from, bits)) | ((bits & sign_bit(from)) != 0 ? sign_bit(to) : 0);
}

// What users' types are made of. Apart, so that their calls do not find our functions by argument.
namespace exposed {

template <number_type type>
struct short_float {
  std::uint16_t bits;

  short_float() = default;

  REPROSUM_HOST_DEVICE explicit short_float(double value)
      : bits(static_cast<std::uint16_t>(
            recode(format_of(number_type::f64), format_of(type), bit_cast<u64>(value)))) {}

  REPROSUM_HOST_DEVICE explicit operator float() const {
    return bit_cast<float>(
        static_cast<u32>(recode(format_of(type), format_of(number_type::f32), bits)));
  }
};

}  // namespace exposed

using exposed::short_float;

}  // namespace detail

/// IEEE half precision, and bfloat16. They are for storage: each has its `bits`, a constructor that
/// rounds a double, and a conversion to float.
using float16 = detail::short_float<detail::number_type::f16>;
using bfloat16 = detail::short_float<detail::number_type::bf16>;

namespace detail {

// The library's own type with the same bits, or void. Back ends add their vendors' types.
template <class T>
struct real_of {
  using type = void;
};

template <class T>
struct stands_for {
  using type = T;
};

template <>
struct real_of<double> : stands_for<double> {};
template <>
struct real_of<float> : stands_for<float> {};
template <number_type type>
struct real_of<short_float<type>> : stands_for<short_float<type>> {};

template <class T>
using real_t = typename real_of<T>::type;

template <class T>
inline constexpr bool is_real = !std::is_void_v<real_t<T>>;

template <class T>
inline constexpr number_type type_of = std::is_same_v<real_t<T>, float>      ? number_type::f32
                                       : std::is_same_v<real_t<T>, float16>  ? number_type::f16
                                       : std::is_same_v<real_t<T>, bfloat16> ? number_type::bf16
                                                                             : number_type::f64;

// Of either kind.
template <class T>
inline constexpr bool is_half = type_of<T> == number_type::f16 || type_of<T> == number_type::bf16;

template <class T>
REPROSUM_FUNCTION constexpr ieee_format format_of() {
  return format_of(type_of<T>);
}

// Terms travel as bit patterns until they are known to be finite.
template <class T>
using bits_t =
    std::conditional_t<sizeof(T) == 8, u64, std::conditional_t<sizeof(T) == 4, u32, std::uint16_t>>;

// Arrays of floats may have any alignment; arrays of bit patterns have their own.
template <class Stored>
REPROSUM_FUNCTION bits_t<Stored> load_bits(const Stored* from) {
  if constexpr (std::is_integral_v<Stored>) {
    return *from;
  } else {
    bits_t<Stored> bits;
    __builtin_memcpy(&bits, reinterpret_cast<const char*>(from), sizeof bits);
    return bits;
  }
}

template <class Stored>
REPROSUM_FUNCTION void store_bits(Stored* to, bits_t<Stored> bits) {
  if constexpr (std::is_integral_v<Stored>) {
    *to = bits;
  } else {
    __builtin_memcpy(reinterpret_cast<char*>(to), &bits, sizeof bits);
  }
}

// Element `at` of an array, which on a device is aligned and on the host need not be.
template <class T>
REPROSUM_FUNCTION T load_element(const void* array, i64 at) {
#ifdef REPROSUM_DEVICE_PASS
  return static_cast<const T*>(array)[at];
#else
  // In a union, so that T needs no default constructor.
  union {
    char nothing;
    T value;
  } loaded{};
  __builtin_memcpy(static_cast<void*>(&loaded.value),
                   static_cast<const char*>(array) + at * i64{sizeof(T)}, sizeof(T));
  return loaded.value;
#endif
}

template <class T>
REPROSUM_FUNCTION void store_element(void* array, i64 at, T value) {
#ifdef REPROSUM_DEVICE_PASS
  static_cast<T*>(array)[at] = value;
#else
  __builtin_memcpy(static_cast<char*>(array) + at * i64{sizeof(T)}, &value, sizeof value);
#endif
}

// Calls use(stands_for<T>{}) for the T that `type` names.
REPROSUM_TAKES_HOST_LAMBDAS
template <class Use>
REPROSUM_FUNCTION void with_type(number_type type, Use use) {
  if (type == number_type::f64) {
    use(stands_for<double>{});
  } else if (type == number_type::f32) {
    use(stands_for<float>{});
  } else if (type == number_type::f16) {
    use(stands_for<float16>{});
  } else {
    use(stands_for<bfloat16>{});
  }
}

// Where results go.
struct output_array {
  void* data;
  number_type type;

  REPROSUM_FUNCTION void store(i64 at, u64 bits) const {
    if (type == number_type::f64) return store_element(data, at, bits);
    if (type == number_type::f32) return store_element(data, at, static_cast<u32>(bits));
    store_element(data, at, static_cast<std::uint16_t>(bits));
  }
};

}  // namespace detail
}  // namespace reprosum
