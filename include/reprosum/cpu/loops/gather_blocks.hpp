// What the vector loop for many short sums of scattered terms takes and gives.
#pragma once

#include "../../core/numbers.hpp"

namespace reprosum::detail::cpu {

// Sums side by side, one in each lane. That is the sliced ELLPACK layout of sparse matrices.
struct gather_block {
  static constexpr int width = 8;
  // So many blocks follow the last one that a loop takes.
  static constexpr int lookahead = 32;

  u64 first_index;    // the indices of a step of all sums lie together
  u32 counts[width];  // the largest first
};

struct gathered_estimates {
  double high[gather_block::width];
  double low[gather_block::width];
  double lost[gather_block::width];
};

// The terms have the type T, and lie `step` elements apart.
template <class T>
struct gather_loop {
  void (*estimate)(const gather_block* blocks, int count, const u32* indices, const void* terms,
                   i64 step, bool prefetches, gathered_estimates* found);
  // Writes a T for each sum, and a byte for each block with a bit for each sum that is in doubt.
  void (*round)(const gathered_estimates* found, int count, void* results, std::uint8_t* doubts);
};

}  // namespace reprosum::detail::cpu
