// The launches of sums by key.
#pragma once

#include "../kernels/by_key.hpp"
#include "../kernels/by_key_tops.hpp"
#include "launches.hpp"

namespace reprosum::detail::dispatch {

// Atomic additions that miss the cache are so slow that reading the keys many times is faster.
template <class Method>
u64 buckets_at_once(u64 buckets, u64 terms, const device_limits& limits) {
  using adder = kernels::add_buckets_kernel<Method>;
  constexpr u64 most_ranges = 16;
  const u64 cached_bytes = limits.cache_bytes / 3 * 2;
  if (cached_bytes == 0 || !adder::transposes || terms < 2 * buckets) return buckets;
  const u64 ranges = divide_up(buckets * adder::words * sizeof(u64), cached_bytes);
  return ranges <= 2 || ranges > most_ranges ? buckets : divide_up(buckets, ranges);
}

template <class Queue, class Method>
void launch_problem(Queue& queue, const typed<by_key_problem, Method>& problem) {
  if (launch_if_short<Method>(queue, problem, true)) return;
  using adder = kernels::add_buckets_kernel<Method>;
  using table = scatter_table<Method>;
  const device_limits limits = queue.limits();
  const u64 terms = problem.n * static_cast<u64>(problem.parts);
  // With no buckets every key is bad, and a bad key's term goes to the first bucket as a zero.
  const u64 buckets = max(problem.results, u64{1}) * static_cast<u64>(problem.parts);
  checked_product(buckets, table::bytes(32), "bytes");
  const u64 places = problem.parts == 1 ? buckets_at_once<Method>(buckets, terms, limits) : buckets;
  const kernels::fault_word fault = cleared_fault(queue);
  kernels::term_span* span = nullptr;
  if constexpr (has_fixed_bins<Method>) {
    using span_finder = kernels::span_kernel<Method>;
    span = zeroed_array<kernels::term_span>(queue, temporary::span, 1);
    launch_checked(queue, span_finder{problem, span},
                   shape_for_items(queue, divide_up<u64>(problem.n, kernels::pre_pass_batch)));
  }
  const kernels::keyed_terms<Method> work{
      problem,
      {zeroed_array<char>(queue, temporary::partials, table::bytes(buckets, places)), buckets,
       places},
      fault,
      span};

  launch_shape shape = shape_for_items(queue, divide_up<u64>(terms, adder::batch));
  launch_checked(queue, kernels::raise_buckets_kernel<Method>{work}, shape);

  const u64 private_bytes = buckets * adder::words * sizeof(u64);
  const int private_groups = min(shape.groups, 4 * limits.compute_units);
  const u64 share = divide_up(terms, static_cast<u64>(private_groups));
  const bool is_private = places == buckets && private_bytes <= limits.shared_bytes &&
                          share >= buckets * adder::words && share <= max_partial_terms / 2;
  if (is_private) {
    shape = {private_groups, shape.group_size, static_cast<std::size_t>(private_bytes)};
  } else {
    while (adder::shared_bytes(shape.group_size) > limits.shared_bytes && shape.group_size > 1) {
      shape.group_size /= 2;
    }
    shape.shared_bytes = adder::shared_bytes(shape.group_size);
  }
  for (u64 first = 0; first < buckets; first += places) {
    launch_checked(queue, adder{work, is_private, first, places < buckets ? places : 0}, shape);
    launch_checked(queue, kernels::bucket_values_kernel<Method>{work, first},
                   shape_for_items(queue, places));
  }
}

}  // namespace reprosum::detail::dispatch
