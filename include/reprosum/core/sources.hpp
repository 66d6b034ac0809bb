// Sources of terms. Every sum over strided arrays reads one, and a new sum-like operation is a new
// source. A source is trivially copyable, and has
//
//   batch                how many elements a work-item should load at once
//   inputs               1 for the array x, 2 for x and y
//   terms_per_element
//   has_stages           whether it serves any statistic, or only their sum
//   load(stage, at, step, count, terms, spill)
//                        sets `terms` to those of `count` elements, and then to zeros. They are bit
//                        patterns of doubles. An exact source may pass a part to spill(dyadic)
#pragma once

#include "exact_window.hpp"
#include "layout.hpp"
#include "statistic.hpp"

namespace reprosum::detail {

// The first `count` of `size` words that lie `step` apart, and then zeros.
template <class Word, int size>
REPROSUM_FUNCTION void load_words(const void* array, i64 at, i64 step, int count,
                                  Word (&words)[size]) {
#ifdef __CUDA_ARCH__
  // Left to itself, nvcc spends a dozen instructions or two registers on each address.
  const auto* next = static_cast<const Word*>(array) + at;
  REPROSUM_UNROLL_BATCH
  for (int k = 0; k < size; ++k, next += step) {
    asm volatile("" : "+l"(next));
    __builtin_assume(__isGlobal(next));
    words[k] = k < count ? *next : Word{0};
  }
#else
  REPROSUM_UNROLL_BATCH
  for (int k = 0; k < size; ++k)
    words[k] = k < count ? load_element<Word>(array, at + k * step) : Word{0};
#endif
}

struct input_array {
  const void* data;
  number_type type;
  bool is_swapped = false;  // the other byte order, which only the CPU reads

  [[nodiscard]] std::size_t element_bytes() const { return size_of(type); }
  [[nodiscard]] std::size_t alignment() const { return size_of(type); }

  // All loads come before the first conversion, so that their latencies overlap.
  template <int size>
  REPROSUM_FUNCTION void load(i64 at, i64 step, int count, u64 (&values)[size]) const {
    with_type(type, [&](auto tag) REPROSUM_LAMBDA {
      using T = typename decltype(tag)::type;
      bits_t<T> raw[size];
      load_words(data, at, step, count, raw);
      if (!is_device_pass && is_swapped) {
        for (auto& word : raw) word = swapped(word);
      }
      REPROSUM_UNROLL_BATCH
      for (int k = 0; k < size; ++k) values[k] = widen<T>(raw[k]);
    });
  }

  template <int size>
  REPROSUM_FUNCTION void gather(const i64 (&places)[size], int count, u64 (&values)[size]) const {
    with_type(type, [&](auto tag) REPROSUM_LAMBDA {
      using T = typename decltype(tag)::type;
      REPROSUM_UNROLL_BATCH
      for (int k = 0; k < size; ++k) {
        values[k] = k < count ? load_element<bits_t<T>>(data, places[k]) : 0;
      }
      REPROSUM_UNROLL_BATCH
      for (int k = 0; k < size; ++k) values[k] = widen<T>(static_cast<bits_t<T>>(values[k]));
    });
  }

  // A part of a complex number.
  [[nodiscard]] REPROSUM_FUNCTION u64 part(i64 at) const {
    const auto word = [&](auto bits) {
      return !is_device_pass && is_swapped ? swapped(bits) : bits;
    };
    return type == number_type::f64 ? word(load_element<u64>(data, at))
                                    : widen<float>(word(load_element<u32>(data, at)));
  }

 private:
  template <class Word>
  REPROSUM_FUNCTION static Word swapped(Word word) {
#ifndef REPROSUM_DEVICE_PASS
    word = static_cast<Word>(__builtin_bswap64(word) >> (64 - 8 * sizeof word));
#endif
    return word;
  }
};

// The elements as they are.
struct plain_terms {
  static constexpr int batch = 16;
  static constexpr int inputs = 1;
  static constexpr int terms_per_element = 1;
  static constexpr bool has_stages = false;

  input_array x;

  template <int size, class Spill>
  REPROSUM_FUNCTION void load(const stage& /*now*/, offsets at, offsets step, int count,
                              u64 (&terms)[size], Spill /*spill*/) const {
    x.load(at.x, step.x, count, terms);
  }
};

// The terms of the statistics. Imaginary parts are at odd places.
template <bool is_complex>
struct array_terms {
  static constexpr int batch = is_complex ? 4 : 16;
  static constexpr int inputs = 1;
  static constexpr int terms_per_element = 1;
  static constexpr bool has_stages = true;

