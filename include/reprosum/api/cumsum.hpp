// Cumulative sums. The output may be the input, and must otherwise be apart from it.
#pragma once

#include "../problem/layout_builder.hpp"
#include "../problem/submit.hpp"
#include "accumulate.hpp"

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
REPROSUM_OUT_OF_LINE void check_scan_problem(const scan_problem<Method>& problem) {
  check_capacity<Method>(problem.layout.terms.size);
  const auto same_steps = [](const index_space& space) {
    for (int i = 0; i < space.rank; ++i) {
      const dimension& it = space.dimensions[i];
      if (it.extent > 1 && it.step.x != it.step.out) return false;
    }
    return true;
  };
  check_regions(problem, same_steps(problem.layout.rows) && same_steps(problem.layout.terms));
}

template <class Method, class T, class Out>
scan_problem<Method> checked_scan(const T* x, Out* out, const row_layout& layout, prefix kind) {
  const scan_problem<Method> problem{
      input_of<Method>(x), layout, output_of<is_complex<T>>(out), is_exclusive(kind), {}};
  check_scan_problem(problem);
  return problem;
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
    return submit(call, where, checked_scan<method>(x, out, layout, kind));
  }
}

template <class Call, class Executor, class T, class Out, class... Options>
auto scan_along(Call call, const Executor& where, const array_view<T>& x, std::int64_t axis,
                const array_view<Out>& out, const Options&... options) {
  const auto kind = option_in<prefix>(options...);
  const row_layout layout = scan_layout(x, axis, out, scan_parts<T>, is_reversed(kind));
  return submit(call, where,
                checked_scan<method_t<prefix, Options...>>(x.data(), out.data(), layout, kind));
}

template <class Method, class Executor, class T>
void scan_from(const Executor& where, const T* x, T* out, u64 n, accumulator<Method>& running) {
  check_scan(x, out, n, accumulator_access::state_of(running));
  if (n != 0) engine<Executor>::scan(where, running_job(x, out, n, &running));
}

// A cumulative sum of one range into another.
template <class Executor, class In, class Out>
class range_scan {
  using input = decltype(input_range(std::declval<const In&>()));
  using output = decltype(output_range(std::declval<Out&>()));
  static constexpr bool has_strides = input::has_strides || output::has_strides;

 public:
  range_scan(const In& x, Out& out) : range_scan(lined_up(input_range(x), output_range(out))) {}

  template <class... Options>
  void run(const Executor& where, const Options&... options) const {
    if (is_contiguous()) {
      scan_array(blocking_call{}, where, x_.data(), out_.data(), x_.size(), options...);
    } else if constexpr (has_strides) {
      submit(blocking_call{}, where,
             problem<method_t<prefix, Options...>>(option_in<prefix>(options...)));
    }
    out_.write_back();
  }

  template <class Method>
  void run_from(const Executor& where, accumulator<Method>& running) const {
    if (is_contiguous()) {
      scan_from(where, x_.data(), out_.data(), x_.size(), running);
    } else if constexpr (has_strides) {
      check_room(accumulator_access::state_of(running), x_.size());
      scan_problem<Method> going_on = problem<Method>(prefix::inclusive);
      going_on.running.start = going_on.running.finish = accumulator_access::state_at(&running);
      submit(blocking_call{}, where, going_on);
    }
    out_.write_back();
  }

  // Throws if run_from would refuse the arrays.
  template <class Method>
  void check() const {
    if (is_contiguous()) return check_scan<Method>(x_.data(), out_.data(), x_.size());
    problem<Method>(prefix::inclusive);
  }

 private:
  static std::pair<input, output> lined_up(input x, output out) {
    line_up(x, out, "output");
    return {x, out};
  }

  explicit range_scan(const std::pair<input, output>& both)
      : x_(both.first, spacing_for<Executor>, "input"),
        out_(both.second, spacing_for<Executor>, "output") {}

  [[nodiscard]] bool is_contiguous() const { return x_.step() == 1 && out_.step() == 1; }

  template <class Method>
  scan_problem<Method> problem(
      prefix kind) const {  // NOLINT(modernize-use-nodiscard): it also checks
    const row_layout layout = layout_builder(scan_parts<typename input::element>)
                                  .scan(x_.size(), {x_.step(), 0, out_.step()}, is_reversed(kind));
    return checked_scan<Method>(x_.data(), out_.data(), layout, kind);
  }

  range_line<const typename input::element> x_;
  range_line<typename output::element> out_;
};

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
  detail::range_scan<Executor, In, std::remove_reference_t<Out>>(x, out).run(where, options...);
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
  detail::scan_from(where, x, out, n, start);
  return start;
}

template <class Executor, class In, class Out, class Method, detail::if_executor<Executor> = 0,
          detail::if_range<const In> = 0, detail::if_range<Out> = 0>
[[nodiscard]] accumulator<Method> cumsum(const Executor& where, const In& x, Out&& out,
                                         accumulator<Method> start) {
  detail::range_scan<Executor, In, std::remove_reference_t<Out>>(x, out).run_from(where, start);
  return start;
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
