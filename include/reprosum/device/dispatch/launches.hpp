// What the launches of all problems share. By now kernels can reach the arrays.
#pragma once

#include "../../problem/engine.hpp"
#include "../kernels/segments.hpp"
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
kernels::fault_word cleared_fault(Queue& queue) {
  if (!queue.limits().has_atomic64) {
    throw std::runtime_error("reprosum: sums by offsets or keys need 64-bit atomics on the device");
  }
  return kernels::fault_word{zeroed_array<u64>(queue, temporary::fault, 1)};
}

}  // namespace reprosum::detail::dispatch
