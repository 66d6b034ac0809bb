// Sums of the parts of an array that offsets or keys pick. Those are integers of 32 or 64 bits.
//
// A bad offset or key leaves the output as it was. A blocking call then throws
// std::invalid_argument. An async call writes its position to `*bad_position`, or else no_position.
#pragma once

#include "../cpu/engine.hpp"
#include "arguments.hpp"
#include "submit.hpp"

namespace reprosum {

inline constexpr std::uint64_t no_position = detail::no_position;

namespace detail {

template <template <class> class Task, class Method, class Call, class Executor, class T,
          class Index, class Out>
auto submit_indexed(Call call, const Executor& where, const T* x, u64 n, const Index* indices,
                    u64 results, Out* out, u64* bad_position) {
  static_assert(std::is_integral_v<Index> && (sizeof(Index) == 4 || sizeof(Index) == 8),
                "reprosum: offsets and keys must be integers of 32 or 64 bits");
  check_capacity<Method>(n);
  checked_product(max(n, results), 32, "bytes");
  const Task<Method> task{{input_of<Method>(x),
                           n,
                           is_complex<T> ? 2 : 1,
                           {indices, sizeof(Index) == 8, std::is_signed_v<Index>},
                           results,
                           output_of<is_complex<T>>(out),
                           bad_position}};
  check_regions(task);
  return submit(call, where, task);
}

}  // namespace detail

/// Sets out[s] to the sum of x[offsets[s] .. offsets[s + 1]). There are segments + 1 offsets, which
/// never go down and never pass n.
template <class Executor, class T, class Offset, class Out, class... Options,
          detail::if_executor<Executor> = 0, detail::if_options<Options...> = 0>
void segment_sum(const Executor& where, const T* x, std::uint64_t n, const Offset* offsets,
                 std::uint64_t segments, Out* out, Options... /*options*/) {
  std::uint64_t bad = no_position;
  detail::submit_indexed<detail::segment_task, detail::method_t<void, Options...>>(
      detail::blocking_call{}, where, x, n, offsets, segments, out, &bad);
  if (bad == no_position) return;
  detail::refuse_argument("the offset at position " + std::to_string(bad) +
                          (bad != 0 ? " goes backwards, or is" : " is") +
                          " outside the input of " + std::to_string(n) + " elements");
}

template <class Executor, class T, class Offset, class Out, class... Options,
          detail::if_executor<Executor> = 0, detail::if_options<Options...> = 0>
auto segment_sum_async(const Executor& where, const T* x, std::uint64_t n, const Offset* offsets,
                       std::uint64_t segments, Out* out, std::uint64_t* bad_position,
                       Options... /*options*/) {
  return detail::submit_indexed<detail::segment_task, detail::method_t<void, Options...>>(
      detail::async_call{}, where, x, n, offsets, segments, out, bad_position);
}

template <class Executor, class In, class Offsets, class Out, class... Options,
          detail::if_executor<Executor> = 0, detail::if_range<const In> = 0,
          detail::if_range<const Offsets> = 0, detail::if_range<Out> = 0,
          detail::if_options<Options...> = 0>
void segment_sum(const Executor& where, const In& x, const Offsets& offsets, Out&& out,
                 Options... options) {
  const auto segments = static_cast<std::uint64_t>(std::size(out));
  if (static_cast<std::uint64_t>(std::size(offsets)) != segments + 1) {
    detail::refuse_argument("an output of " + std::to_string(segments) + " segments needs " +
                            std::to_string(segments + 1) + " offsets, not " +
                            std::to_string(std::size(offsets)));
  }
  reprosum::segment_sum(where, std::data(x), std::size(x), std::data(offsets), segments,
                        std::data(out), options...);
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
  detail::submit_indexed<detail::group_task, detail::method_t<void, Options...>>(
      detail::blocking_call{}, where, x, n, keys, groups, out, &bad);
  if (bad == no_position) return;
  detail::refuse_argument("the key at position " + std::to_string(bad) + " is out of range for " +
                          std::to_string(groups) + " groups");
}

template <class Executor, class T, class Key, class Out, class... Options,
          detail::if_executor<Executor> = 0, detail::if_options<Options...> = 0>
auto group_sum_async(const Executor& where, const T* x, std::uint64_t n, const Key* keys,
                     std::uint64_t groups, Out* out, std::uint64_t* bad_position,
                     Options... /*options*/) {
  return detail::submit_indexed<detail::group_task, detail::method_t<void, Options...>>(
      detail::async_call{}, where, x, n, keys, groups, out, bad_position);
}

template <class Executor, class In, class Keys, class Out, class... Options,
          detail::if_executor<Executor> = 0, detail::if_range<const In> = 0,
          detail::if_range<const Keys> = 0, detail::if_range<Out> = 0,
          detail::if_options<Options...> = 0>
void group_sum(const Executor& where, const In& x, const Keys& keys, Out&& out, Options... options) {
  reprosum::group_sum(where, std::data(x), detail::common_size(x, keys, "array of keys"),
                      std::data(keys), std::size(out), std::data(out), options...);
}

template <class In, class Keys, class Out, class... Options, detail::if_range<const In> = 0,
          detail::if_options<Options...> = 0>
void group_sum(const In& x, const Keys& keys, Out&& out, Options... options) {
  reprosum::group_sum(on_cpu(), x, keys, out, options...);
}

}  // namespace reprosum
