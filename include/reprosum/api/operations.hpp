// The operations on any executor. Arguments go: where, then what, then how.
//
// Each checks its arguments before it reads or writes anything. A count beyond the method's
// capacity or the address space throws std::length_error. A null pointer, unless n is 0, or a
// partial overlap throws std::invalid_argument.
#pragma once

#include <cstdint>

#include "accumulator.hpp"
#include "checks.hpp"
#include "engine.hpp"

namespace reprosum {

namespace detail {
template <class Method>
using if_method = std::enable_if_t<is_method<Method>, int>;
}

/// The sum of x[0..n).
template <class Executor, class T, class Method = default_method, detail::if_executor<Executor> = 0>
[[nodiscard]] T sum(const Executor& where, const T* x, std::uint64_t n, Method /*how*/ = {}) {
  detail::check_input<Method>(x, n);
  T result{};
  if (n != 0) {
    detail::engine<Executor>::reduce(where,
                                     detail::job<Method, T>{x, n, nullptr, &result, nullptr});
  }
  return result;
}

/// Adds x[0..n) to an accumulator in host memory, which is unchanged if the call throws.
template <class Executor, class Method, class T, detail::if_executor<Executor> = 0>
void accumulate(const Executor& where, accumulator<Method>& running, const T* x, std::uint64_t n) {
  detail::check_input<Method>(x, n);
  if (n == 0) return;
  // Earlier work of the executor may still be adding to the accumulator.
  detail::engine<Executor>::wait_for_turn(where);
  auto& state = detail::accumulator_access::state_of(running);
  detail::check_room(state, n);
  detail::engine<Executor>::reduce(where, detail::job<Method, T>{x, n, nullptr, nullptr, &state});
}

/// Sets out[i] to the sum of x[0..i]. `out` may be `x`.
template <class Executor, class T, class Method = default_method, detail::if_executor<Executor> = 0,
          detail::if_method<Method> = 0>
void cumsum(const Executor& where, const T* x, T* out, std::uint64_t n, Method /*how*/ = {}) {
  detail::check_scan<Method>(x, out, n);
  if (n == 0) return;
  detail::engine<Executor>::scan(where, detail::job<Method, T>{x, n, out, nullptr, nullptr});
}

/// A cumulative sum that goes on from the terms in `start`. Returns `start` with x[0..n) added.
template <class Executor, class T, class Method, detail::if_executor<Executor> = 0>
[[nodiscard]] accumulator<Method> cumsum(const Executor& where, const T* x, T* out, std::uint64_t n,
                                         accumulator<Method> start) {
  auto& state = detail::accumulator_access::state_of(start);
  detail::check_scan(x, out, n, state);
  if (n != 0) {
    detail::engine<Executor>::scan(where, detail::job<Method, T>{x, n, out, nullptr, &state});
  }
  return start;
}

// The async forms start the work and return. All that they point to must stay alive until it is
// done. On the CPU they return a std::future<void>; on CUDA they are ordered in the stream.

/// Writes the sum of x[0..n) to `*result`; +0 if n is 0.
template <class Executor, class T, class Method = default_method, detail::if_executor<Executor> = 0>
auto sum_async(const Executor& where, const T* x, std::uint64_t n, T* result, Method /*how*/ = {}) {
  detail::check_input<Method>(x, n);
  detail::check_target(result, "result", x, n);
  return detail::engine<Executor>::reduce_async(
      where, detail::job<Method, T>{x, n, nullptr, result, nullptr});
}

/// Adds x[0..n) to `*running`, which may be in device memory.
template <class Executor, class Method, class T, detail::if_executor<Executor> = 0>
auto accumulate_async(const Executor& where, accumulator<Method>* running, const T* x,
                      std::uint64_t n) {
  detail::check_input<Method>(x, n);
  detail::check_target(running, "accumulator", x, n);
  auto* state = detail::accumulator_access::state_at(running);
  return detail::engine<Executor>::reduce_async(
      where, detail::job<Method, T>{x, n, nullptr, nullptr, state});
}

template <class Executor, class T, class Method = default_method, detail::if_executor<Executor> = 0,
          detail::if_method<Method> = 0>
auto cumsum_async(const Executor& where, const T* x, T* out, std::uint64_t n, Method /*how*/ = {}) {
  detail::check_scan<Method>(x, out, n);
  return detail::engine<Executor>::scan_async(where,
                                              detail::job<Method, T>{x, n, out, nullptr, nullptr});
}

/// Goes on from `*running`, which may be in device memory, and leaves the final state there.
template <class Executor, class T, class Method, detail::if_executor<Executor> = 0>
auto cumsum_async(const Executor& where, const T* x, T* out, std::uint64_t n,
                  accumulator<Method>* running) {
  detail::check_scan<Method>(x, out, n);
  detail::check_target(running, "accumulator", x, n);
  detail::check_target(running, "accumulator", out, n);
  auto* state = detail::accumulator_access::state_at(running);
  return detail::engine<Executor>::scan_async(where,
                                              detail::job<Method, T>{x, n, out, nullptr, state});
}

}  // namespace reprosum
