// The blocking operations on contiguous ranges. Without an executor they run on the CPU.
#pragma once

#include <iterator>
#include <string>
#include <utility>

#include "../cpu/engine.hpp"
#include "operations.hpp"

namespace reprosum {

namespace detail {
template <class Range>
using if_range = decltype(std::data(std::declval<Range&>()), std::size(std::declval<Range&>()),
                          int{});

template <class In, class Out>
u64 common_size(const In& x, const Out& out) {
  if (static_cast<u64>(std::size(x)) != static_cast<u64>(std::size(out))) {
    refuse_argument("the input has " + std::to_string(std::size(x)) +
                    " elements, but the output has " + std::to_string(std::size(out)));
  }
  return static_cast<u64>(std::size(x));
}

}  // namespace detail

template <class Executor, class Range, class Method = default_method,
          detail::if_executor<Executor> = 0, detail::if_range<const Range> = 0,
          detail::if_method<Method> = 0>
[[nodiscard]] auto sum(const Executor& where, const Range& x, Method how = {}) {
  return reprosum::sum(where, std::data(x), std::size(x), how);
}

template <class Range, class Method = default_method, detail::if_range<const Range> = 0>
[[nodiscard]] auto sum(const Range& x, Method how = {}) {
  return reprosum::sum(on_cpu(), std::data(x), std::size(x), how);
}

template <class Executor, class Method, class Range, detail::if_executor<Executor> = 0,
          detail::if_range<const Range> = 0>
void accumulate(const Executor& where, accumulator<Method>& running, const Range& x) {
  reprosum::accumulate(where, running, std::data(x), std::size(x));
}

template <class Method, class Range, detail::if_range<const Range> = 0>
void accumulate(accumulator<Method>& running, const Range& x) {
  reprosum::accumulate(on_cpu(), running, x);
}

/// `out` must have the size of `x`, and may be `x`.
template <class Executor, class In, class Out, class Method = default_method,
          detail::if_executor<Executor> = 0, detail::if_range<const In> = 0,
          detail::if_range<Out> = 0, detail::if_method<Method> = 0>
void cumsum(const Executor& where, const In& x, Out&& out, Method how = {}) {
  reprosum::cumsum(where, std::data(x), std::data(out), detail::common_size(x, out), how);
}

template <class Executor, class In, class Out, class Method, detail::if_executor<Executor> = 0,
          detail::if_range<const In> = 0, detail::if_range<Out> = 0>
[[nodiscard]] accumulator<Method> cumsum(const Executor& where, const In& x, Out&& out,
                                         const accumulator<Method>& start) {
  return reprosum::cumsum(where, std::data(x), std::data(out), detail::common_size(x, out), start);
}

template <class In, class Out, class Method = default_method, detail::if_range<const In> = 0,
          detail::if_range<Out> = 0, detail::if_method<Method> = 0>
void cumsum(const In& x, Out&& out, Method how = {}) {
  reprosum::cumsum(on_cpu(), x, out, how);
}

template <class In, class Out, class Method, detail::if_range<const In> = 0,
          detail::if_range<Out> = 0>
[[nodiscard]] accumulator<Method> cumsum(const In& x, Out&& out, const accumulator<Method>& start) {
  return reprosum::cumsum(on_cpu(), x, out, start);
}

}  // namespace reprosum
