// A launch's way through a contiguous array, with the widest loads.
#pragma once

#include "group.hpp"

namespace reprosum::detail::kernels {

template <class T>
struct packet_batch {
  static constexpr int count = 4;
  static constexpr int terms = count * packet<T>::size;

  packet<T> packets[count];

  REPROSUM_FUNCTION bits_t<T> operator[](int i) const {
    return packets[i / packet<T>::size].terms[i % packet<T>::size];
  }
};

// Calls add(batch) for this work-item's share, which is padded with zeros. Tiles are counted from
// the packet that holds the first term, so all but the two outer ones load whole packets.
template <class T, class Group, class Add>
REPROSUM_FUNCTION void fold_packets(Group& group, const bits_t<T>* in, u64 n, Add add) {
  const i64 tile_terms = i64{group.size()} * packet_batch<T>::terms;
  const i64 item_offset = i64{group.item()} * packet<T>::size;
  const int packet_stride = group.size() * packet<T>::size;
  const auto end = static_cast<i64>(n);
  for (i64 begin = group.index() * tile_terms - terms_past_packet(in); begin < end;
       begin += group.count() * tile_terms) {
    packet_batch<T> batch;
    const i64 first = begin + item_offset;
    if (begin >= 0 && begin + tile_terms <= end) {
      REPROSUM_UNROLL
      for (int i = 0; i < batch.count; ++i) {
        batch.packets[i] =
            group.load(reinterpret_cast<const packet<T>*>(in + first + i * packet_stride));
      }
    } else {
      const auto lowest = static_cast<int>(max(-first, i64{0}));
      const auto highest = static_cast<int>(min(end - first, tile_terms));
      REPROSUM_UNROLL
      for (int i = 0; i < batch.count; ++i) {
        REPROSUM_UNROLL
        for (int k = 0; k < packet<T>::size; ++k) {
          const int at = i * packet_stride + k;
          batch.packets[i].terms[k] = at >= lowest && at < highest ? in[first + at] : bits_t<T>{0};
        }
      }
    }
    add(batch);
  }
}

}  // namespace reprosum::detail::kernels
