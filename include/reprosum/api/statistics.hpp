// sum, nansum, asum, mean, norm, variance and stddev. Each has the same forms:
//
//   op<Out>(where, x, n, options...)          returns the result; <Out> may be left out
//   op<Out>([where,] range, options...)       the same
//   op_async(where, x, n, Out* result, options...)
//   op(where, view, axes, out_view, options...), and op_async with the same arguments
//
// Each checks its arguments before it reads or writes anything. What an async call points to must
// stay alive until its work is done.
#pragma once

#include "../cpu/engine.hpp"
#include "../problem/layout_builder.hpp"
#include "../problem/submit.hpp"
#include "arguments.hpp"

namespace reprosum {
namespace detail {

constexpr complex_parts parts_for(statistic kind) {
  return is_real_valued(kind) ? complex_parts::together : complex_parts::apart;
}

template <statistic kind, class T, class... Options>
struct statistic_of {
  static constexpr complex_parts parts = is_complex<T> ? parts_for(kind) : complex_parts::none;

  using method = method_t<std::conditional_t<is_spread(kind), ddof, void>, Options...>;
  using usual_result = std::conditional_t<is_real_valued(kind), part_t<T>, T>;

  template <class Call, class Executor, class Out>
  static auto of_rows(Call call, const Executor& where, const T* x, const row_layout& layout,
                      Out* out, const Options&... options) {
    static_assert(!has_float_bins<method> || !(is_spread(kind) || kind == statistic::norm),
                  "reprosum: norm, variance and stddev need exact or double bins");
    static_assert(!is_spread(kind) || !std::is_same_v<method, binned<double, 2>>,
                  "reprosum: variance and stddev need 3 bins or more, to hold a whole double");
    const epilogue what = epilogue_for(kind, is_complex<T>, type_of<part_t<T>>, layout,
                                       option_in<ddof>(options...).value);
    using iterator = std::conditional_t<kind == statistic::sum, plain_terms,
                                        array_terms<is_complex<T> && pairs_parts(kind)>>;
    return submit_reduction<method>(call, where, iterator{input_of<method>(x)}, layout, what,
                                    output_of<parts == complex_parts::apart>(out));
  }

  template <class Call, class Executor, class Out>
  static auto of_array(Call call, const Executor& where, const T* x, u64 n, Out* result,
                       [[maybe_unused]] const Options&... options) {
    if constexpr (kind == statistic::sum && !is_complex<T>) {
      check_input<method>(x, n);
      const job<method, stored_t<T>> work{reinterpret_cast<const stored_t<T>*>(x), n, nullptr,
                                          output_of<false>(result), nullptr};
      if constexpr (std::is_same_v<Call, async_call>) {
        check_target(result, "result", x, n);
        return engine<Executor>::reduce_async(where, work);
      } else if (n != 0) {
        engine<Executor>::reduce(where, work);
      }
    } else {
      return of_rows(call, where, x, whole_array_layout(n, false, parts), result, options...);
    }
  }

  template <class Chosen, class Executor>
  static auto value(const Executor& where, const T* x, u64 n, const Options&... options) {
    result_t<Chosen, usual_result> result{};
    of_array(blocking_call{}, where, x, n, &result, options...);
    return result;
  }

  template <class Chosen, class Executor, bool has_strides>
  static auto value(const Executor& where, range_view<const T, has_strides> x,
                    const Options&... options) {
    if constexpr (has_strides) {
      line_up(x);
      if (!x.is_contiguous()) {
        result_t<Chosen, usual_result> result{};
        of_rows(blocking_call{}, where, x.data, range_layout(x, nullptr, parts), &result,
                options...);
        return result;
      }
    }
    return value<Chosen>(where, x.data, x.size, options...);
  }

  template <class Call, class Executor, class In, class Out>
  static auto along(Call call, const Executor& where, const array_view<In>& x, const dims& axes,
                    const array_view<Out>& out, const Options&... options) {
    return of_rows(call, where, x.data(), axes_layout(x, nullptr, axes, out, parts), out.data(),
                   options...);
  }
};

}  // namespace detail

#define REPROSUM_STATISTIC_OF(name, T) \
  detail::statistic_of<detail::statistic::name, std::remove_cv_t<T>, Options...>

#define REPROSUM_STATISTIC(name)                                                                \
  template <class Out = void, class Executor, class T, class... Options,                        \
            detail::if_executor<Executor> = 0, detail::if_options<Options...> = 0>              \
  [[nodiscard]] auto name(const Executor& where, const T* x, std::uint64_t n,                   \
                          Options... options) {                                                 \
    return REPROSUM_STATISTIC_OF(name, T)::template value<Out>(where, x, n, options...);        \
  }                                                                                             \
                                                                                                \
  template <class Out = void, class Executor, class Range, class... Options,                    \
            detail::if_executor<Executor> = 0, detail::if_range<const Range> = 0,               \
            detail::if_options<Options...> = 0>                                                 \
  [[nodiscard]] auto name(const Executor& where, const Range& x, Options... options) {          \
    return REPROSUM_STATISTIC_OF(name, detail::range_element_t<Range>)::template value<Out>(    \
        where, detail::input_range(x), options...);                                             \
  }                                                                                             \
                                                                                                \
  template <class Out = void, class Range, class... Options, detail::if_range<const Range> = 0, \
            detail::if_options<Options...> = 0>                                                 \
  [[nodiscard]] auto name(const Range& x, Options... options) {                                 \
    return reprosum::name<Out>(on_cpu(), x, options...);                                        \
  }                                                                                             \
                                                                                                \
  template <class Executor, class T, class Out, class... Options,                               \
            detail::if_executor<Executor> = 0, detail::if_options<Options...> = 0>              \
  auto name##_async(const Executor& where, const T* x, std::uint64_t n, Out* result,            \
                    Options... options) {                                                       \
    return REPROSUM_STATISTIC_OF(name, T)::of_array(detail::async_call{}, where, x, n, result,  \
                                                    options...);                                \
  }                                                                                             \
                                                                                                \
  REPROSUM_STATISTIC_ALONG(name, name, blocking_call)                                           \
  REPROSUM_STATISTIC_ALONG(name##_async, name, async_call)

#define REPROSUM_STATISTIC_ALONG(function, name, call)                                             \
  template <class Executor, class T, class Out, class... Options,                                  \
            detail::if_executor<Executor> = 0, detail::if_options<Options...> = 0>                 \
  auto function(const Executor& where, const array_view<T>& x, const dims& axes,                   \
                const array_view<Out>& out, Options... options) {                                  \
    return REPROSUM_STATISTIC_OF(name, T)::along(detail::call{}, where, x, axes, out, options...); \
  }

REPROSUM_STATISTIC(sum)
/// The sum of the elements that are not NaN.
REPROSUM_STATISTIC(nansum)
/// The sum of the magnitudes; for complex numbers, of both parts' magnitudes, as in BLAS.
REPROSUM_STATISTIC(asum)
/// Finite even where the sum overflows, and NaN if there is no element.
REPROSUM_STATISTIC(mean)
/// The Euclidean norm, with no overflow or underflow on the way.
REPROSUM_STATISTIC(norm)
/// The squared deviations from the mean, divided by n - ddof; NaN unless that is positive.
REPROSUM_STATISTIC(variance)
REPROSUM_STATISTIC(stddev)

#undef REPROSUM_STATISTIC
#undef REPROSUM_STATISTIC_ALONG
#undef REPROSUM_STATISTIC_OF

}  // namespace reprosum
