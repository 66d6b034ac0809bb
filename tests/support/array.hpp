// Arrays and methods whose types are chosen at run time, so that one suite serves them all.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <ostream>
#include <vector>

#include <reprosum/core/method.hpp>

namespace tests {

using u64 = std::uint64_t;
using byte_string = std::vector<unsigned char>;

template <class T>
u64 bits_of(T value) {
  std::conditional_t<sizeof(T) == 8, u64,
                     std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint16_t>>
      bits = 0;
  std::memcpy(&bits, &value, sizeof value);
  return bits;
}

// An IEEE type, with the grid of bins of that type.
struct format {
  int bytes;
  int precision;
  int max_exponent;
  int bin_width;
  int last_bin;

  [[nodiscard]] u64 sign() const { return u64{1} << (8 * bytes - 1); }
  [[nodiscard]] int max_field() const { return 2 * max_exponent - 2; }
  [[nodiscard]] u64 infinity() const { return u64(max_field() + 1) << (precision - 1); }
  [[nodiscard]] u64 nan() const { return infinity() | u64{1} << (precision - 2); }
  [[nodiscard]] u64 encode(double value) const {
    if (bytes != 2) return bytes == 8 ? bits_of(value) : bits_of(static_cast<float>(value));
    if (std::isnan(value)) return nan();
    const double size = std::fmin(std::abs(value), std::ldexp(1, max_exponent));
    const int binade = size == 0 ? 0 : std::max(std::ilogb(size) + max_exponent - 2, 0);
    const double units = std::nearbyint(std::ldexp(size, max_exponent + precision - 3 - binade));
    return (std::signbit(value) ? sign() : 0) | ((u64(binade) << (precision - 1)) + u64(units));
  }
  [[nodiscard]] double decode(u64 bits) const {
    if (bytes == 2) {
      const u64 size = bits & (sign() - 1);
      const int binade = std::max(static_cast<int>(size >> (precision - 1)) - 1, 0);
      const auto units = static_cast<double>(size - (u64(binade) << (precision - 1)));
      const double value = size > infinity() ? NAN
                           : size == infinity()
                               ? HUGE_VAL
                               : std::ldexp(units, binade + 3 - max_exponent - precision);
      return size == bits ? value : -value;
    }
    double wide = 0;
    float narrow = 0;
    const auto low = static_cast<std::uint32_t>(bits);
    std::memcpy(&wide, &bits, 8);
    std::memcpy(&narrow, &low, 4);
    return bytes == 8 ? wide : narrow;
  }
};

inline constexpr format f64{8, 53, 1024, 40, 51};
inline constexpr format f32{4, 24, 128, 13, 20};

// These have no grid of their own.
inline constexpr format f16{2, 11, 16, 4, 0};
inline constexpr format bf16{2, 8, 128, 13, 0};

inline format format_with(int bytes) { return bytes == 8 ? f64 : f32; }

template <class T>
format format_of() {
  if (sizeof(T) == 2) return std::is_same_v<T, reprosum::float16> ? f16 : bf16;
  return format_with(sizeof(T));
}

struct method {
  format terms;
  format bins;
  int folds;  // 0 for the exact method

  friend bool operator==(const method& a, const method& b) {
    return a.terms.precision == b.terms.precision && a.bins.bytes == b.bins.bytes &&
           a.folds == b.folds;
  }

  friend std::ostream& operator<<(std::ostream& out, const method& it) {
    out << "terms of " << it.terms.precision << " bits";
    return it.folds == 0 ? out << ", exactly"
                         : out << " in " << it.folds << " f" << 8 * it.bins.bytes << " bins";
  }
};

inline method exactly(format terms) { return {terms, f64, 0}; }

class array {
 public:
  array(format type, std::size_t size) : type_(type), bytes_(size * width()) {}

  array(format type, const std::vector<double>& values) : array(type, values.size()) {
    for (std::size_t i = 0; i < size(); ++i) set(i, type.encode(values[i]));
  }

  static array of_bits(format type, const std::vector<u64>& patterns) {
    array result(type, patterns.size());
    for (std::size_t i = 0; i < patterns.size(); ++i) result.set(i, patterns[i]);
    return result;
  }

  [[nodiscard]] format type() const { return type_; }
  [[nodiscard]] std::size_t size() const { return bytes_.size() / width(); }
  [[nodiscard]] const byte_string& bytes() const { return bytes_; }
  byte_string& bytes() { return bytes_; }

  u64 operator[](std::size_t i) const {
    if (type_.bytes == 2) return read<std::uint16_t>(i);
    return type_.bytes == 8 ? read<u64>(i) : read<std::uint32_t>(i);
  }

  void set(std::size_t i, u64 bits) {
    if (type_.bytes == 8) return write(i, bits);
    if (type_.bytes == 2) return write(i, static_cast<std::uint16_t>(bits));
    write(i, static_cast<std::uint32_t>(bits));
  }

  [[nodiscard]] array slice(std::size_t begin, std::size_t end) const {
    array part(type_, end - begin);
    for (std::size_t i = begin; i < end; ++i) part.set(i - begin, (*this)[i]);
    return part;
  }

  [[nodiscard]] std::vector<double> values() const {
    std::vector<double> all(size());
    for (std::size_t i = 0; i < size(); ++i) all[i] = type_.decode((*this)[i]);
    return all;
  }

 private:
  [[nodiscard]] std::size_t width() const { return static_cast<std::size_t>(type_.bytes); }

  template <class Bits>
  [[nodiscard]] Bits read(std::size_t i) const {
    Bits bits = 0;
    std::memcpy(&bits, bytes_.data() + i * sizeof bits, sizeof bits);
    return bits;
  }

  template <class Bits>
  void write(std::size_t i, Bits bits) {
    std::memcpy(bytes_.data() + i * sizeof bits, &bits, sizeof bits);
  }

  format type_;
  byte_string bytes_;
};

template <class T>
array array_of(const std::vector<T>& values) {
  array result(format_of<T>(), values.size());
  for (std::size_t i = 0; i < values.size(); ++i) result.set(i, bits_of(values[i]));
  return result;
}

template <class T>
std::vector<T> values_of(const array& terms) {
  std::vector<T> values(terms.size());
  if (!values.empty()) std::memcpy(values.data(), terms.bytes().data(), terms.bytes().size());
  return values;
}

template <class T, class Method>
method method_of() {
  if constexpr (std::is_same_v<Method, reprosum::exact>) {
    return exactly(format_of<T>());
  } else {
    return {format_of<T>(), format_of<typename Method::bins_type>(), Method::folds};
  }
}

}  // namespace tests
