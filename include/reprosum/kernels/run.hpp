// What one work-item of a scan does with its run of consecutive terms.
#pragma once

#include "../core/cursor.hpp"
#include "item_sum.hpp"

namespace reprosum::detail::kernels {

// A run has a multiple of 2^min_run_shift packets.
inline constexpr int min_run_shift = 1;
inline constexpr int run_batch = 1 << min_run_shift;

template <class T, class Visit>
REPROSUM_FUNCTION void for_each_batch(const packet<T>* run, int packets, Visit visit) {
  REPROSUM_NO_UNROLL
  for (int i = 0; i < packets; i += run_batch) {
    packet<T> batch[run_batch];
    REPROSUM_UNROLL
    for (int k = 0; k < run_batch; ++k) batch[k] = run[i + k];
    visit(batch);
  }
}

// Looking at the whole run first lets all lanes move their bins together, and once.
template <class Method, class T>
REPROSUM_FUNCTION tally<Method> sum_run(const packet<T>* run, int packets) {
  using batch_type = packet<T>[run_batch];
  item_sum<Method, T> sum;
  u32 largest = 0;
  for_each_batch(run, packets,
                 [&](const batch_type& batch) { largest = max(largest, sum.largest_key(batch)); });
  if (sum.make_room(largest, packets * packet<T>::size)) {
    for_each_batch(run, packets, [&](const batch_type& batch) { sum.add_finite(batch); });
  } else {
    for_each_batch(run, packets, [&](const batch_type& batch) { sum.note_specials(batch); });
  }
  return sum.finish();
}

// `sum` is the state before the run, and `own` the reach of the run itself.
template <class Method, class T>
REPROSUM_FUNCTION void scan_run(state<Method>& sum, const reach& own, packet<T>* run, int packets) {
  // The array's very first term always moves the bins, and need not cost the slow path.
  if (!sum.covers(own)) sum.template admit<T>(run->terms[0]);
  const bool steady = sum.covers(own);
  if (steady && sum.special != all_finite) {
    packet<T> values;
    for (auto& value : values.terms) value = quick_value_bits<T>(sum);
    for (int i = 0; i < packets; ++i) run[i] = values;
  } else if (steady && !window<Method, double>{sum.top}.is_scaled()) {
    auto running = cursor<Method>::at(sum);
    REPROSUM_NO_UNROLL
    for (int i = 0; i < packets; i += run_batch) {
      REPROSUM_UNROLL
      for (int k = 0; k < run_batch; ++k) {
        packet<T> values = run[i + k];
        REPROSUM_UNROLL
        for (int t = 0; t < packet<T>::size; ++t) {
          values.terms[t] = running.template advance<T>(values.terms[t], false);
        }
        run[i + k] = values;
      }
    }
  } else {
    auto* terms = reinterpret_cast<bits_t<T>*>(run);
    scan_serially<T>(sum, terms, terms, packets * packet<T>::size);
  }
}

}  // namespace reprosum::detail::kernels
