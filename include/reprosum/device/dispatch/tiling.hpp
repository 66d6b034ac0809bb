// Cuts a layout into tiles whose arrays each span no more than a budget of bytes, so that memory
// which kernels cannot reach can pass through a small buffer. A block is a set of whole rows, and a
// tile some of the terms of a block's rows.
#pragma once

#include "../../problem/layout.hpp"

namespace reprosum::detail::dispatch {

// The bytes of an element of each array that is copied tile by tile, and 0 for the others.
struct streamed_bytes {
  u64 x = 0;
  u64 y = 0;
  u64 out = 0;
};

class tiling {
 public:
  REPROSUM_OUT_OF_LINE tiling(const row_layout& whole, streamed_bytes bytes, u64 budget)
      : whole_(whole), bytes_(bytes), tile_(whole) {
    if (bytes.x + bytes.y + bytes.out == 0 || whole.terms.size == 0) return;
    // Small tiles of an array and of another one's transpose would each copy mostly gaps.
    for (;; budget *= 4) {
      tile_ = whole;
      while (span_of(tile_) > budget && halve_longest()) continue;
      if (span_of(tile_) / elements_of(tile_) <= 4 * (span_of(whole) / elements_of(whole) + 8)) {
        break;
      }
    }
  }

  [[nodiscard]] u64 blocks() const { return count_of(whole_.rows, tile_.rows); }
  [[nodiscard]] u64 tiles_in_a_block() const { return count_of(whole_.terms, tile_.terms); }

  [[nodiscard]] row_layout block(u64 index) const {
    row_layout part = whole_;
    cut(part.rows, tile_.rows, index, part.origin);
    return part;
  }

  [[nodiscard]] row_layout tile(row_layout block, u64 index) const {
    cut(block.terms, tile_.terms, index, block.origin);
    return block;
  }

 private:
  [[nodiscard]] u64 span_of(const dimension& it) const {
    return (it.extent - 1) *
           (magnitude_of(it.step.x) * bytes_.x + magnitude_of(it.step.y) * bytes_.y +
            magnitude_of(it.step.out) * bytes_.out);
  }

  [[nodiscard]] u64 span_of(const row_layout& layout) const {
    u64 span = 0;
    for (const index_space* space : {&layout.rows, &layout.terms}) {
      for (int i = 0; i < space->rank; ++i) span += span_of(space->dimensions[i]);
    }
    return span;
  }

  static u64 elements_of(const row_layout& layout) {
    u64 elements = 1;
    for (const index_space* space : {&layout.rows, &layout.terms}) {
      for (int i = 0; i < space->rank; ++i) elements *= space->dimensions[i].extent;
    }
    return elements;
  }

  bool halve_longest() {
    dimension* longest = tile_.rows.dimensions;
    for (index_space* space : {&tile_.rows, &tile_.terms}) {
      for (int i = 0; i < space->rank; ++i) {
        if (span_of(space->dimensions[i]) > span_of(*longest)) longest = space->dimensions + i;
      }
    }
    // Even extents keep the two parts of a complex number together.
    const u64 unit = longest->step.x == 1 ? 2 : 1;
    if (longest->extent <= unit) return false;
    longest->extent = divide_up(longest->extent, 2 * unit) * unit;
    return true;
  }

  static u64 count_of(const index_space& whole, const index_space& tile) {
    u64 count = 1;
    for (int i = 0; i < whole.rank && whole.size != 0; ++i) {
      count *= divide_up(whole.dimensions[i].extent, tile.dimensions[i].extent);
    }
    return count;
  }

  REPROSUM_OUT_OF_LINE static void cut(index_space& space, const index_space& tile, u64 index,
                                       offsets& origin) {
    if (space.size == 0) return;
    space.size = 1;
    for (int i = 0; i < space.rank; ++i) {
      dimension& it = space.dimensions[i];
      const u64 extent = tile.dimensions[i].extent;
      const u64 count = divide_up(it.extent, extent);
      const u64 first = index % count * extent;
      index /= count;
      origin = origin.plus(it.step, static_cast<i64>(first));
      it.extent = min(extent, it.extent - first);
      space.size *= it.extent;
    }
  }

  const row_layout& whole_;
  streamed_bytes bytes_;
  row_layout tile_;  // only its extents count
};

}  // namespace reprosum::detail::dispatch
