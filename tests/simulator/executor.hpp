// A back end for the simulated machine: the real engine and the real kernels, with no GPU.
#pragma once

#include <cstring>
#include <map>

#include <reprosum/device/dispatch/engine.hpp>

#include "group.hpp"

namespace simulator {

namespace dispatch = reprosum::detail::dispatch;

// The group's fastest dimension has `row` work-items.
template <class Kernel>
void run_kernel(machine& processor, const Kernel& kernel, const dispatch::launch_shape& shape,
                int row) {
  processor.launch({shape.groups, shape.group_size, row, shape.shared_bytes}, [&](work_item& item) {
    group own(item);
    kernel(own);
  });
}

class device {
 public:
  // Small, so that short arrays stream through in several chunks.
  std::size_t staging_bytes = std::size_t{60} << 10;

  device(machine_shape shape, std::uint64_t seed) : processor(shape, seed) {}

  // Kernels can reach this memory and no other.
  std::shared_ptr<void> allocate(std::size_t bytes) {
    auto* block = new char[bytes];
    blocks_[block] = bytes;
    return {block, [this](char* it) {
              blocks_.erase(it);
              delete[] it;
            }};
  }

  bool holds(const void* pointer) const {
    const auto* byte = static_cast<const char*>(pointer);
    auto after = blocks_.upper_bound(byte);
    return after != blocks_.begin() && byte < std::prev(after)->first + std::prev(after)->second;
  }

  machine processor;
  // Scratch starts as what would look like valid tile states of the first launch.
  std::vector<std::uint64_t> scratch_memory =
      std::vector<std::uint64_t>(dispatch::workspace::bytes / 8, 3);
  dispatch::workspace scratch{scratch_memory.data()};
  dispatch::pinned_result pinned{};
  int launches = 0;
  std::size_t largest_copy = 0;  // of an input

 private:
  std::map<const char*, std::size_t> blocks_;
};

struct on_simulator {
  std::shared_ptr<device> target;
  reprosum::device_tuning tuning;
};

template <bool has_forward_progress>
class queue {
 public:
  static constexpr bool forward_progress = has_forward_progress;

  explicit queue(const on_simulator& where) : device_(*where.target), tuning_(where.tuning) {}

  [[nodiscard]] reprosum::device_tuning tuning() const { return tuning_; }

  [[nodiscard]] dispatch::device_limits limits() const {
    const machine_shape shape = device_.processor.shape();
    return {
        2, 128, shape.ragged ? 1 : shape.width, std::size_t{48} << 10, true, std::size_t{16} << 10};
  }

  void* view(const void* pointer, std::size_t /*bytes*/) {
    return device_.holds(pointer) ? const_cast<void*>(pointer) : nullptr;
  }

  static void copy(void* to, const void* from, std::size_t bytes) {
    std::memcpy(static_cast<char*>(to), static_cast<const char*>(from), bytes);
  }
  static void zero(void* memory, std::size_t bytes) { std::memset(memory, 0, bytes); }

  template <class Kernel>
  void launch(const Kernel& kernel, const dispatch::launch_shape& shape) {
    ++device_.launches;
    run_kernel(device_.processor, kernel, shape, shape.group_size);
  }

  template <class Kernel>
  static std::uint64_t resident_groups(const Kernel& /*kernel*/, const dispatch::launch_shape&) {
    return 3;
  }

  dispatch::workspace& scratch() { return device_.scratch; }
  // Fresh and of the exact size, for AddressSanitizer; and not zero, for the kernels that assume
  // so.
  void* temporary(dispatch::temporary use, std::size_t bytes) {
    if (use == dispatch::temporary::x || use == dispatch::temporary::y) {
      device_.largest_copy = std::max(device_.largest_copy, bytes);
    }
    auto& block = temporaries_[use];
    block = std::make_unique<char[]>(bytes);
    return std::memset(block.get(), 0x5A, bytes);
  }
  [[nodiscard]] std::size_t staging_bytes() const { return device_.staging_bytes; }
  // The devices without forward progress also stand for those that cannot write to the host.
  dispatch::pinned_result* pinned() { return forward_progress ? &device_.pinned : nullptr; }
  template <class Kernel>
  void self_test(const Kernel& /*kernel*/) {}
  void will_block() {}
  void wait() {}
  void detach() {}

 private:
  device& device_;
  reprosum::device_tuning tuning_;
  std::map<dispatch::temporary, std::unique_ptr<char[]>> temporaries_;
};

}  // namespace simulator

namespace reprosum::detail {

template <>
inline constexpr bool is_executor<simulator::on_simulator> = true;

template <>
struct engine<simulator::on_simulator> {
  template <class Call, class Problem>
  static void submit(Call call, const simulator::on_simulator& where, const Problem& problem) {
    if (where.target->processor.shape().forward_progress) {
      return dispatch::device_engine<simulator::queue<true>>::submit(call, where, problem);
    }
    dispatch::device_engine<simulator::queue<false>>::submit(call, where, problem);
  }
};

}  // namespace reprosum::detail
