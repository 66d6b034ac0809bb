// The sum in one launch: each group folds its share, and the last group to finish combines them.
#pragma once

#include "../core/statistic.hpp"
#include "collectives.hpp"
#include "item_sum.hpp"

namespace reprosum::detail::kernels {

template <class Method, class T>
struct sum_kernel {
  // How many work-items should fit in a compute unit's registers.
  static constexpr int resident_items = Method::folds <= 4 ? 1024 : 256;
  static constexpr int batch_packets = 4;
  static constexpr int batch_terms = batch_packets * packet<T>::size;

  const bits_t<T>* in;
  u64 n;  // no group's share may exceed max_tally_terms
  // Any of these may be null, and `finish` may be `start`.
  const counted_state<Method>* start;
  counted_state<Method>* finish;
  output_array result;
  // For more than one group: a tally for each, and a counter that is 0 before and after.
  tally<Method>* shares;
  u32* finished_groups;

  static constexpr std::size_t shared_bytes(int sub_groups) {
    return 16 + static_cast<std::size_t>(sub_groups) * sizeof(state<Method>);
  }

  template <class Group>
  REPROSUM_FUNCTION void operator()(Group& group) const {
    auto* is_last = static_cast<u32*>(group.shared());
    void* exchange = is_last + 4;

    tally<Method> share = fold_share(group);
    reduce_group(group, share, static_cast<tally<Method>*>(exchange));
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
      for (int i = group.item(); i < group.count(); i += group.size()) total.merge(shares[i]);
      reduce_group(group, total, static_cast<state<Method>*>(exchange));
    }
    if (is_leader(group)) deliver(total);
  }

 private:
  // Tiles are counted from the packet that holds the first term, so all but the two outer ones
  // load whole packets.
  template <class Group>
  REPROSUM_FUNCTION tally<Method> fold_share(Group& group) const {
    const i64 tile_terms = i64{group.size()} * batch_terms;
    const i64 item_offset = i64{group.item()} * packet<T>::size;
    const int packet_stride = group.size() * packet<T>::size;
    const auto end = static_cast<i64>(n);
    item_sum<Method, std::conditional_t<sizeof(T) == 2, float, T>> sum;
    for (i64 begin = group.index() * tile_terms - terms_past_packet(in); begin < end;
         begin += group.count() * tile_terms) {
      packet<T> batch[batch_packets];
      const i64 first = begin + item_offset;
      if (begin >= 0 && begin + tile_terms <= end) {
        REPROSUM_UNROLL
        for (int i = 0; i < batch_packets; ++i) {
          batch[i] = group.load(reinterpret_cast<const packet<T>*>(in + first + i * packet_stride));
        }
      } else {
        const auto lowest = static_cast<int>(max(-first, i64{0}));
        const auto highest = static_cast<int>(min(end - first, tile_terms));
        REPROSUM_UNROLL
        for (int i = 0; i < batch_packets; ++i) {
          REPROSUM_UNROLL
          for (int k = 0; k < packet<T>::size; ++k) {
            const int at = i * packet_stride + k;
            batch[i].terms[k] = at >= lowest && at < highest ? in[first + at] : bits_t<T>{0};
          }
        }
      }
      add_batch(sum, batch);
    }
    return sum.finish();
  }

  template <class Sum>
  REPROSUM_FUNCTION static void add_batch(Sum& sum, const packet<T> (&batch)[batch_packets]) {
    if constexpr (sizeof(T) == 2) {
      REPROSUM_UNROLL
      for (int i = 0; i < batch_packets; i += 2) {
        u32 floats[2 * packet<T>::size];
        REPROSUM_UNROLL
        for (int k = 0; k < 2 * packet<T>::size; ++k) {
          floats[k] = to_float_bits<T>(batch[i + k / packet<T>::size].terms[k % packet<T>::size]);
        }
        sum.add(floats);
      }
    } else {
      sum.add(batch);
    }
  }

  REPROSUM_FUNCTION void deliver(const state<Method>& total) const {
    counted_state<Method> sum{0, total};
    if (start != nullptr) {
      sum.terms = start->terms;
      sum.bins.merge(start->bins);
    }
    sum.count(n);
    if (finish != nullptr) *finish = sum;
    if (result.data != nullptr) result.store(0, value_in(result.type, sum.bins));
  }
};

}  // namespace reprosum::detail::kernels
