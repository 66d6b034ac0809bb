// The operations in which an OpenCL buffer or an expression stands for a pointer. Each makes the
// problem that its form for pointers makes.
#pragma once

#include "../backend/opencl/engine.hpp"
#include "../backend/opencl/expression.hpp"
#include "cumsum.hpp"
#include "statistics.hpp"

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

// Each array is a pointer, a buffer or an expression, and not all are pointers.
template <class Executor, class... Arrays>
using if_form = std::enable_if_t<is_executor<Executor> && (is_own_kind<Arrays> || ...),
                                 decltype((std::declval<element_t<Arrays>*>(), ...), int{})>;

// One call, whose terms are `x`. It makes problems that have yet to be checked.
template <class Executor, class X>
class call {
  using T = value_t<X>;

 public:
  call(const Executor& where, const X& x) : on{where, {}}, x_(x) {
    if constexpr (is_expression<X>) on.buffers = expression_access::buffers_of(x);
  }

  template <class Array>
  auto* address_of(const Array& array) {
    static_assert(!is_expression<Array>,
                  "reprosum: an expression is only for the input of sum, accumulate or cumsum; "
                  "for a dot product, sum one that has the product");
    return on.buffers.address_of(array);
  }

  template <class... Options>
  auto sum_into(output_array out, u64 n, const Options&... options) {
    const reduction<operation::sum, T, Options...> form(options...);
    if constexpr (is_expression<X>) {
      const row_layout layout{index_space::line(1, {}), index_space::line(n, {0, 1, 0}), {}};
      return of_expression(form.of_layout(&unread, nullptr, layout, out));
    } else {
      const range_view<const T> terms(address_of(x_), n);
      return form.of_ranges(terms, terms, out);
    }
  }

  template <class Method>
  auto sum_onto(accumulator<Method>* running, u64 n, bool is_on_host) {
    static_assert(check_term_type<Method, T>());
    return going_on(sum_into({}, n, Method{}), running, is_on_host);
  }

  template <class Out, class... Options>
  auto scan_into(const Out& out, u64 n, const Options&... options) {
    if constexpr (is_expression<X>) {
      return of_expression(scan_of_line<true>(&unread, address_of(out), n, {0, 1, 1}, options...));
    } else {
      return scan_of_array(static_cast<const T*>(address_of(x_)), address_of(out), n, options...);
    }
  }

  template <class Out, class Method>
  auto scan_from(accumulator<Method>* running, const Out& out, u64 n, bool is_on_host) {
    static_assert(check_term_type<Method, T>());
    return going_on(scan_into(out, n, Method{}), running, is_on_host);
  }

  with_buffers<Executor> on;

 private:
  // An expression's problem stands still on this input, and counts `i` in its `y` offset.
  static inline const T unread{};

  template <class Problem, class Method>
  [[nodiscard]] auto of_expression(const typed<Problem, Method>& problem) const {
    return typed<Problem, Method, text_terms>(
        problem, expression_access::terms_of(x_, problem.layout.terms.size));
  }

  const X& x_;
};

}  // namespace detail::opencl

template <class Out = void, class Executor, class X, class... Options,
          detail::opencl::if_form<Executor, X> = 0, detail::if_options<Options...> = 0>
[[nodiscard]] auto sum(const Executor& where, const X& x, std::uint64_t n, Options... options) {
  detail::opencl::call call(where, x);
  return detail::value_by<Out, detail::opencl::value_t<X>>(
      call.on, [&](detail::output_array out) { return call.sum_into(out, n, options...); });
}

template <class Executor, class X, class Result, class... Options,
          detail::opencl::if_form<Executor, X, Result> = 0, detail::if_options<Options...> = 0>
auto sum_async(const Executor& where, X x, std::uint64_t n, Result result, Options... options) {
  detail::opencl::call call(where, x);
  constexpr bool is_complex = detail::is_complex<detail::opencl::value_t<X>>;
  const auto out = detail::output_of<is_complex>(call.address_of(result));
  return detail::submit(detail::async_call{}, call.on,
                        detail::checked(call.sum_into(out, n, options...)));
}

