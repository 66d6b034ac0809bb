// dot, and dotc, which conjugates x. They have the forms of statistics.hpp, with y after x.
#pragma once

#include "../cpu/engine.hpp"
#include "../problem/layout_builder.hpp"
#include "../problem/submit.hpp"
#include "arguments.hpp"

namespace reprosum {
namespace detail {

template <class T>
inline constexpr complex_parts dot_parts =
    is_complex<T> ? complex_parts::product : complex_parts::none;

// The product of narrower numbers is a double.
template <class Given, class T>
using dot_method = std::conditional_t<is_exact<Given> && sizeof(part_t<T>) == sizeof(double),
                                      exact_products, Given>;

template <class Given, class Call, class Executor, class T, class Out>
auto submit_dot(Call call, const Executor& where, const T* x, const T* y, bool conjugate,
                const row_layout& layout, Out* out) {
  using method = dot_method<Given, T>;
  const dot_terms<method, is_complex<T>> iterator{input_of<Given>(x), input_of<Given>(y),
                                                  conjugate};
  return submit_reduction<method>(call, where, iterator, layout, epilogue{},
                                  output_of<is_complex<T>>(out));
}

template <class Chosen, class Given, class Executor, class T>
auto dot_value(const Executor& where, const T* x, const T* y, bool conjugate,
               const row_layout& layout) {
  result_t<Chosen, T> result{};
  submit_dot<Given>(blocking_call{}, where, x, y, conjugate, layout, &result);
  return result;
}

// The layout of the products of two ranges.
template <class X, class Y>
row_layout pair_layout(X x, Y y) {
  static_assert(std::is_same_v<typename X::element, typename Y::element>,
                "reprosum: x and y must have one type");
  line_up(x, y, "second input");
  return range_layout(x, &y, dot_parts<typename X::element>);
}

}  // namespace detail

#define REPROSUM_DOT(name, conjugate)                                                              \
  template <class Out = void, class Executor, class T, class... Options,                           \
            detail::if_executor<Executor> = 0, detail::if_options<Options...> = 0>                 \
  [[nodiscard]] auto name(const Executor& where, const T* x, const T* y, std::uint64_t n,          \
                          Options... /*options*/) {                                                \
    return detail::dot_value<Out, detail::method_t<void, Options...>>(                             \
        where, x, y, conjugate, detail::whole_array_layout(n, true, detail::dot_parts<T>));        \
  }                                                                                                \
                                                                                                   \
  template <class Out = void, class Executor, class X, class Y, class... Options,                  \
            detail::if_executor<Executor> = 0, detail::if_range<const X> = 0,                      \
            detail::if_range<const Y> = 0, detail::if_options<Options...> = 0>                     \
  [[nodiscard]] auto name(const Executor& where, const X& x, const Y& y, Options... /*options*/) { \
    const auto xs = detail::input_range(x);                                                        \
    const auto ys = detail::input_range(y);                                                        \
    return detail::dot_value<Out, detail::method_t<void, Options...>>(                             \
        where, xs.data, ys.data, conjugate, detail::pair_layout(xs, ys));                          \
  }                                                                                                \
                                                                                                   \
  template <class Out = void, class X, class Y, class... Options, detail::if_range<const X> = 0,   \
            detail::if_range<const Y> = 0, detail::if_options<Options...> = 0>                     \
  [[nodiscard]] auto name(const X& x, const Y& y, Options... options) {                            \
    return reprosum::name<Out>(on_cpu(), x, y, options...);                                        \
  }                                                                                                \
                                                                                                   \
  template <class Executor, class T, class Out, class... Options,                                  \
            detail::if_executor<Executor> = 0, detail::if_options<Options...> = 0>                 \
  auto name##_async(const Executor& where, const T* x, const T* y, std::uint64_t n, Out* result,   \
                    Options... /*options*/) {                                                      \
    return detail::submit_dot<detail::method_t<void, Options...>>(                                 \
        detail::async_call{}, where, x, y, conjugate,                                              \
        detail::whole_array_layout(n, true, detail::dot_parts<T>), result);                        \
  }                                                                                                \
                                                                                                   \
  REPROSUM_DOT_ALONG(name, conjugate, blocking_call)                                               \
  REPROSUM_DOT_ALONG(name##_async, conjugate, async_call)

#define REPROSUM_DOT_ALONG(function, conjugate, call)                                   \
  template <class Executor, class X, class Y, class Out, class... Options,              \
            detail::if_executor<Executor> = 0, detail::if_options<Options...> = 0>      \
  auto function(const Executor& where, const array_view<X>& x, const array_view<Y>& y,  \
                const dims& axes, const array_view<Out>& out, Options... /*options*/) { \
    return detail::submit_dot<detail::method_t<void, Options...>>(                      \
        detail::call{}, where, x.data(), y.data(), conjugate,                           \
        detail::axes_layout(x, &y, axes, out, detail::dot_parts<X>), out.data());       \
  }

REPROSUM_DOT(dot, false)
REPROSUM_DOT(dotc, true)

#undef REPROSUM_DOT
#undef REPROSUM_DOT_ALONG

}  // namespace reprosum
