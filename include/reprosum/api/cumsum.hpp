// Cumulative sums. The output may be the input, and must otherwise be apart from it.
#pragma once

#include "accumulate.hpp"
#include "layouts.hpp"
#include "submit.hpp"

namespace reprosum {
namespace detail {

template <class T>
inline constexpr complex_parts scan_parts =
    is_complex<T> ? complex_parts::apart : complex_parts::none;

inline bool is_reversed(prefix kind) {
  return kind == prefix::reversed || kind == prefix::reversed_exclusive;
}

inline bool is_exclusive(prefix kind) {
  return kind == prefix::exclusive || kind == prefix::reversed_exclusive;
}

template <class Method>
REPROSUM_OUT_OF_LINE void check_scan_task(const scan_task<Method>& task) {
  check_capacity<Method>(task.layout.terms.size);
  const auto same_steps = [](const index_space& space) {
    for (int i = 0; i < space.rank; ++i) {
      const dimension& it = space.dimensions[i];
      if (it.extent > 1 && it.step.x != it.step.out) return false;
    }
    return true;
  };
  check_regions(task, same_steps(task.layout.rows) && same_steps(task.layout.terms));
}

template <class Method, class Call, class Executor, class T, class Out>
auto submit_scan(Call call, const Executor& where, const T* x, Out* out, const row_layout& layout,
                 prefix kind) {
  const scan_task<Method> task{
      input_of<Method>(x), layout, output_of<is_complex<T>>(out), is_exclusive(kind), {}};
  check_scan_task(task);
  return submit(call, where, task);
}

template <class Method, class Call, class Executor, class T>
auto submit_plain_scan(Call /*call*/, const Executor& where, const T* x, T* out, u64 n) {
  check_scan<Method>(x, out, n);
  const auto work = running_job<Method, T>(x, out, n, nullptr);
  if constexpr (std::is_same_v<Call, async_call>) {
    return engine<Executor>::scan_async(where, work);
  } else if (n != 0) {
    engine<Executor>::scan(where, work);
  }
}

template <class Call, class Executor, class T, class Out, class... Options>
auto scan_array(Call call, const Executor& where, const T* x, Out* out, u64 n,
                const Options&... options) {
  using method = method_t<prefix, Options...>;
  constexpr bool may_be_plain = std::is_same_v<T, Out> && !is_complex<T>;
  if constexpr (may_be_plain && (is_method<Options> && ...)) {
    return submit_plain_scan<method>(call, where, x, out, n);
  } else {
    const auto kind = option_in<prefix>(options...);
    if constexpr (may_be_plain) {
      if (kind == prefix::inclusive) return submit_plain_scan<method>(call, where, x, out, n);
    }
    const row_layout layout = layout_builder(scan_parts<T>).scan(n, {1, 0, 1}, is_reversed(kind));
    return submit_scan<method>(call, where, x, out, layout, kind);
  }
}

template <class Call, class Executor, class T, class Out, class... Options>
auto scan_along(Call call, const Executor& where, const array_view<T>& x, std::int64_t axis,
                const array_view<Out>& out, const Options&... options) {
  const auto kind = option_in<prefix>(options...);
  return submit_scan<method_t<prefix, Options...>>(
      call, where, x.data(), out.data(),
      scan_layout(x, axis, out, scan_parts<T>, is_reversed(kind)), kind);
}

}  // namespace detail

/// Sets out[i] to the sum of x[0..i], or of the terms that a `prefix` option names.
template <class Executor, class T, class Out, class... Options, detail::if_executor<Executor> = 0,
          detail::if_options<Options...> = 0>
void cumsum(const Executor& where, const T* x, Out* out, std::uint64_t n, Options... options) {
  detail::scan_array(detail::blocking_call{}, where, x, out, n, options...);
}

template <class Executor, class T, class Out, class... Options, detail::if_executor<Executor> = 0,
          detail::if_options<Options...> = 0>
auto cumsum_async(const Executor& where, const T* x, Out* out, std::uint64_t n,
                  Options... options) {
  return detail::scan_array(detail::async_call{}, where, x, out, n, options...);
}

template <class Executor, class In, class Out, class... Options, detail::if_executor<Executor> = 0,
          detail::if_range<const In> = 0, detail::if_range<Out> = 0,
          detail::if_options<Options...> = 0>
void cumsum(const Executor& where, const In& x, Out&& out, Options... options) {
  reprosum::cumsum(where, std::data(x), std::data(out), detail::common_size(x, out, "output"),
                   options...);
}

template <class In, class Out, class... Options, detail::if_range<const In> = 0,
          detail::if_range<Out> = 0, detail::if_options<Options...> = 0>
void cumsum(const In& x, Out&& out, Options... options) {
  reprosum::cumsum(on_cpu(), x, out, options...);
}

/// Along one axis. The output has the input's shape.
template <class Executor, class T, class Out, class... Options, detail::if_executor<Executor> = 0,
          detail::if_options<Options...> = 0>
void cumsum(const Executor& where, const array_view<T>& x, std::int64_t axis,
            const array_view<Out>& out, Options... options) {
  detail::scan_along(detail::blocking_call{}, where, x, axis, out, options...);
}

template <class Executor, class T, class Out, class... Options, detail::if_executor<Executor> = 0,
          detail::if_options<Options...> = 0>
auto cumsum_async(const Executor& where, const array_view<T>& x, std::int64_t axis,
                  const array_view<Out>& out, Options... options) {
  return detail::scan_along(detail::async_call{}, where, x, axis, out, options...);
}

/// Goes on from the terms in `start`. Returns `start` with x[0..n) added.
template <class Executor, class T, class Method, detail::if_executor<Executor> = 0>
[[nodiscard]] accumulator<Method> cumsum(const Executor& where, const T* x, T* out, std::uint64_t n,
                                         accumulator<Method> start) {
  detail::check_scan(x, out, n, detail::accumulator_access::state_of(start));
  if (n != 0) detail::engine<Executor>::scan(where, detail::running_job(x, out, n, &start));
  return start;
}

template <class Executor, class In, class Out, class Method, detail::if_executor<Executor> = 0,
          detail::if_range<const In> = 0, detail::if_range<Out> = 0>
[[nodiscard]] accumulator<Method> cumsum(const Executor& where, const In& x, Out&& out,
                                         const accumulator<Method>& start) {
  return reprosum::cumsum(where, std::data(x), std::data(out),
                          detail::common_size(x, out, "output"), start);
}

template <class In, class Out, class Method, detail::if_range<const In> = 0,
          detail::if_range<Out> = 0>
[[nodiscard]] accumulator<Method> cumsum(const In& x, Out&& out, const accumulator<Method>& start) {
  return reprosum::cumsum(on_cpu(), x, out, start);
}

/// Goes on from `*running`, which may be in device memory, and leaves the final state there.
template <class Executor, class T, class Method, detail::if_executor<Executor> = 0>
auto cumsum_async(const Executor& where, const T* x, T* out, std::uint64_t n,
                  accumulator<Method>* running) {
  detail::check_scan<Method>(x, out, n);
  detail::check_target(running, "accumulator", x, n);
  detail::check_target(running, "accumulator", out, n);
  return detail::engine<Executor>::scan_async(where, detail::running_job(x, out, n, running));
}

}  // namespace reprosum
