// Device memory whose size depends on the call. It is kept with the rest of the scratch.
#pragma once

#include <algorithm>
#include <cstddef>

namespace reprosum::detail::dispatch {

// A call has one block for each use.
enum class temporary {
  x,
  y,
  bias,
  mask,
  indices,
  bounds,
  out,
  running,
  bad_position,
  start,
  fault,
  span,
  partials,
  estimates,
  counts,
  passes,
  carried,
  slices,
  aligned_x,
  aligned_y,
  count
};

struct temporaries {
  struct block {
    void* memory = nullptr;
    std::size_t bytes = 0;
  };

  // A larger block is let go when its call has ended.
  static constexpr std::size_t largest_kept = std::size_t{1} << 30;

  block blocks[static_cast<int>(temporary::count)];

  // release(memory) must keep the memory for work that is under way.
  template <class Allocate, class Release>
  void* get(temporary use, std::size_t bytes, Allocate allocate, Release release) {
    block& held = blocks[static_cast<int>(use)];
    if (held.memory == nullptr || held.bytes < bytes) {
      // Growing by a share bounds what outgrown blocks hold while their work is under way.
      bytes = std::max({bytes, held.bytes + held.bytes / 4, std::size_t{64} << 10});
      drop(held, release);
      held = {allocate(bytes), bytes};
    }
    return held.memory;
  }

  template <class Release>
  void keep_up_to(std::size_t bytes, Release release) {
    for (block& held : blocks) {
      if (held.bytes > bytes) drop(held, release);
    }
  }

 private:
  template <class Release>
  static void drop(block& held, Release release) {
    if (held.memory != nullptr) release(held.memory);
    held = {};
  }
};

}  // namespace reprosum::detail::dispatch
