// The cumulative sum in one pass over memory. Each group takes a tile: its work-items sum their
// runs, learn the state before their own, and go through the run again to write each prefix.
#pragma once

#include "../core/cursor.hpp"
#include "collectives.hpp"
#include "item_sum.hpp"
#include "tile.hpp"
#include "tile_board.hpp"

namespace reprosum::detail::kernels {

template <class Method, class T>
struct scan_kernel {
  // How many work-items should fit in a compute unit's registers.
  static constexpr int resident_items = Method::folds <= 4 ? 768 : 256;
  static constexpr int min_run_shift = 1;

  const bits_t<T>* in;
  bits_t<T>* out;
  u64 n;
  // Either may be null, and `finish` may be `start`.
  const counted_state<Method>* start;
  counted_state<Method>* finish;
  int run_shift;
  tile_board<Method> board;  // for more than one group
  u64 prefetch_distance;     // in terms; 0 for none

  REPROSUM_FUNCTION static constexpr std::size_t tile_offset(int sub_groups) {
    return round_up_to_packets(sizeof(state<Method>) +
                               static_cast<std::size_t>(sub_groups) * sizeof(tally<Method>));
  }

  static constexpr std::size_t shared_bytes(int items, int sub_groups, int run_shift) {
    return tile_offset(sub_groups) + shared_tile<T>::bytes(items, run_shift);
  }

  template <class Group>
  REPROSUM_FUNCTION void operator()(Group& group) const {
    static_assert(Group::forward_progress, "a tile waits for the tiles before it");
    auto* before_tile = static_cast<state<Method>*>(group.shared());
    void* exchange = before_tile + 1;
    void* tile_memory = static_cast<char*>(group.shared()) + tile_offset(group.sub_groups());
    const shared_tile<T> tile{static_cast<packet<T>*>(tile_memory), run_shift};
    const auto tile_terms = static_cast<u32>(group.size() * tile.run_terms());
    const u64 begin = u64{tile_terms} * static_cast<u32>(group.index());
    const auto terms = static_cast<int>(min(n - begin, u64{tile_terms}));

    tile.load(group, in + begin, terms);
    packet<T>* run = tile.run(rank_in_group(group, static_cast<int*>(exchange)));
    group.barrier();

    auto* totals = static_cast<tally<Method>*>(exchange);
    const tally<Method> own = sum_run(run, tile.run_packets());
    const tally<Method> before_run = scan_group(group, own, totals);
    if (group.sub_group() == 0) link_tile(group, totals, before_tile);
    group.barrier();

    // Fetching the tile of the group that will take this one's place lets that group post its total
    // early, and the time that tiles wait for each other's totals is what limits the scan.
    const u64 successor = begin + prefetch_distance;
    if (prefetch_distance != 0 && successor + tile_terms <= n && is_leader(group)) {
      group.prefetch(in + successor - terms_past_packet(in), tile_terms * sizeof(T));
    }

    state<Method> sum = *before_tile;
    sum.merge(before_run);
    scan_run(sum, own, run, tile.run_packets());
    group.barrier();
    tile.store(group, out + begin, terms);
  }

 private:
  static constexpr int batch_packets = 1 << min_run_shift;

  REPROSUM_FUNCTION static tally<Method> sum_run(const packet<T>* run, int packets) {
    item_sum<Method, T> sum;
    REPROSUM_NO_UNROLL
    for (int i = 0; i < packets; i += batch_packets) {
      packet<T> batch[batch_packets];
      REPROSUM_UNROLL
      for (int k = 0; k < batch_packets; ++k) batch[k] = run[i + k];
      sum.add(batch);
    }
    return sum.finish();
  }

  // Finds the state before the tile, and passes on the state after it. One sub-group calls this.
  template <class Group>
  REPROSUM_FUNCTION void link_tile(Group& group, const tally<Method>* totals,
                                   state<Method>* before_tile) const {
    const int tile = group.index();
    const bool is_last = tile == group.count() - 1;
    tally<Method> own = totals[0];
    REPROSUM_NO_UNROLL
    for (int i = 1; i < group.sub_groups(); ++i) own.merge(totals[i]);

    state<Method> sum{};
    if (tile != 0) {
      if (group.lane() == 0 && !is_last) {
        sum.merge(own);
        board.post(group, tile, sum, false);
      }
      sum = board.look_back(group, tile);
    }
    if (group.lane() != 0) return;
    if (tile == 0 && start != nullptr) {
      sum = start->bins;
      if (!start->has_room_for(n)) sum.special = not_a_number;
    }
    *before_tile = sum;
    sum.merge(own);
    if (!is_last) {
      board.post(group, tile, sum, true);
    } else if (finish != nullptr) {
      // The first tile has read `start` by now: its post led to `sum`.
      counted_state<Method> after{start != nullptr ? start->terms : 0, sum};
      after.count(n);
      *finish = after;
    }
  }

  REPROSUM_FUNCTION static void scan_run(state<Method>& sum, const reach& own, packet<T>* run,
                                         int packets) {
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
      for (int i = 0; i < packets; i += batch_packets) {
        REPROSUM_UNROLL
        for (int k = 0; k < batch_packets; ++k) {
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
};

}  // namespace reprosum::detail::kernels
