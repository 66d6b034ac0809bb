// Compiles the vector loops for each instruction set, and picks among them at run time.
#pragma once

#include <cstdint>
#include <cstring>
#include <type_traits>
#include <utility>

#include "../core/cursor.hpp"
#include "isa.hpp"

namespace reprosum::detail::cpu {

template <class Method, class T>
struct sum_loop {
  u32 (*deposit_block)(const T* terms, int n, tally<Method>& block);
  int block_terms;  // the most that one call takes
};

template <class Method, class T>
struct scan_loop {
  void (*scan_runs)(const T* in, T* out, int run_length, const cursor<Method>* starts);
  int lanes;
};

inline constexpr int max_block_terms = 8192;
inline constexpr int max_scan_lanes = 8;

// Device compilers parse host code too, and reject its vector types and attributes.
#ifndef REPROSUM_DEVICE_PASS

inline constexpr std::size_t cache_line = 64;
inline constexpr std::size_t prefetch_distance = 8192;

// Into the second-level cache, which can wait for more lines at once than the first.
// The address may lie past the array's end, where a pointer may not go.
inline __attribute__((always_inline)) void prefetch(const void* base, std::size_t offset) {
  __builtin_prefetch(reinterpret_cast<const void*>(reinterpret_cast<std::uintptr_t>(base) + offset),
                     0, 2);
}

template <class Element, std::size_t bytes>
struct vector_of {
  // NOLINTNEXTLINE(modernize-use-using): GCC drops the attribute from a dependent alias
  typedef Element type __attribute__((vector_size(bytes)));
};

namespace portable {
inline constexpr std::size_t vector_bytes = 16;
inline constexpr int registers = 16;
inline constexpr bool has_fma = false;
#define REPROSUM_TARGET
#include "vector_loops.inc"
#undef REPROSUM_TARGET
}  // namespace portable

#if defined(__x86_64__)

namespace avx2 {
inline constexpr std::size_t vector_bytes = 32;
inline constexpr int registers = 16;
inline constexpr bool has_fma = true;
#define REPROSUM_TARGET __attribute__((target("avx2,fma")))
#include "vector_loops.inc"
#undef REPROSUM_TARGET
}  // namespace avx2

namespace avx512 {
inline constexpr std::size_t vector_bytes = 64;
inline constexpr int registers = 32;
inline constexpr bool has_fma = true;
#define REPROSUM_TARGET __attribute__((target("avx512f")))
#include "vector_loops.inc"
#undef REPROSUM_TARGET
}  // namespace avx512

#elif defined(__aarch64__)

namespace neon {
inline constexpr std::size_t vector_bytes = 16;
inline constexpr int registers = 32;
inline constexpr bool has_fma = true;
#define REPROSUM_TARGET
#include "vector_loops.inc"
#undef REPROSUM_TARGET
}  // namespace neon

#endif
#endif

// Returns pick(loops) for the `loops` of a supported instruction set.
template <class Loop, class Pick>
Loop pick_loop([[maybe_unused]] isa set, [[maybe_unused]] Pick pick) {
#ifdef REPROSUM_DEVICE_PASS
  return {};
#else
#if defined(__x86_64__)
  if (set == isa::avx512) return pick(avx512::loops{});
  if (set == isa::avx2) return pick(avx2::loops{});
#elif defined(__aarch64__)
  if (set == isa::neon) return pick(neon::loops{});
#endif
  return pick(portable::loops{});
#endif
}

template <class Method, class T>
sum_loop<Method, T> sum_loop_for(isa set) {
  return pick_loop<sum_loop<Method, T>>(
      set, [](auto loops) { return decltype(loops)::template for_sum<Method, T>(); });
}

template <class Method, class T>
scan_loop<Method, T> scan_loop_for(isa set) {
  return pick_loop<scan_loop<Method, T>>(
      set, [](auto loops) { return decltype(loops)::template for_scan<Method, T>(); });
}

}  // namespace reprosum::detail::cpu
