// Binned sums of very short rows, one for each work-item, where any bookkeeping would dominate.
#pragma once

#include "segment_kernels.hpp"

namespace reprosum::detail::kernels {

template <class Method, class Source>
struct short_rows_kernel {
  static constexpr int resident_items = Method::folds <= 4 ? 1536 : 256;
  static constexpr int max_terms = 4;

  reduction_task<Method, Source> task;

  template <class Group>
  REPROSUM_FUNCTION void operator()(Group& group) const {
    const row_layout& layout = task.layout;
    for_each_index(group, layout.rows.size, [&](u64 row) REPROSUM_LAMBDA {
      const offsets at = layout.row_start(row);
      batch own;
      task.source.load(stage{}, at, layout.along(), static_cast<int>(layout.terms.size), own.terms,
                       no_spill{});
      task.out.store(at.out, narrow(task.out.type, sum_of(own)));
    });
  }

 private:
  struct batch {
    u64 terms[max_terms];
  };

  REPROSUM_FUNCTION static u64 sum_of(const batch& own) {
    const u32 largest = item_sum<Method, double, double>::largest_key(own.terms);
    if (largest >= key_limit<Method, double>(window<Method, double>::highest_unscaled)) {
      return by_integers(own);
    }
    auto running = cursor<Method>::empty_at(level_of_key<Method, double>(largest));
    REPROSUM_UNROLL
    for (const u64 term : own.terms)
      deposit(running.bins, Method::folds, bit_cast<double>(term), false);
    return running.template value_bits<double>(false);
  }

  REPROSUM_COLD_FUNCTION static u64 by_integers(batch own) {
    state<Method> sum{};
    REPROSUM_NO_UNROLL
    for (const u64 term : own.terms) sum.template add<double>(term);
    return value_bits<double>(sum);
  }
};

}  // namespace reprosum::detail::kernels