template <class Out = void, class Executor, class X, class Y, class... Options,
          detail::opencl::if_form<Executor, X, Y> = 0, detail::if_options<Options...> = 0>
[[nodiscard]] auto dot(const Executor& where, X x, Y y, std::uint64_t n, Options... options) {
  detail::opencl::call call(where, x);
  return reprosum::dot<Out>(call.on, call.address_of(x), call.address_of(y), n, options...);
}

template <class Executor, class X, class Y, class Result, class... Options,
          detail::opencl::if_form<Executor, X, Y, Result> = 0, detail::if_options<Options...> = 0>
auto dot_async(const Executor& where, X x, Y y, std::uint64_t n, Result result,
               Options... options) {
  detail::opencl::call call(where, x);
  return reprosum::dot_async(call.on, call.address_of(x), call.address_of(y), n,
                             call.address_of(result), options...);
}

template <class Out = void, class Executor, class X, class Y, class... Options,
          detail::opencl::if_form<Executor, X, Y> = 0, detail::if_options<Options...> = 0>
[[nodiscard]] auto dotc(const Executor& where, X x, Y y, std::uint64_t n, Options... options) {
  detail::opencl::call call(where, x);
  return reprosum::dotc<Out>(call.on, call.address_of(x), call.address_of(y), n, options...);
}

template <class Executor, class X, class Y, class Result, class... Options,
          detail::opencl::if_form<Executor, X, Y, Result> = 0, detail::if_options<Options...> = 0>
auto dotc_async(const Executor& where, X x, Y y, std::uint64_t n, Result result,
                Options... options) {
  detail::opencl::call call(where, x);
  return reprosum::dotc_async(call.on, call.address_of(x), call.address_of(y), n,
                              call.address_of(result), options...);
}

template <class Executor, class Method, class X, detail::opencl::if_form<Executor, X> = 0>
void accumulate(const Executor& where, accumulator<Method>& running, const X& x, std::uint64_t n) {
  detail::opencl::call call(where, x);
  detail::submit(detail::blocking_call{}, call.on, call.sum_onto(&running, n, true));
}

template <class Executor, class Running, class X, detail::opencl::if_form<Executor, Running, X> = 0>
auto accumulate_async(const Executor& where, Running running, X x, std::uint64_t n) {
  detail::opencl::call call(where, x);
  return detail::submit(detail::async_call{}, call.on,
                        call.sum_onto(call.address_of(running), n, false));
}

template <class Executor, class X, class Out, class... Options,
          detail::opencl::if_form<Executor, X, Out> = 0, detail::if_options<Options...> = 0>
void cumsum(const Executor& where, X x, Out out, std::uint64_t n, Options... options) {
  detail::opencl::call call(where, x);
  detail::scan_now(call.on, detail::checked(call.scan_into(out, n, options...)));
}

template <class Executor, class X, class Out, class... Options,
          detail::opencl::if_form<Executor, X, Out> = 0, detail::if_options<Options...> = 0>
auto cumsum_async(const Executor& where, X x, Out out, std::uint64_t n, Options... options) {
  detail::opencl::call call(where, x);
  return detail::submit(detail::async_call{}, call.on,
                        detail::checked(call.scan_into(out, n, options...)));
}

template <class Executor, class X, class Out, class Method,
          detail::opencl::if_form<Executor, X, Out> = 0>
[[nodiscard]] accumulator<Method> cumsum(const Executor& where, X x, Out out, std::uint64_t n,
                                         accumulator<Method> start) {
  detail::opencl::call call(where, x);
  detail::scan_now(call.on, call.scan_from(&start, out, n, true));
  return start;
}

template <class Executor, class X, class Out, class Running,
          detail::opencl::if_form<Executor, X, Out, Running> = 0>
auto cumsum_async(const Executor& where, X x, Out out, std::uint64_t n, Running running) {
  detail::opencl::call call(where, x);
  return detail::submit(detail::async_call{}, call.on,
                        call.scan_from(call.address_of(running), out, n, false));
}

}  // namespace reprosum
