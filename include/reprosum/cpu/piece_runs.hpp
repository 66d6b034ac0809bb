// How a cumulative sum cuts a piece of an array that fits in a core's cache.
#pragma once

#include "../core/compiler.hpp"

namespace reprosum::detail::cpu {

// Runs of one length, and then a short tail. A first pass sums each run, which gives each its
// starting state. The second scans one run in every vector lane, through a transpose. That needs no
// prefix sum across lanes.
struct piece_runs {
  static constexpr int max_count = 32;
  // No power of two, so that the runs fall into different cache sets.
  static constexpr int max_length = 1056;
  // Shorter runs do not repay setting up their running prefixes.
  static constexpr int min_length = 16;
  static constexpr int max_terms = max_count * max_length;

  // Both are multiples of the lanes.
  int count = 0;
  int length = 0;

  piece_runs() = default;

  piece_runs(int n, int lanes)
      : count(lanes * divide_up(n, lanes * max_length)), length(n / (count * lanes) * lanes) {
    if (length < min_length) count = 0;
  }
};

}  // namespace reprosum::detail::cpu
