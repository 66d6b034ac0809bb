// The library's own kernels. backend/opencl/program_text.hpp puts the accumulator and the macros of
// one kind of call before them, and the term's function after them.
#if defined(__FAST_RELAXED_MATH__) || (defined(__FINITE_MATH_ONLY__) && __FINITE_MATH_ONLY__)
#error "reprosum needs IEEE arithmetic: this program is being built with fast or finite math"
#endif
#pragma OPENCL FP_CONTRACT OFF

#include "lanes.cl"

#include "probe.cl"

#include "partial_states.cl"

#include "sum.cl"

#if REPROSUM_SCANS
#include "scan.cl"
#endif
