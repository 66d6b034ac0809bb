// One call's use of a stream: what CUDA and HIP share of the Queue in device/dispatch/engine.hpp.
#pragma once

#include <optional>

#include "../../device/dispatch/launch_plan.hpp"
#include "lender.hpp"
#include "scratch_pool.hpp"

namespace reprosum::detail::gpu {

template <class Runtime>
class stream_queue {
  using status = typename Runtime::status;
  using stream_handle = typename Runtime::stream;

 public:
  explicit stream_queue(const typename Runtime::executor& where)
      : stream_(where.stream()), tuning_(where.tuning()) {}

  stream_queue(const stream_queue&) = delete;
  stream_queue& operator=(const stream_queue&) = delete;

  ~stream_queue() {
    // After an exception the device may still be using the pinned result or the caller's memory.
    if (blocking_ && !waited_) waited_ = succeeded(synchronise());
    const auto release = [&](void* memory) { release_in_order(memory); };
    if (pooled_ != nullptr) {
      pooled_->temporaries.keep_up_to(dispatch::temporaries::largest_kept, release);
      scratch_pool<Runtime>::instance().give_back(*pooled_, stream_, waited_);
    }
    own_set_.temporaries.keep_up_to(0, release);
    if (own_set_.space.memory() != nullptr) release(own_set_.space.memory());
  }

  [[nodiscard]] stream_handle stream() const { return stream_; }
  [[nodiscard]] const device_tuning& tuning() const { return tuning_; }

  dispatch::device_limits limits() {
    // A thread seldom changes its device, so it remembers the last one's.
    static thread_local int known_device = -1;
    static thread_local dispatch::device_limits known{};
    if (known_device != device()) {
      int compute_units = 0;
      int cache_bytes = 0;
      check(Runtime::get_attribute(&compute_units, Runtime::compute_units, device()),
            "describe the device");
      check(Runtime::get_attribute(&cache_bytes, Runtime::cache_bytes, device()),
            "describe the device");
      known = {compute_units, Runtime::largest_group, 32, std::size_t{48} << 10};
      known.cache_bytes = static_cast<std::size_t>(cache_bytes);
      known_device = device();
    }
    return known;
  }

  void* view(const void* pointer, std::size_t bytes) {
    const pointer_facts found = Runtime::facts_of(pointer);
    if (found.kind == pointer_facts::managed) return found.device_address;
    if (found.kind == pointer_facts::on_device) {
      return found.device == device() ? found.device_address : nullptr;
    }
    if (found.kind == pointer_facts::pinned &&
        Runtime::facts_of(static_cast<const char*>(pointer) + bytes - 1).kind ==
            pointer_facts::pinned) {
      return found.device_address;
    }
    // A copy of pageable memory may read it before the stream gets there, and returns only when it
    // is done with it. Waiting first keeps the call in the stream's order.
    if (is_capturing()) refuse_argument("a graph cannot capture a call on plain host memory");
    check(synchronise(), "finish the stream's earlier work");
    return nullptr;
  }

  void copy(void* to, const void* from, std::size_t bytes) {
    check(Runtime::copy(to, from, bytes, stream_), "copy");
  }

  void zero(void* memory, std::size_t bytes) {
    check(Runtime::zero(memory, bytes, stream_), "clear memory");
  }

  dispatch::workspace& scratch() {
    return set().get_space([&](std::size_t bytes) { return allocate(bytes); });
  }

  static constexpr std::size_t staging_bytes() { return dispatch::kept_scratch::staging_bytes; }

  void* temporary(dispatch::temporary use, std::size_t bytes) {
    dispatch::kept_scratch& holder = lender_ != nullptr ? own_set_ : set();
    return holder.temporaries.get(
        use, bytes, [&](std::size_t size) { return allocate(size, true); },
        [&](void* memory) { release_in_order(memory); });
  }

  dispatch::pinned_result* pinned() {
    dispatch::pinned_result*& pinned = set().pinned;
    if (pinned == nullptr) pinned = allocate_pinned<Runtime, dispatch::pinned_result>();
    return pinned;
  }

  void will_block() {
    if (is_capturing()) {
      refuse_argument("a graph cannot capture a blocking call; use its async form");
    }
    blocking_ = true;
  }

  void wait() {
    check(synchronise(), "finish the work");
    waited_ = true;
  }

  void detach() {}

 protected:
  int device() {
    if (device_ < 0) device_ = current_device<Runtime>();
    return device_;
  }

 private:
  static void check(status result, const char* action) { gpu::check<Runtime>(result, action); }
  static bool succeeded(status result) { return gpu::succeeded<Runtime>(result); }

  status synchronise() {
    const relaxed_capture_mode<Runtime> relaxed;
    return Runtime::synchronise(stream_);
  }

  bool is_capturing() {
    if (!capturing_) capturing_ = Runtime::is_capturing(stream_);
    return *capturing_;
  }

  // A graph may run at any time and in any stream, so it owns its scratch.
  dispatch::kept_scratch& set() {
    if (is_capturing()) {
      if (!Runtime::graphs_can_allocate)
        refuse_argument("this runtime's graphs cannot hold scratch memory");
      if (!has_memory_pools()) {
        refuse_argument(
            "this device has no memory pools, so its graphs cannot hold scratch memory; make the "
            "call outside the capture");
      }
      return own_set_;
    }
    if (pooled_ == nullptr) pooled_ = &scratch_pool<Runtime>::instance().take(stream_);
    return *pooled_;
  }

  // Some devices, such as fractions of a GPU, cannot allocate in a stream's order.
  bool has_memory_pools() {
    if (!has_pools_) {
      int supported = 0;
      has_pools_ = succeeded(Runtime::get_attribute(&supported, Runtime::memory_pools, device())) &&
                   supported != 0;
    }
    return *has_pools_;
  }

  void release_in_order(void* memory) {
    if (lender_ != nullptr) return lender_->release(memory);
    const relaxed_capture_mode<Runtime> relaxed;
    if (has_memory_pools()) {
      succeeded(Runtime::release_in_order(memory, stream_));
    } else if (succeeded(synchronise())) {
      succeeded(Runtime::release(memory));
    }
  }

  void* allocate(std::size_t bytes, bool in_order = false) {
    if (lender_ != nullptr && (in_order || is_capturing())) return lender_->allocate(bytes);
    const relaxed_capture_mode<Runtime> relaxed;
    void* memory = nullptr;
    check((in_order || is_capturing()) && has_memory_pools()
              ? Runtime::allocate_in_order(&memory, bytes, stream_)
              : Runtime::allocate(&memory, bytes),
          "allocate scratch memory");
    return memory;
  }

  stream_handle stream_;
  device_tuning tuning_;
  int device_ = -1;
  std::optional<bool> capturing_;
  std::optional<bool> has_pools_;
  bool blocking_ = false;
  bool waited_ = false;
  scratch_set<Runtime>* pooled_ = nullptr;
  dispatch::kept_scratch own_set_;  // a graph's or a lender's, which ends with the call
  lender* lender_ = lender::of_this_thread();
};

}  // namespace reprosum::detail::gpu
