// Where the kernels of sums by offsets or keys report a bad one.
#pragma once

#include "../../core/atomics.hpp"

namespace reprosum::detail::kernels {

// The first bad index, as ~position. It starts at 0, which is ~no_position.
struct fault_word {
  u64* word;

  REPROSUM_FUNCTION void report(u64 position) const { raise_atomically(word, ~position); }

  // In a later launch.
  [[nodiscard]] REPROSUM_FUNCTION u64 position() const { return ~*word; }
};

}  // namespace reprosum::detail::kernels
