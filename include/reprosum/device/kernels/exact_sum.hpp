// The exact sum of a contiguous array in one launch. Groups add their totals to one wide integer,
// and the last to finish takes it.
#pragma once

#include "../primitives/row_sum.hpp"
#include "sum.hpp"

namespace reprosum::detail::kernels {

template <class T>
struct sum_kernel<exact, T> {
  static constexpr int resident_items = 1024;
  static constexpr int batch_terms = vector_batch<T>::terms;

  const bits_t<T>* in;
  u64 n;  // no group's share may exceed max_partial_terms
  running_states<exact> running;
  output_array result;
  // For more than one group. Both are zero before and after.
  state<exact>* shared_total;
  u32* finished_groups;

  static constexpr std::size_t shared_bytes(int size, int /*sub_groups*/) {
    return row_sum<exact>::shared_bytes({1, size, false}) + sizeof(u32);
  }

  template <class Group>
  REPROSUM_FUNCTION void operator()(Group& group) const {
    const row_threads threads{1, group.size(), false};
    auto* total = static_cast<state<exact>*>(group.shared());
    auto* is_last = reinterpret_cast<u32*>(static_cast<char*>(group.shared()) +
                                           row_sum<exact>::shared_bytes(threads));
    row_sum<exact> sum(group, threads, {0, group.item()}, group.shared());
    fold_vectors<T>(group, in, n, [&](const vector_batch<T>& batch) REPROSUM_LAMBDA {
      constexpr int count = 8;
      REPROSUM_UNROLL
      for (int first = 0; first < batch_terms; first += count) {
        u64 terms[count];
        REPROSUM_UNROLL
        for (int k = 0; k < count; ++k) terms[k] = widen<T>(batch[first + k]);
        sum.add(terms);
      }
    });
    sum.finish(group, [](const state<exact>& /*total*/) {});

    if (group.count() > 1) {
      for (int i = group.item(); i < digits; i += group.size()) {
        add_by_halves(shared_total->total.digits + i, total->total.digits[i]);
      }
      if (group.item() == 0) add_flags(&shared_total->special, total->special);
      group.barrier();
      if (group.item() == 0) {
        *is_last = group.fetch_increment(finished_groups) == static_cast<u32>(group.count() - 1);
      }
      group.barrier();
      if (*is_last == 0) return;
      for (int i = group.item(); i < digits; i += group.size()) {
        total->total.digits[i] = take(shared_total->total.digits + i);
      }
      if (group.item() == 0) {
        total->special = take(&shared_total->special);
        *finished_groups = 0;
      }
      group.barrier();
      if (group.item() == 0) total->normalise();
    }
    if (group.item() != 0) return;
    if (running.start == nullptr && running.finish == nullptr) {
      result.store(0, value_in(result.type, *total));
    } else {
      running.add(*total, n, result);
    }
  }

 private:
  static constexpr int digits = exact_digits;

  template <class Word>
  REPROSUM_FUNCTION static Word take(Word* word) {
    const Word found = *word;
    *word = 0;
    return found;
  }
};

}  // namespace reprosum::detail::kernels
