// transform_sum: the sum of what a function makes of each element of one array, or of two.
//
// The elements may be of any trivially copyable type. The function returns a real number, is called
// from many threads, and on a device must be trivially copyable. Its own arithmetic is the caller's
// to keep reproducible.
#pragma once

#include "reduction.hpp"

namespace reprosum {
namespace detail {

template <class Function, class... Elements>
using term_t = std::decay_t<std::invoke_result_t<const Function&, const Elements&...>>;

template <class T>
constexpr element_size size_of_element() {
  if constexpr (std::is_void_v<T>) {
    return {};
  } else {
    static_assert(std::is_trivially_copyable_v<T>,
                  "reprosum: the elements must be trivially copyable");
    return {sizeof(T), alignof(T)};
  }
}

// With one array, Y is void. The problem has yet to be checked.
template <class... Options, class X, class Y, class Function>
auto transformed(const X* x, const Y* y, const Function& function, const row_layout& layout,
                 output_array out) {
  using method = method_t<void, Options...>;
  typed<reduce_problem, method, function_terms<method, Function, X, Y>> problem(
      {facts_for<operation::sum>(), false, {x, {}}, {y, {}}, layout, out}, {function});
  problem.sizes[0] = size_of_element<X>();
  problem.sizes[1] = size_of_element<Y>();
  return problem;
}

inline constexpr const void* no_array = nullptr;

template <class Result, class... Options, class Executor, class X, class Y, class Function>
Result transform_value(const Executor& where, const X* x, const Y* y, const Function& function,
                       const row_layout& layout) {
  return value_by<Result, double>(where, [&](output_array out) {
    return transformed<Options...>(x, y, function, layout, out);
  });
}

template <class... Options, class Executor, class X, class Y, class Function, class Out>
auto transform_async(const Executor& where, const X* x, const Y* y, u64 n, const Function& function,
                     Out* result) {
  const row_layout layout = whole_array_layout(n, !std::is_void_v<Y>, {});
  return submit(async_call{}, where,
                checked(transformed<Options...>(x, y, function, layout, output_of<false>(result))));
}

// `y_shape` is null where y is no_array.
template <class... Options, class Call, class Executor, class X, class Y, class Function, class Out>
auto transform_axes(Call call, const Executor& where, const array_view<X>& x, const Y* y,
                    const strided_shape* y_shape, const dims& axes, const Function& function,
                    const array_view<Out>& out) {
  const row_layout layout =
      axes_layout(x.shape(), y_shape, {axes.size(), axes.data()}, out.shape(), {});
  return submit(call, where,
                checked(transformed<Options...>(x.data(), y, function, layout,
                                                output_of<false>(out.data()))));
}

}  // namespace detail

template <class Out = void, class Executor, class X, class Function, class... Options,
          detail::if_executor<Executor> = 0, detail::if_options<Options...> = 0>
[[nodiscard]] auto transform_sum(const Executor& where, const X* x, std::uint64_t n,
                                 Function function, Options... /*options*/) {
  return detail::transform_value<detail::result_t<Out, detail::term_t<Function, X>>, Options...>(
      where, x, detail::no_array, function, detail::whole_array_layout(n, false, {}));
}

template <class Out = void, class Executor, class X, class Y, class Function, class... Options,
          detail::if_executor<Executor> = 0, detail::if_options<Options...> = 0>
[[nodiscard]] auto transform_sum(const Executor& where, const X* x, const Y* y, std::uint64_t n,
                                 Function function, Options... /*options*/) {
  return detail::transform_value<detail::result_t<Out, detail::term_t<Function, X, Y>>, Options...>(
      where, x, y, function, detail::whole_array_layout(n, true, {}));
}

template <class Out = void, class Range, class Function, class... Options,
          detail::if_range<const Range> = 0, detail::if_options<Options...> = 0>
[[nodiscard]] auto transform_sum(const Range& x, Function function, Options... /*options*/) {
  using term = detail::term_t<Function, detail::range_element_t<Range>>;
  const auto elements = detail::input_range(x);
  return detail::transform_value<detail::result_t<Out, term>, Options...>(
      on_cpu(), elements.data, detail::no_array, function,
      detail::range_layout(elements, nullptr, {}));
}

template <class Executor, class X, class Function, class Out, class... Options,
          detail::if_executor<Executor> = 0, detail::if_options<Options...> = 0>
auto transform_sum_async(const Executor& where, const X* x, std::uint64_t n, Function function,
                         Out* result, Options... /*options*/) {
  return detail::transform_async<Options...>(where, x, detail::no_array, n, function, result);
}

template <class Executor, class X, class Y, class Function, class Out, class... Options,
          detail::if_executor<Executor> = 0, detail::if_options<Options...> = 0>
auto transform_sum_async(const Executor& where, const X* x, const Y* y, std::uint64_t n,
                         Function function, Out* result, Options... /*options*/) {
  return detail::transform_async<Options...>(where, x, y, n, function, result);
}

template <class Executor, class X, class Function, class Out, class... Options,
          detail::if_options<Options...> = 0>
auto transform_sum(const Executor& where, const array_view<X>& x, const dims& axes,
                   Function function, const array_view<Out>& out, Options... /*options*/) {
  return detail::transform_axes<Options...>(detail::blocking_call{}, where, x, detail::no_array,
                                            nullptr, axes, function, out);
}

template <class Executor, class X, class Y, class Function, class Out, class... Options,
          detail::if_options<Options...> = 0>
auto transform_sum(const Executor& where, const array_view<X>& x, const array_view<Y>& y,
                   const dims& axes, Function function, const array_view<Out>& out,
                   Options... /*options*/) {
  const detail::strided_shape y_shape = y.shape();
  return detail::transform_axes<Options...>(detail::blocking_call{}, where, x, y.data(), &y_shape,
                                            axes, function, out);
}

template <class Executor, class X, class Function, class Out, class... Options,
          detail::if_options<Options...> = 0>
auto transform_sum_async(const Executor& where, const array_view<X>& x, const dims& axes,
                         Function function, const array_view<Out>& out, Options... /*options*/) {
  return detail::transform_axes<Options...>(detail::async_call{}, where, x, detail::no_array,
                                            nullptr, axes, function, out);
}

template <class Executor, class X, class Y, class Function, class Out, class... Options,
          detail::if_options<Options...> = 0>
auto transform_sum_async(const Executor& where, const array_view<X>& x, const array_view<Y>& y,
                         const dims& axes, Function function, const array_view<Out>& out,
                         Options... /*options*/) {
  const detail::strided_shape y_shape = y.shape();
  return detail::transform_axes<Options...>(detail::async_call{}, where, x, y.data(), &y_shape,
                                            axes, function, out);
}

}  // namespace reprosum
