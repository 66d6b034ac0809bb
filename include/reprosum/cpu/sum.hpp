// The sum on the CPU.
#pragma once

#include <mutex>

#include "loops/loops.hpp"
#include "threads/sharing.hpp"

namespace reprosum::detail::cpu {

// The partial state of 1 to loop.block_terms terms. It is ready to merge with `known`, the top bin
// of terms that the same sum holds: starting from there spares nearly every block a second pass.
template <class Method, class T>
partial_state<Method> sum_block(const sum_loop<Method, T>& loop, const T* terms, int n,
                                top_bin known) {
  partial_state<Method> block{known, {}};
  if (known.special == not_a_number) return block;
  if (const u32 first = exponent_bits_of<T>(load_bits(terms));
      known.top == 0 && is_finite_exponent<T>(first)) {
    block.top = top_of_exponent_bits<Method, T>(first);
  }

  const u32 largest = loop.deposit_block(terms, n, block);
  if (!is_finite_exponent<T>(largest)) {
    block = {known, {}};
    for (int i = 0; i < n; ++i) block.special |= special_of(format_of<T>(), load_bits(terms + i));
    return block;
  }
  if (largest >= exponent_limit<Method, T>(block.top)) {
    block.top = top_of_exponent_bits<Method, T>(largest);
    loop.deposit_block(terms, n, block);
  }
  if (!window<Method, double>{block.top}.fits()) {
    block = {{block.top, block.special}, {}};
    for (int i = 0; i < n; ++i) {
      add_slices(grid_of<Method>(), block.counts, Method::folds, block.top,
                 decode(format_of<T>(), load_bits(terms + i)));
    }
  }
  return block;
}

template <class Method, class T>
state<Method> sum(const on_cpu& where, const T* terms, u64 n) {
  // Prefetching starts cold in each task, so a long array gets long ones.
  const u64 task_size = max(u64{1}, min(n >> 24, u64{8})) << 16;
  const sharing plan{u64{1} << 17, task_size};
  const auto loop = loop_for<sum_loop<Method, T>>(where.instruction_set());
  const auto block_terms = static_cast<u64>(loop.block_terms);
  state<Method> total{};
  std::mutex total_mutex;
  run_shared(where, n, plan, [&](task_queue& tasks) {
    state<Method> share{};
    for (auto task = tasks.claim(); task.size != 0; task = tasks.claim()) {
      for (u64 done = 0; done < task.size; done += block_terms) {
        const auto size = static_cast<int>(min(block_terms, task.size - done));
        share.merge(sum_block(loop, terms + task.begin + done, size, share));
      }
    }
    const std::lock_guard<std::mutex> lock(total_mutex);
    total.merge(share);
  });
  return total;
}

}  // namespace reprosum::detail::cpu
