// The launches of each problem, whose arrays kernels can reach.
#pragma once

#include "../kernels/by_key.hpp"
#include "../kernels/by_key_tops.hpp"
#include "../kernels/scan_rows.hpp"
#include "../kernels/short_rows.hpp"
#include "row_plan.hpp"
#include "temporaries.hpp"

namespace reprosum::detail::dispatch {

template <class T, class Queue>
T* temporary_array(Queue& queue, temporary use, u64 count) {
  return static_cast<T*>(queue.temporary(use, checked_product(count, sizeof(T), "bytes")));
}

template <class T, class Queue>
T* zeroed_array(Queue& queue, temporary use, u64 count) {
  T* array = temporary_array<T>(queue, use, count);
  queue.zero(array, static_cast<std::size_t>(count) * sizeof(T));
  return array;
}

template <class Queue, class Kernel>
void launch_checked(Queue& queue, const Kernel& kernel, const launch_shape& shape) {
  check_fits(shape, queue.limits());
  queue.self_test(kernel);
  queue.launch(kernel, shape);
}

template <class Queue>
launch_shape shape_for_items(Queue& queue, u64 items) {
  const int size = most_items(queue.limits(), queue.tuning());
  return {groups_for(divide_up(items, static_cast<u64>(size)), queue.limits(), queue.tuning()),
          size, 0};
}

template <class Queue>
row_needs needs_of(Queue& queue, const row_layout& layout, int batch, int resident_items) {
  return {layout.rows.size,
          layout.terms.dimensions[0].extent,
          layout.terms.size,
          layout.rows_interleave(),
          batch,
          most_items(queue.limits(), queue.tuning()),
          resident_items};
}

template <class Queue, class Method, class Iterator>
void launch_problem(Queue& queue, const reduce_problem<Method, Iterator>& problem) {
  if constexpr (!is_exact<Method> && !Iterator::has_passes) {
    using short_rows = kernels::short_rows_kernel<Method, Iterator>;
    if (problem.layout.terms.rank == 1 && problem.layout.terms.size <= short_rows::max_terms &&
        problem.running.finish == nullptr) {
      return launch_checked(queue, short_rows{problem},
                            shape_for_items(queue, problem.layout.rows.size));
    }
  }
  using kernel = kernels::rows_kernel<Method, Iterator>;
  const device_limits limits = queue.limits();
  const int passes = problem.what.most_passes();
  const auto shared_bytes = [&](const kernels::row_threads& threads) {
    return kernel::shared_bytes(threads, passes);
  };
  const row_needs needs = needs_of(queue, problem.layout, Iterator::batch, kernel::resident_items);
  const auto split = split_rows(needs, plan_row_threads(needs, limits, shared_bytes), limits);
  const launch_shape shape = shape_for(split, shared_bytes(split.threads), limits, queue.tuning());
  if (split.parts == 1)
    return launch_checked(queue, kernel{problem, split, nullptr, nullptr}, shape);

  const auto merge_bytes = kernels::row_sum<Method>::shared_bytes;
  const u64 words = split.parts * (is_exact<Method> ? 64 : 1);
  const kernels::row_threads threads = plan_row_threads(
      {needs.rows, words, words, false, 2, needs.max_items, kernel::resident_items}, limits,
      merge_bytes);
  kernels::merge_rows_kernel<Method> merge{
      problem,
      {threads, divide_up(needs.rows, static_cast<u64>(threads.rows)), 1, 0},
      nullptr,
      split.parts,
      passes > 1 ? temporary_array<pass>(queue, temporary::passes, needs.rows) : nullptr,
      true};
  auto* partials = temporary_array<kernels::partial_t<Method>>(queue, temporary::partials,
                                                               needs.rows * split.parts);
  merge.partials = partials;
  for (int i = 0; i < passes; ++i, merge.is_first_pass = false) {
    launch_checked(queue, kernel{problem, split, partials, i != 0 ? merge.passes : nullptr}, shape);
    launch_checked(queue, merge,
                   shape_for(merge.split, merge_bytes(threads), limits, queue.tuning()));
  }
}

template <class Queue, class Method>
void launch_problem(Queue& queue, scan_problem<Method> problem) {
  using kernel = kernels::scan_rows_kernel<Method>;
  using summer = kernels::rows_kernel<Method, plain_terms>;
  const device_limits limits = queue.limits();
  row_needs needs =
      needs_of(queue, problem.layout, kernel::items_per_thread, kernel::resident_items);
  needs.max_items = min(needs.max_items, int{kernel::max_lanes});
  const auto split =
      split_rows(needs, plan_row_threads(needs, limits, kernel::shared_bytes), limits);
  const auto shape = [&](std::size_t bytes) {
    return shape_for(split, bytes, limits, queue.tuning());
  };
  kernels::partial_t<Method>* partials = nullptr;
  if (split.parts > 1) {
    partials = temporary_array<kernels::partial_t<Method>>(queue, temporary::partials,
                                                           needs.rows * split.parts);
    const summer sums{
        {{problem.layout, epilogue{}, {}, {}}, {problem.x}}, split, partials, nullptr};
    launch_checked(queue, sums, shape(summer::shared_bytes(split.threads, 1)));
    if (problem.running.start != nullptr && problem.running.start == problem.running.finish) {
      auto* copy = temporary_array<counted_state<Method>>(queue, temporary::start, 1);
      queue.copy(copy, problem.running.start, sizeof *copy);
      problem.running.start = copy;
    }
  }
  launch_checked(queue, kernel{problem, split, partials},
                 shape(kernel::shared_bytes(split.threads)));
}

template <class Queue>
kernels::fault_word cleared_fault(Queue& queue) {
  if (!queue.limits().has_atomic64) {
    throw std::runtime_error("reprosum: sums by offsets or keys need 64-bit atomics on the device");
  }
  return kernels::fault_word{zeroed_array<u64>(queue, temporary::fault, 1)};
}

template <class Queue, class Method>
void launch_problem(Queue& queue, const segmented_problem<Method>& problem) {
  using kernel = kernels::segments_kernel<Method>;
  const device_limits limits = queue.limits();
  const kernels::fault_word fault = cleared_fault(queue);
  launch_checked(queue, kernels::check_offsets_kernel{problem, fault},
                 shape_for_items(queue, problem.results + 1));

  int size = power_of_two_up_to(most_items(limits, queue.tuning()));
  while (size > 1 && kernel::shared_bytes(size, 1) > limits.shared_bytes) size /= 2;
  int rows = size;
  while (rows > 1 && kernel::shared_bytes(size, rows) > limits.shared_bytes) rows /= 2;
  const u64 places = problem.n + problem.results + 1;
  const auto wanted = static_cast<u64>(
      min(groups_for(divide_up(places, 16 * static_cast<u64>(size)), limits, queue.tuning()),
          12 * limits.compute_units));
  const u64 share = min(divide_up(places, wanted), max_partial_terms);
  const u64 groups = divide_up(places, share);
  const launch_shape shape{static_cast<int>(groups), size, kernel::shared_bytes(size, rows)};
  for (int part = 0; part < problem.parts; ++part) {
    const kernels::segment_work<Method> shares{
        {problem, part, share},
        fault,
        zeroed_array<kernels::partial_t<Method>>(queue, temporary::partials, 2 * groups)};
    queue.self_test(kernels::open_segments_kernel<Method>{shares});
    launch_checked(queue, kernel{shares, rows}, shape);
    queue.launch(kernels::open_segments_kernel<Method>{shares}, shape);
  }
}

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
void launch_problem(Queue& queue, const by_key_problem<Method>& problem) {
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
  if constexpr (!is_exact<Method>) {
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
