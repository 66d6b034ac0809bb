// Arrays into accumulators.
#pragma once

#include <cstdint>

#include "../cpu/engine.hpp"
#include "../problem/submit.hpp"
#include "accumulator.hpp"
#include "arguments.hpp"

namespace reprosum {

namespace detail {

template <class Method, class T>
job<Method, stored_t<T>> running_job(const T* x, T* out, u64 n, accumulator<Method>* running) {
  return {reinterpret_cast<const stored_t<T>*>(x),
          n,
          reinterpret_cast<stored_t<T>*>(out),
          {},
          accumulator_access::state_at(running)};
}

template <class Executor, class Method, class T, bool has_strides>
void accumulate_range(const Executor& where, accumulator<Method>& running,
                      range_view<const T, has_strides> x) {
  check_input<Method>(x.data, x.size);
  if (x.size == 0) return;
  // Earlier work of the executor may still be adding to the accumulator.
  engine<Executor>::wait_for_turn(where);
  check_room(accumulator_access::state_of(running), x.size);
  if constexpr (has_strides) {
    line_up(x);
    if (!x.is_contiguous()) {
      accumulator<Method> total = running;
      submit_reduction<Method>(blocking_call{}, where, plain_terms{input_of<Method>(x.data)},
                               range_layout(x, nullptr, complex_parts::none), {}, {},
                               accumulator_access::state_at(&total));
      running = total;
      return;
    }
  }
  engine<Executor>::reduce(where, running_job<Method, T>(x.data, nullptr, x.size, &running));
}

}  // namespace detail

/// Adds x[0..n) to an accumulator in host memory, which is unchanged if the call throws.
template <class Executor, class Method, class T, detail::if_executor<Executor> = 0>
void accumulate(const Executor& where, accumulator<Method>& running, const T* x, std::uint64_t n) {
  detail::accumulate_range(where, running, detail::range_view(x, n));
}

template <class Executor, class Method, class Range, detail::if_executor<Executor> = 0,
          detail::if_range<const Range> = 0>
void accumulate(const Executor& where, accumulator<Method>& running, const Range& x) {
  detail::accumulate_range(where, running, detail::input_range(x));
}

template <class Method, class Range, detail::if_range<const Range> = 0>
void accumulate(accumulator<Method>& running, const Range& x) {
  reprosum::accumulate(on_cpu(), running, x);
}

/// Adds x[0..n) to `*running`, which may be in device memory.
template <class Executor, class Method, class T, detail::if_executor<Executor> = 0>
auto accumulate_async(const Executor& where, accumulator<Method>* running, const T* x,
                      std::uint64_t n) {
  detail::check_input<Method>(x, n);
  detail::check_target(running, "accumulator", x, n);
  return detail::engine<Executor>::reduce_async(
      where, detail::running_job<Method, T>(x, nullptr, n, running));
}

}  // namespace reprosum
