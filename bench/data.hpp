// The benchmark's inputs. Element i depends on i and n alone, so any device can make them.
#pragma once

#include <cmath>
#include <cstdint>
#include <string>

#include <reprosum/reprosum.hpp>

namespace bench {

enum class data { uniform, spread, rising, with_nan };

inline constexpr data all_data[] = {data::uniform, data::spread, data::rising, data::with_nan};
inline constexpr std::uint64_t large_sizes[] = {100'000'000, 1'000'000'000};
inline constexpr std::uint64_t small_sizes[] = {1, 64, 1024, 2048, 2049, 65536};

inline std::string name_of(data kind) {
  const char* names[] = {"uniform", "spread", "rising", "nan"};
  return names[static_cast<int>(kind)];
}

template <class T, class Method>
std::string name_of_types() {
  if (sizeof(T) == 8) return "double";
  return sizeof(typename Method::bins_type) == 8 ? "float" : "float-float_bins";
}

template <class T>
REPROSUM_HOST_DEVICE T element(data kind, std::uint64_t i, std::uint64_t n) {
  std::uint64_t z = (i + 1) * 0x9E3779B97F4A7C15;
  z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9;
  z = (z ^ z >> 27) * 0x94D049BB133111EB;
  z ^= z >> 31;
  const double uniform = static_cast<double>(static_cast<std::int64_t>(z)) * 0x1p-63;
  if (kind == data::spread) return static_cast<T>(ldexp(uniform, static_cast<int>(z % 61) - 30));
  if (kind == data::rising) {
    constexpr int lowest = sizeof(T) == 8 ? -1074 : -149;
    constexpr int binades = sizeof(T) == 8 ? 2098 : 277;
    return static_cast<T>(ldexp(uniform, lowest + static_cast<int>(i * binades / n)));
  }
  return static_cast<T>(kind == data::with_nan && i == n / 2 ? NAN : uniform);
}

}  // namespace bench
