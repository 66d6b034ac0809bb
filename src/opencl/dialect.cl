// What the files of core/ need from their includer.
#if __OPENCL_C_VERSION__ < 120
#error "reprosum needs OpenCL C 1.2"
#endif
#pragma OPENCL EXTENSION cl_khr_fp64 : enable

#ifndef REPROSUM_FOLDS
#define REPROSUM_FOLDS 3
#endif
#ifndef REPROSUM_HAS_FLOAT_BINS
#define REPROSUM_HAS_FLOAT_BINS 0
#endif
#if REPROSUM_FOLDS < 2 || REPROSUM_FOLDS > (REPROSUM_HAS_FLOAT_BINS ? 21 : 52)
#error "reprosum: REPROSUM_FOLDS must be from 2 to 52, or to 21 with float bins"
#endif

#define REPROSUM_FUNCTION static inline __attribute__((always_inline, unused))
#define REPROSUM_NO_UNROLL _Pragma("unroll 1")
// NVIDIA's compiler can give two live arrays one place on the stack. With constant indices, none is
// on the stack.
#ifdef __NV_CL_C_VERSION
#define REPROSUM_UNROLL_COLD _Pragma("unroll")
#else
#define REPROSUM_UNROLL_COLD REPROSUM_NO_UNROLL
#endif
#if REPROSUM_FOLDS <= 8
#define REPROSUM_UNROLL_BINS _Pragma("unroll")
#else
#define REPROSUM_UNROLL_BINS REPROSUM_UNROLL_COLD
#endif

typedef long i64;
typedef ulong u64;
typedef uint u32;

REPROSUM_FUNCTION int bit_length(u64 value) { return 64 - (int)clz(value); }