  input_array x;

  template <int size, class Spill>
  REPROSUM_FUNCTION void load(const stage& now, offsets at, offsets step, int count,
                              u64 (&terms)[size], Spill /*spill*/) const {
    x.load(at.x, step.x, count, terms);
    if (now.rule == term_rule::plain) return;
    if (now.rule == term_rule::square) {
      apply<term_rule::square>(now, at.x, step.x, size, terms);
    } else if (now.rule == term_rule::magnitude) {
      apply<term_rule::magnitude>(now, at.x, step.x, size, terms);
    } else if (now.rule == term_rule::skip_nan) {
      apply<term_rule::skip_nan>(now, at.x, step.x, is_complex ? count : size, terms);
    } else if (now.rule == term_rule::deviation) {
      apply<term_rule::deviation>(now, at.x, step.x, count, terms);
    } else {
      apply<term_rule::scaled>(now, at.x, step.x, size, terms);
    }
  }

 private:
  template <term_rule rule, int size>
  REPROSUM_FUNCTION void apply(const stage& now, i64 at, i64 step, int count,
                               u64 (&terms)[size]) const {
    REPROSUM_UNROLL_BATCH
    for (int k = 0; k < size; ++k) {
      const i64 place = at + k * step;
      terms[k] = k < count ? now.term<rule>(terms[k], is_complex && (place & 1) != 0) : 0;
      if constexpr (is_complex && rule == term_rule::skip_nan) {
        if (k < count && special_of(format_of<double>(), x.part(place ^ 1)) == not_a_number) {
          terms[k] = 0;
        }
      }
    }
  }
};

// The terms of a dot product. For complex numbers, odd places are imaginary parts.
template <class Method, bool is_complex>
struct product_terms {
  static constexpr bool is_split = std::is_same_v<Method, exact_products>;
  static constexpr int batch = is_complex || is_split ? 4 : 8;
  static constexpr int inputs = 2;
  static constexpr int terms_per_element = is_split ? 2 : 1;
  static constexpr bool has_stages = false;

  input_array x;
  input_array y;
  bool conjugate;

  template <int all, class Spill>
  REPROSUM_FUNCTION void load(const stage& /*now*/, offsets at, offsets step, int count,
                              u64 (&terms)[all], Spill spill) const {
    constexpr int size = all / terms_per_element;
    u64 xs[size];
    u64 ys[size];
    if constexpr (is_complex) {
      REPROSUM_UNROLL_BATCH
      for (int k = 0; k < size; ++k) {
        const offsets place = at.plus(step, k);
        const bool negate = (place.x & 1) != 0 && ((place.out & 1) != 0) == conjugate;
        xs[k] = k < count ? x.part(place.x) ^ (negate ? sign_bit(format_of<double>()) : 0) : 0;
        ys[k] = k < count ? y.part(place.y ^ (place.out & 1)) : 0;
      }
    } else if (!is_device_pass && x.type != y.type) {
      x.load(at.x, step.x, count, xs);
      y.load(at.y, step.y, count, ys);
    } else {
      // One test of the type, so that the loads of both arrays overlap.
      with_type(x.type, [&](auto tag) REPROSUM_LAMBDA {
        constexpr number_type type = type_of<typename decltype(tag)::type>;
        input_array{x.data, type, x.is_swapped}.load(at.x, step.x, count, xs);
        input_array{y.data, type, y.is_swapped}.load(at.y, step.y, count, ys);
      });
    }
    REPROSUM_UNROLL_BATCH
    for (int k = 0; k < size; ++k)
      multiply_into(xs[k], ys[k], terms + k * terms_per_element, spill);
  }

