// Sums of the parts of an array that offsets or keys pick. Those are integers of 32 or 64 bits.
//
// A bad offset or key leaves the output as it was. A blocking call then throws
// std::invalid_argument. An async call writes its position to `*bad_position`, or else no_position.
#pragma once

#include "../cpu/engine.hpp"
#include "../problem/submit.hpp"
#include "arguments.hpp"

namespace reprosum {

inline constexpr std::uint64_t no_position = detail::no_position;

namespace detail {

inline void check_offsets(u64 bad_position, u64 n) {
  if (bad_position == no_position) return;
  refuse_argument("the offset at position " + std::to_string(bad_position) +
                  (bad_position != 0 ? " goes backwards, or is" : " is") +
                  " outside the input of " + std::to_string(n) + " elements");
}

inline void check_keys(u64 bad_position, u64 groups) {
  if (bad_position == no_position) return;
  refuse_argument("the key at position " + std::to_string(bad_position) + " is out of range for " +
                  std::to_string(groups) + " groups");
}

template <template <class> class Problem, class Method, class Call, class Executor>
REPROSUM_OUT_OF_LINE auto submit_indexed(Call call, const Executor& where,
                                         const Problem<Method>& problem) {
  check_capacity<Method>(problem.n);
  checked_product(max(problem.n, problem.results), 32, "bytes");
  check_regions(problem);
  return submit(call, where, problem);
}

// Of the input, the indices and the output, in elements.
struct indexed_steps {
  i64 x = 1;
  i64 indices = 1;
  i64 out = 1;
};

template <template <class> class Problem, class Method, class Call, class Executor, class T,
          class Index, class Out>
auto submit_indexed(Call call, const Executor& where, const T* x, u64 n, const Index* indices,
                    u64 results, Out* out, u64* bad_position, indexed_steps steps = {}) {
  static_assert(std::is_integral_v<Index> && (sizeof(Index) == 4 || sizeof(Index) == 8),
                "reprosum: offsets and keys must be integers of 32 or 64 bits");
  constexpr int parts = is_complex<T> ? 2 : 1;
  const index_array picks{indices, sizeof(Index) == 8, std::is_signed_v<Index>, steps.indices};
  return submit_indexed(
      call, where,
      Problem<Method>{{input_of<Method>(x), n, parts, steps.x * parts, picks, results,
                       output_of<is_complex<T>>(out), bad_position, steps.out}});
}

// For views that are lined up. Returns the position of the first bad index, or no_position.
template <template <class> class Problem, class Method, class Executor, class In, class Indices,
          class Out>
u64 sum_indexed_ranges(const Executor& where, const In& x, const Indices& indices, const Out& out) {
  const range_line terms(x, spacing_for<Executor>, "input");
  const range_line picks(indices, spacing_for<Executor>, "offsets or keys");
  const range_line sums(out, spacing_for<Executor>, "output");
  u64 bad = no_position;
  submit_indexed<Problem, Method>(blocking_call{}, where, terms.data(), x.size, picks.data(),
                                  out.size, sums.data(), &bad,
                                  {terms.step(), picks.step(), sums.step()});
  if (bad == no_position) sums.write_back();
  return bad;
}

}  // namespace detail

/// Sets out[s] to the sum of x[offsets[s] .. offsets[s + 1]). There are segments + 1 offsets, which
/// never go down and never pass n.
template <class Executor, class T, class Offset, class Out, class... Options,
          detail::if_executor<Executor> = 0, detail::if_options<Options...> = 0>
void segment_sum(const Executor& where, const T* x, std::uint64_t n, const Offset* offsets,
                 std::uint64_t segments, Out* out, Options... /*options*/) {
  std::uint64_t bad = no_position;
  detail::submit_indexed<detail::segmented_problem, detail::method_t<void, Options...>>(
      detail::blocking_call{}, where, x, n, offsets, segments, out, &bad);
  detail::check_offsets(bad, n);
}

template <class Executor, class T, class Offset, class Out, class... Options,
          detail::if_executor<Executor> = 0, detail::if_options<Options...> = 0>
auto segment_sum_async(const Executor& where, const T* x, std::uint64_t n, const Offset* offsets,
                       std::uint64_t segments, Out* out, std::uint64_t* bad_position,
                       Options... /*options*/) {
  return detail::submit_indexed<detail::segmented_problem, detail::method_t<void, Options...>>(
      detail::async_call{}, where, x, n, offsets, segments, out, bad_position);
}

template <class Executor, class In, class Offsets, class Out, class... Options,
          detail::if_executor<Executor> = 0, detail::if_range<const In> = 0,
          detail::if_range<const Offsets> = 0, detail::if_range<Out> = 0,
          detail::if_options<Options...> = 0>
void segment_sum(const Executor& where, const In& x, const Offsets& offsets, Out&& out,
                 Options... /*options*/) {
  auto terms = detail::input_range(x);
  auto bounds = detail::input_range(offsets);
  auto sums = detail::output_range(out);
  if (bounds.size != sums.size + 1) {
    detail::refuse_argument("an output of " + std::to_string(sums.size) + " segments needs " +
                            std::to_string(sums.size + 1) + " offsets, not " +
                            std::to_string(bounds.size));
  }
  detail::line_up(terms);
  detail::line_up(bounds);
  detail::line_up(sums);
  detail::check_offsets(
      detail::sum_indexed_ranges<detail::segmented_problem, detail::method_t<void, Options...>>(
          where, terms, bounds, sums),
      terms.size);
}

template <class In, class Offsets, class Out, class... Options, detail::if_range<const In> = 0,
          detail::if_options<Options...> = 0>
void segment_sum(const In& x, const Offsets& offsets, Out&& out, Options... options) {
  reprosum::segment_sum(on_cpu(), x, offsets, out, options...);
}

/// Sets out[g] to the sum of the x[i] whose keys[i] is g, for each g under `groups`.
template <class Executor, class T, class Key, class Out, class... Options,
          detail::if_executor<Executor> = 0, detail::if_options<Options...> = 0>
void group_sum(const Executor& where, const T* x, std::uint64_t n, const Key* keys,
               std::uint64_t groups, Out* out, Options... /*options*/) {
  std::uint64_t bad = no_position;
  detail::submit_indexed<detail::by_key_problem, detail::method_t<void, Options...>>(
      detail::blocking_call{}, where, x, n, keys, groups, out, &bad);
  detail::check_keys(bad, groups);
}

template <class Executor, class T, class Key, class Out, class... Options,
          detail::if_executor<Executor> = 0, detail::if_options<Options...> = 0>
auto group_sum_async(const Executor& where, const T* x, std::uint64_t n, const Key* keys,
                     std::uint64_t groups, Out* out, std::uint64_t* bad_position,
                     Options... /*options*/) {
  return detail::submit_indexed<detail::by_key_problem, detail::method_t<void, Options...>>(
      detail::async_call{}, where, x, n, keys, groups, out, bad_position);
}

template <class Executor, class In, class Keys, class Out, class... Options,
          detail::if_executor<Executor> = 0, detail::if_range<const In> = 0,
          detail::if_range<const Keys> = 0, detail::if_range<Out> = 0,
          detail::if_options<Options...> = 0>
void group_sum(const Executor& where, const In& x, const Keys& keys, Out&& out,
               Options... /*options*/) {
  auto terms = detail::input_range(x);
  auto picks = detail::input_range(keys);
  auto sums = detail::output_range(out);
  detail::line_up(terms, picks, "array of keys");
  detail::line_up(sums);
  detail::check_keys(
      detail::sum_indexed_ranges<detail::by_key_problem, detail::method_t<void, Options...>>(
          where, terms, picks, sums),
      sums.size);
}

template <class In, class Keys, class Out, class... Options, detail::if_range<const In> = 0,
          detail::if_options<Options...> = 0>
void group_sum(const In& x, const Keys& keys, Out&& out, Options... options) {
  reprosum::group_sum(on_cpu(), x, keys, out, options...);
}

}  // namespace reprosum
