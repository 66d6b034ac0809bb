// The sum in one launch: each group folds its share, and the last group to finish combines them.
//
// Programmatic dependent launch would save a microsecond on Hopper. But the input is loaded as
// read-only for the whole launch, which is untrue while the kernel before it still runs.
#pragma once

#include "../../core/thread_sum.hpp"
#include "../../problem/problems.hpp"
#include "../primitives/collectives.hpp"
#include "../primitives/vector_loads.hpp"

namespace reprosum::detail::kernels {

template <class Method, class T>
struct sum_kernel {
  // How many work-items should fit in a compute unit's registers.
  static constexpr int resident_items = Method::folds <= 4 ? 1024 : 256;
  static constexpr int batch_terms = vector_batch<T>::terms;

  const bits_t<T>* in;
  u64 n;  // no group's share may exceed max_partial_terms
  running_states<Method> running;
  output_array result;  // may be null
  // For more than one group: a partial state for each, and a counter that is 0 before and after.
  partial_state<Method>* shares;
  u32* finished_groups;

  static constexpr std::size_t shared_bytes(int /*size*/, int sub_groups) {
    return 16 + static_cast<std::size_t>(sub_groups) * sizeof(state<Method>);
  }

  template <class Group>
  REPROSUM_FUNCTION void operator()(Group& group) const {
    auto* is_last = static_cast<u32*>(group.shared());
    void* exchange = is_last + 4;

    partial_state<Method> share = fold_share(group);
    reduce_group(group, share, static_cast<partial_state<Method>*>(exchange));
    state<Method> total{};
    if (group.count() == 1) {
      total.merge(share);
    } else {
      if (is_leader(group)) {
        shares[group.index()] = share;
        *is_last = group.fetch_increment(finished_groups) == static_cast<u32>(group.count() - 1);
      }
      group.barrier();
      if (*is_last == 0) return;
      if (is_leader(group)) *finished_groups = 0;
      merge_shares(group, total);
      reduce_group(group, total, static_cast<state<Method>*>(exchange));
    }
    if (is_leader(group)) deliver(total);
  }

 private:
  template <class Group>
  REPROSUM_FUNCTION partial_state<Method> fold_share(Group& group) const {
    thread_sum<Method, std::conditional_t<is_half<T>, float, T>> sum;
    fold_vectors<T>(group, in, n, [&](const vector_batch<T>& batch) REPROSUM_LAMBDA {
      if constexpr (is_half<T>) {
        constexpr int count = 16;
        REPROSUM_UNROLL
        for (int first = 0; first < batch_terms; first += count) {
          u32 floats[count];
          REPROSUM_UNROLL
          for (int k = 0; k < count; ++k) floats[k] = to_float_bits<T>(batch[first + k]);
          sum.add(floats);
        }
      } else {
        sum.add(batch.vectors);
      }
    });
    return sum.finish();
  }

  // The whole device waits for this, so the loads do not wait for each other.
  template <class Group>
  REPROSUM_FUNCTION void merge_shares(Group& group, state<Method>& total) const {
    constexpr int at_once = Method::folds <= 4 ? 3 : 1;
    REPROSUM_NO_UNROLL
    for (int first = group.item(); first < group.count(); first += at_once * group.size()) {
      partial_state<Method> loaded[at_once];
      REPROSUM_UNROLL
      for (int k = 0; k < at_once; ++k) {
        const int i = first + k * group.size();
        loaded[k] = i < group.count() ? shares[i] : partial_state<Method>{};
      }
      REPROSUM_UNROLL
      for (int k = 0; k < at_once; ++k) total.merge(loaded[k]);
    }
  }

  REPROSUM_FUNCTION void deliver(state<Method> total) const {
    if (running.start != nullptr) total.merge(running.before(n));
    running.leave(total, n);
    if (result.data != nullptr) result.store(0, value_in(result.type, total));
  }
};

}  // namespace reprosum::detail::kernels
