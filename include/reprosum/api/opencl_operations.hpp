// The operations in which a buffer or an expression stands for a pointer.
#pragma once

#include "../backend/opencl/driver.hpp"
#include "../backend/opencl/expression.hpp"
#include "reduction.hpp"

namespace reprosum {
namespace detail::opencl {

template <class Array>
inline constexpr bool is_expression = false;
template <class T>
inline constexpr bool is_expression<reprosum::opencl::expression<T>> = true;

template <class Array>
inline constexpr bool is_own_kind = is_expression<Array>;
template <class T>
inline constexpr bool is_own_kind<reprosum::opencl::buffer<T>> = true;

template <class... Arrays>
using if_any_own = std::enable_if_t<(is_own_kind<Arrays> || ...),
                                    decltype((std::declval<element_t<Arrays>*>(), ...), int{})>;

template <class Method, class Array>
request terms_of(const Array& x, u64 n) {
  using T = value_t<Array>;
  constexpr int parts = is_complex<T> ? 2 : 1;
  const number_type type = input_of<Method>(static_cast<const T*>(nullptr)).type;
  return elements_request(method_facts::of<Method>(), location_of(x), type, n, parts, parts);
}

template <class Method, class T>
request terms_of(const reprosum::opencl::expression<T>& terms, u64 n) {
  static_assert(check_term_type<Method, T>());
  return expression_access::request_for(method_facts::of<Method>(), terms, n);
}

template <class Method, class X, class Y>
request products_of(const X& x, const Y& y, u64 n, bool conjugate) {
  using T = value_t<X>;
  static_assert(!is_expression<X> && !is_expression<Y>,
                "reprosum: dot takes no expression; sum one that has the product");
  static_assert(std::is_same_v<T, value_t<Y>>, "reprosum: x and y must have one type");
  const number_type type = input_of<Method>(static_cast<const T*>(nullptr)).type;
  return products_request(method_facts::of<Method>(), location_of(x), location_of(y), type,
                          checked_product(n, is_complex<T> ? 2 : 1, "terms"), is_complex<T>,
                          conjugate);
}

template <class Input, class Out>
request into(request it, const Out& out, bool scans = false, prefix kind = {}) {
  it.out_type = output_of<is_complex<value_t<Input>>>(static_cast<element_t<Out>*>(nullptr)).type;
  it.out = location_of(out);
  it.scans = scans;
  it.kind = kind;
  if (!it.out.exists() && (!scans || it.n != 0)) check_not_null(nullptr, "output");
  return it;
}

template <class Input, class Running>
request going_on(request it, const Running& running) {
  static_assert(!is_complex<value_t<Input>>, "reprosum: an accumulator holds real terms");
  static_assert(!std::is_const_v<element_t<Running>>,
                "reprosum: the accumulator must not be const");
  it.running = location_of(running);
  if (!it.running.exists()) check_not_null(nullptr, "accumulator");
  return it;
}

template <class Running>
using method_of = typename value_t<Running>::method_type;

template <class X, class Out, class... Options>
request scan_of(const X& x, const Out& out, u64 n, const Options&... options) {
  return into<X>(terms_of<method_t<prefix, Options...>>(x, n), out, true,
                 option_in<prefix>(options...));
}

template <class X, class Out, class Running>
request scan_from(const X& x, const Out& out, u64 n, const Running& running) {
  return going_on<X>(into<X>(terms_of<method_of<Running>>(x, n), out, true), running);
}

}  // namespace detail::opencl

template <class Out = void, class Executor, class X, class... Options,
          detail::if_executor<Executor> = 0, detail::opencl::if_any_own<X> = 0,
          detail::if_options<Options...> = 0>
[[nodiscard]] auto sum(const Executor& where, const X& x, std::uint64_t n, Options... /*options*/) {
  using namespace detail::opencl;
  detail::result_t<Out, value_t<X>> result{};
  perform(detail::blocking_call{}, where,
          into<X>(terms_of<detail::method_t<void, Options...>>(x, n), &result));
  return result;
}

template <class Executor, class X, class Result, class... Options,
          detail::if_executor<Executor> = 0, detail::opencl::if_any_own<X, Result> = 0,
          detail::if_options<Options...> = 0>
auto sum_async(const Executor& where, X x, std::uint64_t n, Result result, Options... /*options*/) {
  using namespace detail::opencl;
  return perform(detail::async_call{}, where,
                 into<X>(terms_of<detail::method_t<void, Options...>>(x, n), result));
}

#define REPROSUM_OPENCL_DOT(name, conjugate)                                                    \
  template <class Out = void, class Executor, class X, class Y, class... Options,               \
            detail::if_executor<Executor> = 0, detail::opencl::if_any_own<X, Y> = 0,            \
            detail::if_options<Options...> = 0>                                                 \
  [[nodiscard]] auto name(const Executor& where, X x, Y y, std::uint64_t n,                     \
                          Options... /*options*/) {                                             \
    using namespace detail::opencl;                                                             \
    detail::result_t<Out, value_t<X>> result{};                                                 \
    perform(                                                                                    \
        detail::blocking_call{}, where,                                                         \
        into<X>(products_of<detail::method_t<void, Options...>>(x, y, n, conjugate), &result)); \
    return result;                                                                              \
  }                                                                                             \
                                                                                                \
  template <class Executor, class X, class Y, class Result, class... Options,                   \
            detail::if_executor<Executor> = 0, detail::opencl::if_any_own<X, Y, Result> = 0,    \
            detail::if_options<Options...> = 0>                                                 \
  auto name##_async(const Executor& where, X x, Y y, std::uint64_t n, Result result,            \
                    Options... /*options*/) {                                                   \
    using namespace detail::opencl;                                                             \
    return perform(                                                                             \
        detail::async_call{}, where,                                                            \
        into<X>(products_of<detail::method_t<void, Options...>>(x, y, n, conjugate), result));  \
  }

