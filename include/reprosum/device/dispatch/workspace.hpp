// The scratch memory of one call. Its size is fixed: larger inputs take more launches.
#pragma once

#include <cstddef>

#include "../../core/exact_state.hpp"
#include "../primitives/tile_states.hpp"

namespace reprosum::detail::dispatch {

class workspace {
 public:
  static constexpr std::size_t state_bytes = 1024;  // holds a state of any method
  static constexpr std::size_t shares_bytes = std::size_t{254} << 10;
  static constexpr std::size_t bytes = std::size_t{4} << 20;
  static constexpr std::size_t tile_state_bytes = bytes - shares_bytes - 2 * state_bytes;

  // The memory may hold anything.
  explicit workspace(void* memory) : memory_(static_cast<char*>(memory)) {}

  [[nodiscard]] void* memory() const { return memory_; }

  // Carries the state from one launch of a call to the next.
  [[nodiscard]] void* running() const { return at<void>(0); }

  template <class Method>
  [[nodiscard]] partial_state<Method>* shares() const {
    return at<partial_state<Method>>(2 * state_bytes);
  }

  // A counter at 0, which the kernel must leave at 0.
  template <class Queue>
  u32* counter(Queue& queue) {
    u32* counter = at<u32>(state_bytes + 128);
    if (!counter_is_zero_) queue.zero(counter, sizeof(u64) + sizeof(state<exact>));
    counter_is_zero_ = true;
    return counter;
  }

  // The same holds for this, once the counter has been asked for.
  [[nodiscard]] state<exact>* exact_total() const {
    return at<state<exact>>(state_bytes + 128 + sizeof(u64));
  }

  // Tile states for one launch, with no entry of its epoch among them.
  template <class Method, class Queue>
  kernels::tile_states<Method> tiles(Queue& queue, int tiles) {
    char* entries = at<char>(bytes - tile_state_bytes);
    if (epoch_ == kernels::last_epoch) {
      epoch_ = 0;
      tagged_bytes_ = 0;
    }
    const std::size_t used =
        static_cast<std::size_t>(tiles) * kernels::tile_states<Method>::entry_bytes;
    if (used > tagged_bytes_) {
      queue.zero(entries + tagged_bytes_, used - tagged_bytes_);
      tagged_bytes_ = used;
    }
    return {reinterpret_cast<kernels::word_pair*>(entries), ++epoch_};
  }

 private:
  template <class Part>
  [[nodiscard]] Part* at(std::size_t offset) const {
    return reinterpret_cast<Part*>(memory_ + offset);
  }

  char* memory_;
  bool counter_is_zero_ = false;
  u32 epoch_ = 0;
  std::size_t tagged_bytes_ = 0;  // of the tile states; all are zero or of an epoch up to epoch_
};

// Host memory that kernels can reach, for the results of a blocking call.
struct pinned_result {
  alignas(16) char bytes[workspace::state_bytes];
};

}  // namespace reprosum::detail::dispatch
