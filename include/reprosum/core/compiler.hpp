// What the library needs from the compiler, and the options that it refuses.
#pragma once

#include <cfloat>
#include <cstddef>
#include <cstdint>

#if defined(__FAST_MATH__) || defined(__ASSOCIATIVE_MATH__) || defined(__RECIPROCAL_MATH__) || \
    defined(__NO_SIGNED_ZEROS__) || (defined(__FINITE_MATH_ONLY__) && __FINITE_MATH_ONLY__) || \
    (defined(__GCC_IEC_559) && __GCC_IEC_559 == 0 &&                                           \
     (defined(__x86_64__) || defined(__aarch64__)))
#error "reprosum needs IEEE arithmetic: build this file without -ffast-math and its relatives"
#elif defined(__clang__) && defined(__x86_64__) && __clang_major__ >= 12 && \
    !defined(__INTEL_LLVM_COMPILER) && !defined(__CUDACC__) && !defined(__HIPCC__)
// Clang has no macro for -fassociative-math and the like, but it rejects this pragma under them.
#pragma float_control(except, on, push)  // reprosum needs IEEE arithmetic: no unsafe math options
#pragma float_control(pop)
#endif

#if FLT_EVAL_METHOD == 1 || FLT_EVAL_METHOD == 2 || FLT_EVAL_METHOD < 0
#error "reprosum needs IEEE arithmetic: x87 excess precision is not (use -msse2 -mfpmath=sse)"
#endif

#if defined(__CUDACC__) || defined(__HIPCC__)
#define REPROSUM_HOST_DEVICE __host__ __device__
#else
#define REPROSUM_HOST_DEVICE
#endif

#if defined(__CUDA_ARCH__) || defined(__HIP_DEVICE_COMPILE__) || defined(__SYCL_DEVICE_ONLY__)
#define REPROSUM_DEVICE_PASS 1
#endif

// Inlined by force, so that the grid and the fold count become constants and bins stay in
// registers.
#define REPROSUM_FUNCTION REPROSUM_HOST_DEVICE inline __attribute__((always_inline))

#define REPROSUM_LAMBDA __attribute__((always_inline))

// Before a template that host code may give a lambda of its own, which nvcc would warn of.
#ifdef __NVCC__
#define REPROSUM_TAKES_HOST_LAMBDAS _Pragma("nv_exec_check_disable")
#else
#define REPROSUM_TAKES_HOST_LAMBDAS
#endif

// For long code off the hot path, which would otherwise take its registers and time to compile.
#define REPROSUM_OUT_OF_LINE __attribute__((noinline))
#ifdef __SYCL_DEVICE_ONLY__
// Intel's CPU runtime 2025.3 gives wrong results for some calls in kernels that have barriers.
#define REPROSUM_COLD_FUNCTION __attribute__((always_inline))
#else
#define REPROSUM_COLD_FUNCTION REPROSUM_HOST_DEVICE REPROSUM_OUT_OF_LINE
#endif

// REPROSUM_UNROLL is for loops of up to 8 turns. REPROSUM_UNROLL_BINS unrolls a loop over a few
// bins too, but keeps the code for many of them short.
#if defined(__CUDA_ARCH__)
#define REPROSUM_UNROLL _Pragma("unroll")
#define REPROSUM_UNROLL_BINS _Pragma("unroll 8")
#define REPROSUM_NO_UNROLL _Pragma("unroll 1")
#elif defined(__clang__)
// Clang leaves a loop rolled if it is asked for more turns than there are; its own choice is good.
#define REPROSUM_UNROLL _Pragma("unroll")
#define REPROSUM_UNROLL_BINS
#define REPROSUM_NO_UNROLL _Pragma("unroll 1")
#else
#ifdef __NVCC__
// nvcc hands GCC's pragma on, but warns that it does not know it.
#define REPROSUM_UNROLL _Pragma("nv_diag_suppress 1675") _Pragma("GCC unroll 8")
#else
#define REPROSUM_UNROLL _Pragma("GCC unroll 8")
#endif
#define REPROSUM_UNROLL_BINS REPROSUM_UNROLL
#define REPROSUM_NO_UNROLL
#endif

// For a loop over bins that is off the hot path.
#define REPROSUM_UNROLL_COLD REPROSUM_NO_UNROLL

// For a work-item's batch of terms, which must stay in registers. The host vectorises these loops.
#ifdef REPROSUM_DEVICE_PASS
#define REPROSUM_UNROLL_BATCH REPROSUM_UNROLL
#else
#define REPROSUM_UNROLL_BATCH
#endif

// For the device code of Clang's relatives that turn fast math on with no sign of it, as icpx does.
#if defined(__clang__) && __clang_major__ >= 11 && !defined(__NVCC__)
#define REPROSUM_STRICT_ARITHMETIC _Pragma("clang fp reassociate(off) contract(off)")
#else
#define REPROSUM_STRICT_ARITHMETIC
#endif

// Hides where a sum came from, at no cost. No option or pragma can then reassociate it.
#if defined(REPROSUM_DEVICE_PASS) || !(defined(__x86_64__) || defined(__aarch64__))
#define REPROSUM_KEEP_ROUNDED(value) static_cast<void>(value)
#elif defined(__x86_64__)
#define REPROSUM_KEEP_ROUNDED(value) asm("" : "+v"(value))
#else
#define REPROSUM_KEEP_ROUNDED(value) asm("" : "+w"(value))
#endif

namespace reprosum::detail {

#ifdef REPROSUM_DEVICE_PASS
inline constexpr bool is_device_pass = true;
#else
inline constexpr bool is_device_pass = false;
#endif

using i32 = std::int32_t;
using i64 = std::int64_t;
using u32 = std::uint32_t;
using u64 = std::uint64_t;

// By value, since nvcc would copy from a reference byte by byte.
template <class To, class From>
REPROSUM_FUNCTION To bit_cast(From from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  __builtin_memcpy(static_cast<void*>(&to), static_cast<const void*>(&from), sizeof to);
  return to;
}

REPROSUM_FUNCTION int bit_length(u64 value) {
#ifdef __CUDA_ARCH__
  return 64 - __clzll(static_cast<long long>(value));
#else
  return value == 0 ? 0 : 64 - __builtin_clzll(value);
#endif
}

REPROSUM_FUNCTION int count_ones(u32 value) {
#ifdef __CUDA_ARCH__
  return __popc(value);
#else
  return __builtin_popcount(value);
#endif
}

// std::min and std::max are not device functions.
template <class T>
REPROSUM_FUNCTION constexpr T min(T a, T b) {
  return b < a ? b : a;
}

template <class T>
REPROSUM_FUNCTION constexpr T max(T a, T b) {
  return a < b ? b : a;
}

template <class T>
REPROSUM_FUNCTION constexpr T divide_up(T value, T divisor) {
  return value / divisor + (value % divisor != 0 ? 1 : 0);
}

}  // namespace reprosum::detail