REPROSUM_OPENCL_DOT(dot, false)
REPROSUM_OPENCL_DOT(dotc, true)

#undef REPROSUM_OPENCL_DOT

template <class Executor, class Method, class X, detail::if_executor<Executor> = 0,
          detail::opencl::if_any_own<X> = 0>
void accumulate(const Executor& where, accumulator<Method>& running, const X& x, std::uint64_t n) {
  using namespace detail::opencl;
  request it = terms_of<Method>(x, n);
  runtime<Executor>::with_session(where, [](auto& session) { session.wait(); });
  detail::check_room(detail::accumulator_access::state_of(running), n);
  perform(detail::blocking_call{}, where, going_on<X>(std::move(it), &running));
}

template <class Executor, class Running, class X, detail::if_executor<Executor> = 0,
          detail::opencl::if_any_own<Running, X> = 0>
auto accumulate_async(const Executor& where, Running running, X x, std::uint64_t n) {
  using namespace detail::opencl;
  return perform(detail::async_call{}, where,
                 going_on<X>(terms_of<method_of<Running>>(x, n), running));
}

template <class Executor, class X, class Out, class... Options, detail::if_executor<Executor> = 0,
          detail::opencl::if_any_own<X, Out> = 0, detail::if_options<Options...> = 0>
void cumsum(const Executor& where, X x, Out out, std::uint64_t n, Options... options) {
  detail::opencl::perform(detail::blocking_call{}, where,
                          detail::opencl::scan_of(x, out, n, options...));
}

template <class Executor, class X, class Out, class... Options, detail::if_executor<Executor> = 0,
          detail::opencl::if_any_own<X, Out> = 0, detail::if_options<Options...> = 0>
auto cumsum_async(const Executor& where, X x, Out out, std::uint64_t n, Options... options) {
  return detail::opencl::perform(detail::async_call{}, where,
                                 detail::opencl::scan_of(x, out, n, options...));
}

template <class Executor, class X, class Out, class Method, detail::if_executor<Executor> = 0,
          detail::opencl::if_any_own<X, Out> = 0>
[[nodiscard]] accumulator<Method> cumsum(const Executor& where, X x, Out out, std::uint64_t n,
                                         accumulator<Method> start) {
  detail::check_room(detail::accumulator_access::state_of(start), n);
  detail::opencl::perform(detail::blocking_call{}, where,
                          detail::opencl::scan_from(x, out, n, &start));
  return start;
}

template <class Executor, class X, class Out, class Running, detail::if_executor<Executor> = 0,
          detail::opencl::if_any_own<X, Out, Running> = 0>
auto cumsum_async(const Executor& where, X x, Out out, std::uint64_t n, Running running) {
  return detail::opencl::perform(detail::async_call{}, where,
                                 detail::opencl::scan_from(x, out, n, running));
}

}  // namespace reprosum
