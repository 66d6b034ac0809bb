// transform_sum: the sum of what a function makes of each element of one array, or of two.
//
// The elements may be of any trivially copyable type. The function returns a real number, is called
// from many threads, and on a device must be trivially copyable. Its own arithmetic is the caller's
// to keep reproducible.
#pragma once

#include "../cpu/engine.hpp"
#include "../problem/layout_builder.hpp"
#include "../problem/submit.hpp"
#include "arguments.hpp"

namespace reprosum {
namespace detail {

template <class Function, class... Elements>
using term_t = std::decay_t<std::invoke_result_t<const Function&, const Elements&...>>;

// With one array, Y is void.
template <class Method, class Call, class Executor, class X, class Y, class Function, class Out>
auto submit_transform(Call call, const Executor& where, const X* x, const Y* y,
                      const Function& function, const row_layout& layout, Out* out) {
  static_assert(
      std::is_trivially_copyable_v<X> && (std::is_void_v<Y> || std::is_trivially_copyable_v<Y>),
      "reprosum: the elements must be trivially copyable");
  return submit_reduction<Method>(call, where,
                                  function_terms<Method, Function, X, Y>{{x}, {y}, function},
                                  layout, epilogue{}, output_of<false>(out));
}

inline constexpr const void* no_array = nullptr;

}  // namespace detail

template <class Out = void, class Executor, class X, class Function, class... Options,
          detail::if_executor<Executor> = 0, detail::if_options<Options...> = 0>
[[nodiscard]] auto transform_sum(const Executor& where, const X* x, std::uint64_t n,
                                 Function function, Options... /*options*/) {
  detail::result_t<Out, detail::term_t<Function, X>> result{};
  detail::submit_transform<detail::method_t<void, Options...>>(
      detail::blocking_call{}, where, x, detail::no_array, function,
      detail::whole_array_layout(n, false, {}), &result);
  return result;
}

template <class Out = void, class Executor, class X, class Y, class Function, class... Options,
          detail::if_executor<Executor> = 0, detail::if_options<Options...> = 0>
[[nodiscard]] auto transform_sum(const Executor& where, const X* x, const Y* y, std::uint64_t n,
                                 Function function, Options... /*options*/) {
  detail::result_t<Out, detail::term_t<Function, X, Y>> result{};
  detail::submit_transform<detail::method_t<void, Options...>>(
      detail::blocking_call{}, where, x, y, function, detail::whole_array_layout(n, true, {}),
      &result);
  return result;
}

template <class Out = void, class Range, class Function, class... Options,
          detail::if_range<const Range> = 0, detail::if_options<Options...> = 0>
[[nodiscard]] auto transform_sum(const Range& x, Function function, Options... /*options*/) {
  const auto elements = detail::input_range(x);
  detail::result_t<Out, detail::term_t<Function, detail::range_element_t<Range>>> result{};
  detail::submit_transform<detail::method_t<void, Options...>>(
      detail::blocking_call{}, on_cpu(), elements.data, detail::no_array, function,
      detail::range_layout(elements, nullptr, {}), &result);
  return result;
}

template <class Executor, class X, class Function, class Out, class... Options,
          detail::if_executor<Executor> = 0, detail::if_options<Options...> = 0>
auto transform_sum_async(const Executor& where, const X* x, std::uint64_t n, Function function,
                         Out* result, Options... /*options*/) {
  return detail::submit_transform<detail::method_t<void, Options...>>(
      detail::async_call{}, where, x, detail::no_array, function,
      detail::whole_array_layout(n, false, {}), result);
}

template <class Executor, class X, class Y, class Function, class Out, class... Options,
          detail::if_executor<Executor> = 0, detail::if_options<Options...> = 0>
auto transform_sum_async(const Executor& where, const X* x, const Y* y, std::uint64_t n,
                         Function function, Out* result, Options... /*options*/) {
  return detail::submit_transform<detail::method_t<void, Options...>>(
      detail::async_call{}, where, x, y, function, detail::whole_array_layout(n, true, {}), result);
}

#define REPROSUM_TRANSFORM_ALONG(name, call)                                                    \
  template <class Executor, class X, class Function, class Out, class... Options,               \
            detail::if_executor<Executor> = 0, detail::if_options<Options...> = 0>              \
  auto name(const Executor& where, const array_view<X>& x, const dims& axes, Function function, \
            const array_view<Out>& out, Options... /*options*/) {                               \
    return detail::submit_transform<detail::method_t<void, Options...>>(                        \
        detail::call{}, where, x.data(), detail::no_array, function,                            \
        detail::axes_layout(x, nullptr, axes, out, {}), out.data());                            \
  }                                                                                             \
                                                                                                \
  template <class Executor, class X, class Y, class Function, class Out, class... Options,      \
            detail::if_executor<Executor> = 0, detail::if_options<Options...> = 0>              \
  auto name(const Executor& where, const array_view<X>& x, const array_view<Y>& y,              \
            const dims& axes, Function function, const array_view<Out>& out,                    \
            Options... /*options*/) {                                                           \
    return detail::submit_transform<detail::method_t<void, Options...>>(                        \
        detail::call{}, where, x.data(), y.data(), function,                                    \
        detail::axes_layout(x, &y, axes, out, {}), out.data());                                 \
  }

REPROSUM_TRANSFORM_ALONG(transform_sum, blocking_call)
REPROSUM_TRANSFORM_ALONG(transform_sum_async, async_call)

#undef REPROSUM_TRANSFORM_ALONG

}  // namespace reprosum
