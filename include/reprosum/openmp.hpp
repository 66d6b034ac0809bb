// Lets `reduction(+ : running)` work on an accumulator, or on an array section of them. It also
// makes the main thread's calls run on its OpenMP threads.
#pragma once

#include "reprosum.hpp"

#ifdef _OPENMP

#include <omp.h>

// As each shared library has a borrowed_team of its own.
#pragma GCC visibility push(hidden)

namespace reprosum::detail::cpu {

inline void run_in_parallel(void (*work)(void*), void* context, unsigned /*threads*/,
                            unsigned /*flags*/) {
#ifndef __clang__
  // GCC's runtime hangs in a forked child that starts threads, once the parent has. The program may
  // not have started any itself, and so may count on OpenMP in its children.
  [[maybe_unused]] static const int watch =
      pthread_atfork(nullptr, nullptr, [] { omp_set_num_threads(1); });
#endif
#pragma omp parallel
  work(context);
}

inline const openmp_team main_team = borrowed_team = {run_in_parallel, omp_get_max_threads};

}  // namespace reprosum::detail::cpu

#pragma GCC visibility pop

namespace reprosum {

// OpenMP has no template of a reduction, so each method is named.
// clang-format off
#define REPROSUM_PRAGMA(...) _Pragma(#__VA_ARGS__)
#define REPROSUM_REDUCE(...)                                                                  \
  REPROSUM_PRAGMA(omp declare reduction(+ : accumulator<__VA_ARGS__> : omp_out += omp_in))
#define REPROSUM_REDUCE_TEN(Bins, tens)                                                       \
  REPROSUM_REDUCE(binned<Bins, tens##2>) REPROSUM_REDUCE(binned<Bins, tens##3>)               \
  REPROSUM_REDUCE(binned<Bins, tens##4>) REPROSUM_REDUCE(binned<Bins, tens##5>)               \
  REPROSUM_REDUCE(binned<Bins, tens##6>) REPROSUM_REDUCE(binned<Bins, tens##7>)               \
  REPROSUM_REDUCE(binned<Bins, tens##8>) REPROSUM_REDUCE(binned<Bins, tens##9>)               \
  REPROSUM_REDUCE(binned<Bins, tens##9 + 1>) REPROSUM_REDUCE(binned<Bins, tens##9 + 2>)

REPROSUM_REDUCE(exact)
REPROSUM_REDUCE(dot_accumulator::method_type)
REPROSUM_PRAGMA(omp declare reduction(+ : complex_accumulator<>, complex_dot_accumulator : omp_out += omp_in))
REPROSUM_REDUCE_TEN(float, ) REPROSUM_REDUCE_TEN(float, 1)
REPROSUM_REDUCE_TEN(double, ) REPROSUM_REDUCE_TEN(double, 1) REPROSUM_REDUCE_TEN(double, 2)
REPROSUM_REDUCE_TEN(double, 3) REPROSUM_REDUCE_TEN(double, 4) REPROSUM_REDUCE(binned<double, 52>)

#undef REPROSUM_REDUCE_TEN
#undef REPROSUM_REDUCE
#undef REPROSUM_PRAGMA
// clang-format on

}  // namespace reprosum

#endif
