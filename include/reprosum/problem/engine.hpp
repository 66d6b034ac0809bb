// What the public operations ask of an executor.
#pragma once

#include <type_traits>

#include "problems.hpp"

namespace reprosum::detail {

// A plain sum or scan of a contiguous array, with checked arguments. A null pointer means that the
// part is not wanted.
template <class Method, class T>
struct job {
  const T* in;
  u64 n;
  T* out;                          // every prefix
  output_array result;             // the sum
  counted_state<Method>* running;  // where the sum starts, and where its final state goes
};

template <class Method, class T>
inline constexpr bool has_own_loops = !is_exact<Method> && sizeof(T) >= sizeof(float);

// A job as a problem, for the other methods and types.
template <class Method, class T>
reduce_problem<Method, plain_terms> as_reduction(const job<Method, T>& work) {
  return {{row_layout::one_row(work.n), epilogue{}, work.result, {work.running, work.running}},
          {{work.in, type_of<T>}}};
}

template <class Method, class T>
scan_problem<Method> as_scan(const job<Method, T>& work) {
  return {{work.in, type_of<T>},
          row_layout::one_row(work.n),
          {work.out, type_of<T>},
          false,
          {work.running, work.running}};
}

// Specialised for each executor, with:
//   wait_for_turn(executor): blocks until an operation that started now could touch memory.
//   reduce(executor, job), scan(executor, job): block; `result` and `running` are host memory.
//   reduce_async(executor, job), scan_async(executor, job): return the executor's kind of event.
//   perform(executor, problem), perform_async(executor, problem): likewise, for those of
//   core/problems.hpp.
template <class Executor>
struct engine {};

template <class Executor>
inline constexpr bool is_executor = false;

// Whether the host may read whatever array the executor is given.
template <class Executor>
inline constexpr bool has_host_memory_only = false;

template <class Executor>
using if_executor = std::enable_if_t<is_executor<Executor>, int>;

}  // namespace reprosum::detail
