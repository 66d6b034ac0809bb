// What one work-item of a scan does with its items, which are consecutive terms.
#pragma once

#include "../../core/running_prefix.hpp"
#include "../../core/thread_sum.hpp"

namespace reprosum::detail::kernels {

// The items are a multiple of 2^min_items_shift vectors.
inline constexpr int min_items_shift = 1;
inline constexpr int item_batch = 1 << min_items_shift;

template <class T, class Visit>
REPROSUM_FUNCTION void for_each_batch(const vector_load<T>* items, int vectors, Visit visit) {
  REPROSUM_NO_UNROLL
  for (int i = 0; i < vectors; i += item_batch) {
    vector_load<T> batch[item_batch];
    REPROSUM_UNROLL
    for (int k = 0; k < item_batch; ++k) batch[k] = items[i + k];
    visit(batch);
  }
}

// Looking at all the items first lets all lanes move their bins together, and once.
template <class Method, class T>
REPROSUM_FUNCTION partial_state<Method> sum_items(const vector_load<T>* items, int vectors) {
  using batch_type = vector_load<T>[item_batch];
  thread_sum<Method, T> sum;
  u32 largest = 0;
  for_each_batch(items, vectors, [&](const batch_type& batch) {
    largest = max(largest, sum.largest_exponent(batch));
  });
  if (sum.make_room(largest, vectors * vector_load<T>::size)) {
    for_each_batch(items, vectors, [&](const batch_type& batch) { sum.add_finite(batch); });
  } else {
    for_each_batch(items, vectors, [&](const batch_type& batch) { sum.note_specials(batch); });
  }
  return sum.finish();
}

// `sum` is the state before the items, and `own` their own top bin.
template <class Method, class T>
REPROSUM_FUNCTION void scan_items(state<Method>& sum, const top_bin& own, vector_load<T>* items,
                                  int vectors) {
  // The array's very first term always moves the bins, and need not cost the slow path.
  if (!sum.covers(own)) sum.template admit<T>(items->terms[0]);
  const bool steady = sum.covers(own);
  if (steady && sum.special != all_finite) {
    vector_load<T> values;
    for (auto& value : values.terms) value = quick_value_bits<T>(sum);
    for (int i = 0; i < vectors; ++i) items[i] = values;
  } else if (steady && !window<Method, double>{sum.top}.is_scaled()) {
    auto running = running_prefix<Method>::at(sum);
    REPROSUM_NO_UNROLL
    for (int i = 0; i < vectors; i += item_batch) {
      REPROSUM_UNROLL
      for (int k = 0; k < item_batch; ++k) {
        vector_load<T> values = items[i + k];
        REPROSUM_UNROLL
        for (int t = 0; t < vector_load<T>::size; ++t) {
          values.terms[t] = running.template advance<T>(values.terms[t], false);
        }
        items[i + k] = values;
      }
    }
  } else {
    auto* terms = reinterpret_cast<bits_t<T>*>(items);
    scan_serially<T>(sum, terms, terms, vectors * vector_load<T>::size);
  }
}

}  // namespace reprosum::detail::kernels
