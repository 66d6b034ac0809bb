// Where the tiles of a scan publish their states for later tiles to read.
#pragma once

#include "collectives.hpp"

namespace reprosum::detail::kernels {

// Every word of an entry ends in a tag: the scan's epoch, and whether the entry includes all
// earlier tiles. A reader takes an entry only if its tags agree, so no fence is needed, and the
// entries need clearing only when the epochs run out. Tag bits are in the same place for every
// method.
inline constexpr int tag_bits = 10;
inline constexpr u32 last_epoch = (1U << (tag_bits - 1)) - 1;

template <class Method>
struct tile_states {
  static constexpr int folds = Method::folds;
  static constexpr int entry_pairs = folds + 1;
  static constexpr std::size_t entry_bytes = entry_pairs * sizeof(word_pair);

  word_pair* entries;
  u32 epoch;  // 1 to last_epoch, and on no word of an entry yet

  template <class Group>
  REPROSUM_FUNCTION void publish(Group& group, int tile, const state<Method>& sum,
                                 bool inclusive) const {
    const u64 tag = epoch * 2 + (inclusive ? 1 : 0);
    word_pair* to = entries + i64{tile} * entry_pairs;
    group.store_pair(to, {{pack(sum.top, tag), pack(sum.special, tag)}});
    REPROSUM_UNROLL_BINS
    for (int j = 0; j < folds; ++j) {
      group.store_pair(to + 1 + j, {{pack(sum.low[j], tag), pack(sum.carry[j], tag)}});
    }
  }

  enum class found { nothing, total, inclusive };

  // `sum` is the entry, unless nothing is found. One of an earlier launch of the call always is.
  template <class Group>
  REPROSUM_FUNCTION found try_read(Group& group, int tile, state<Method>& sum) const {
    const word_pair* from = entries + i64{tile} * entry_pairs;
    const word_pair head = group.load_pair(from);
    const auto tag = static_cast<u32>(head.words[0]) & tag_mask;
    auto differences = static_cast<u32>(head.words[1]) ^ tag;
    sum.top = static_cast<int>(unpack(head.words[0]));
    sum.special = static_cast<u32>(unpack(head.words[1]));
    REPROSUM_UNROLL_BINS
    for (int j = 0; j < folds; ++j) {
      const word_pair bin = group.load_pair(from + 1 + j);
      differences |= static_cast<u32>((bin.words[0] ^ tag) | (bin.words[1] ^ tag));
      sum.low[j] = unpack(bin.words[0]);
      sum.carry[j] = unpack(bin.words[1]);
    }
    if ((differences & tag_mask) != 0 || tag / 2 != epoch) return found::nothing;
    return tag % 2 != 0 ? found::inclusive : found::total;
  }

  // The state of all tiles before `tile`, which is not the first, by Merrill and Garland's
  // decoupled look-back. All lanes of one sub-group call this, and each gets the result.
  template <class Group>
  REPROSUM_FUNCTION state<Method> look_back(Group& group, int tile) const {
    state<Method> before{};
    for (int iterator = tile - 1 - group.lane();; iterator -= group.lanes()) {
      state<Method> published{};
      found kind = found::total;
      while (iterator >= 0 && (kind = try_read(group, iterator, published)) == found::nothing) {
        group.back_off();
      }
      const auto nearness = static_cast<u32>(group.lanes() - group.lane());
      const u32 nearest_inclusive = group.sub_group_max(kind == found::inclusive ? nearness : 0);
      if (nearness >= nearest_inclusive) before.merge(published);
      if (nearest_inclusive != 0) break;
    }
    reduce_sub_group(group, before);
    return before;
  }

 private:
  static constexpr u32 tag_mask = (1U << tag_bits) - 1;

  // Within the capacity a carry has 53 bits and a sign, which just leaves room for the tag.
  REPROSUM_FUNCTION static u64 pack(i64 value, u64 tag) {
    return static_cast<u64>(value) << tag_bits | tag;
  }

  REPROSUM_FUNCTION static i64 unpack(u64 word) { return static_cast<i64>(word) >> tag_bits; }
};

}  // namespace reprosum::detail::kernels
