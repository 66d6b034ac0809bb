// The instruction sets, and which of them this processor has.
#pragma once

#include "../core/compiler.hpp"

namespace reprosum {

enum class isa { best, portable, avx2, avx512, neon };

/// Whether this processor, and this build, can run `set`.
inline bool is_supported(isa set) {
#if defined(__x86_64__) && !defined(REPROSUM_DEVICE_PASS)
  __builtin_cpu_init();  // Static constructors may get here before the runtime has called it.
  if (set == isa::avx2) return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
  if (set == isa::avx512) return static_cast<bool>(__builtin_cpu_supports("avx512f"));
#elif defined(__aarch64__)
  if (set == isa::neon) return true;
#endif
  return set == isa::best || set == isa::portable;
}

/// What isa::best stands for here.
inline isa best_isa() {
  if (is_supported(isa::avx512)) return isa::avx512;
  if (is_supported(isa::avx2)) return isa::avx2;
  return is_supported(isa::neon) ? isa::neon : isa::portable;
}

inline const char* name_of(isa set) {
  switch (set) {
    case isa::best:
      return "best";
    case isa::portable:
      return "portable";
    case isa::avx2:
      return "avx2";
    case isa::avx512:
      return "avx512";
    case isa::neon:
      return "neon";
  }
  return "unknown";
}

}  // namespace reprosum