 private:
  template <class Spill>
  REPROSUM_FUNCTION static void multiply_into(u64 x_bits, u64 y_bits, u64* terms, Spill spill) {
    const auto a = bit_cast<double>(x_bits);
    const auto b = bit_cast<double>(y_bits);
    const double product = multiply(a, b);
    terms[0] = bit_cast<u64>(product);
    if constexpr (is_split) {
      // Between these limits, what the rounding lost is a double too.
      const u32 key = key_of<double>(terms[0]);
      const bool splits = key >= u32{1023 - 960} << 20 && is_finite_key<double>(key);
      terms[1] = splits ? bit_cast<u64>(multiply_add(a, b, -product)) : 0;
      if (!splits && x_bits << 1 != 0 && y_bits << 1 != 0 &&
          is_finite_key<double>(max(key_of<double>(x_bits), key_of<double>(y_bits)))) {
        terms[0] = 0;
        for_each_partial_product(x_bits, y_bits, spill);
      }
    } else if constexpr (has_float_bins<Method>) {
      terms[0] = bit_cast<u64>(convert<double>(convert<float>(product)));
    }
  }
};

template <class T>
struct element_array {
  const void* data;

  static constexpr std::size_t element_bytes() { return sizeof(T); }
  static constexpr std::size_t alignment() { return alignof(T); }
};

// What a user's function makes of the elements of one array, or of two if Y is not void.
template <class Method, class Function, class X, class Y>
struct function_terms {
  static constexpr int batch = 8;
  static constexpr int inputs = std::is_void_v<Y> ? 1 : 2;
  static constexpr int terms_per_element = 1;
  static constexpr bool has_stages = false;

  element_array<X> x;
  element_array<std::conditional_t<std::is_void_v<Y>, char, Y>> y;
  Function function;

  // A function may be for the host or for the device alone, and nvcc checks each call as if it ran
  // on both. So this text exists twice.
#define REPROSUM_LOAD_BY_FUNCTION                                                                \
  REPROSUM_UNROLL_BATCH                                                                          \
  for (int k = 0; k < size; ++k) {                                                               \
    terms[k] = 0;                                                                                \
    if (k >= count) continue;                                                                    \
    const offsets place = at.plus(step, k);                                                      \
    if constexpr (std::is_void_v<Y>) {                                                           \
      terms[k] = as_term(function(load_element<X>(x.data, place.x)));                            \
    } else {                                                                                     \
      terms[k] =                                                                                 \
          as_term(function(load_element<X>(x.data, place.x), load_element<Y>(y.data, place.y))); \
    }                                                                                            \
  }

  template <int size, class Spill>
  REPROSUM_FUNCTION void load(const stage& /*now*/, offsets at, offsets step, int count,
                              u64 (&terms)[size], Spill /*spill*/) const {
    REPROSUM_LOAD_BY_FUNCTION
  }

  template <int size>
  void load_on_host(offsets at, offsets step, int count, u64 (&terms)[size]) const {
    REPROSUM_LOAD_BY_FUNCTION
  }
#undef REPROSUM_LOAD_BY_FUNCTION

 private:
  template <class T>
  static constexpr bool term_is_legal = check_term_type<Method, T>();

  template <class T>
  REPROSUM_FUNCTION static u64 as_term(T value) {
    static_assert(term_is_legal<T>);
    return widen<T>(bit_cast<bits_t<T>>(value));
  }
};

// For sources that are known not to spill.
struct no_spill {
  REPROSUM_FUNCTION void operator()(dyadic /*part*/) const {}
};

// Keys or offsets, of 32 or 64 bits. A negative one reads as too large.
struct index_array {
  const void* data;
  bool is_wide;
  bool is_signed;
  i64 step = 1;

  // Indices that lie `apart` from each other, and after `count` of them zeros.
  template <int size>
  REPROSUM_FUNCTION void load(u64 first, int apart, int count, u64 (&indices)[size]) const {
    const i64 at = static_cast<i64>(first) * step;
    if (is_wide) return load_words(data, at, apart * step, count, indices);
    u32 narrow[size];
    load_words(data, at, apart * step, count, narrow);
    REPROSUM_UNROLL_BATCH
    for (int k = 0; k < size; ++k) indices[k] = widened(narrow[k]);
  }

  REPROSUM_FUNCTION u64 operator[](u64 i) const {
    const i64 at = static_cast<i64>(i) * step;
    return is_wide ? load_element<u64>(data, at) : widened(load_element<u32>(data, at));
  }

 private:
  [[nodiscard]] REPROSUM_FUNCTION u64 widened(u32 index) const {
    return is_signed ? static_cast<u64>(i64{static_cast<i32>(index)}) : index;
  }
};

}  // namespace reprosum::detail
