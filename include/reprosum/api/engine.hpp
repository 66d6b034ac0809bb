// What the public operations ask of an executor.
#pragma once

#include <type_traits>

#include "../core/state.hpp"

namespace reprosum::detail {

// One operation, with checked arguments. A null pointer means that the part is not wanted.
template <class Method, class T>
struct job {
  const T* in;
  u64 n;
  T* out;                          // every prefix
  T* result;                       // the sum
  counted_state<Method>* running;  // where the sum starts, and where its final state goes
};

// Specialised for each executor, with:
//   wait_for_turn(executor): blocks until an operation that started now could touch memory.
//   reduce(executor, job), scan(executor, job): block; `result` and `running` are host memory.
//   reduce_async(executor, job), scan_async(executor, job): return the executor's kind of event.
template <class Executor>
struct engine {};

template <class Executor>
inline constexpr bool is_executor = false;

template <class Executor>
using if_executor = std::enable_if_t<is_executor<Executor>, int>;

}  // namespace reprosum::detail
