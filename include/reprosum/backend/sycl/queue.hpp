// One call's use of a SYCL queue: the Queue of device/dispatch/engine.hpp. Each command depends
// on the one before, which makes an out-of-order queue an in-order one for the call.
#pragma once

#include <memory>
#include <vector>

#include "../../device/dispatch/self_test.hpp"
#include "device_facts.hpp"
#include "executor.hpp"
#include "group.hpp"
#include "scratch_pool.hpp"

namespace reprosum::detail::sycl_backend {

inline void* checked_allocation(void* memory) {
  if (memory != nullptr) return memory;
  throw device_error("reprosum: SYCL could not allocate scratch memory",
                     static_cast<int>(sycl::errc::memory_allocation));
}

// In a queue of its own, so that the probe does not wait for the caller's work.
template <class AddLaunch>
kernels::probe run_probe(const sycl::context& context, const sycl::device& device,
                         AddLaunch add_probe) {
  sycl::queue own(context, device, sycl::property::queue::in_order());
  const auto release = [&](kernels::probe* memory) {
    own.wait();
    sycl::free(memory, own);
  };
  const std::unique_ptr<kernels::probe, decltype(release)> on_device(
      static_cast<kernels::probe*>(checked_allocation(sycl::malloc_device<kernels::probe>(1, own))),
      release);
  kernels::probe sheets;
  own.memcpy(on_device.get(), &sheets, sizeof sheets).wait();
  own.submit([&](sycl::handler& commands) { add_probe(commands, on_device.get()); }).wait();
  own.memcpy(&sheets, on_device.get(), sizeof sheets).wait();
  return sheets;
}

template <bool has_forward_progress>
class queue {
 public:
  static constexpr bool forward_progress = has_forward_progress;

  explicit queue(const on_sycl& where)
      : queue_(where.queue()),
        tuning_(where.options().tuning),
        facts_(facts_of(queue_.get_device())),
        after_(where.after()) {
    check_capabilities(facts_);
  }

  queue(const queue&) = delete;
  queue& operator=(const queue&) = delete;

  ~queue() {
    // After an exception the device may still be using the pinned result or the caller's memory.
    if (submitted_ && !detached_) {
      try {
        wait_for(after_.back(), facts_, queue_.is_in_order());
      } catch (...) {
        // The first exception is on its way, and the set stays pending.
      }
    }
    if (lease_.empty()) return;
    if (submitted_) lease_.front().pending = scratch_set::use{queue_, after_.back()};
    if (waited_) lease_.front().become_idle();
    scratch_pool::instance().give_back(lease_);
  }

  [[nodiscard]] const device_tuning& tuning() const { return tuning_; }
  [[nodiscard]] const dispatch::device_limits& limits() const { return facts_.limits; }

  void* view(const void* pointer, std::size_t /*bytes*/) const {
    const sycl::context context = queue_.get_context();
    const sycl::usm::alloc kind = sycl::get_pointer_type(pointer, context);
    const bool reachable =
        kind == sycl::usm::alloc::host || (kind != sycl::usm::alloc::unknown &&
                                           is_within(sycl::get_pointer_device(pointer, context)));
    return reachable ? const_cast<void*>(pointer) : nullptr;
  }

  template <class AddCommand>
  void submit(AddCommand add_command) {
    after_.reserve(1);
    const sycl::event done = queue_.submit([&](sycl::handler& commands) {
      commands.depends_on(after_);
      add_command(commands);
    });
    after_.assign(1, done);
    submitted_ = true;
  }

  void copy(void* to, const void* from, std::size_t bytes) {
    submit([&](sycl::handler& commands) { commands.memcpy(to, from, bytes); });
  }

  void zero(void* memory, std::size_t bytes) {
    submit([&](sycl::handler& commands) { commands.memset(memory, 0, bytes); });
  }

  template <class Kernel>
  void launch(const Kernel& kernel, const dispatch::launch_shape& shape) {
    submit([&](sycl::handler& commands) {
      add_launch<kernels::looks_back<Kernel>>(commands, kernels::probed<Kernel>{kernel, nullptr},
                                              range_of(shape), shape.shared_bytes);
    });
  }

  // Throws unless the kernel's arithmetic is right on this device.
  template <class Kernel>
  void self_test(const Kernel& kernel) {
    const auto run = [&] {
      return run_probe(queue_.get_context(), queue_.get_device(),
                       [&](sycl::handler& commands, kernels::probe* sheets) {
                         add_launch<kernels::looks_back<Kernel>>(
                             commands, kernels::probed<Kernel>{kernel, sheets}, range_of({1, 1, 0}),
                             0);
                       });
    };
    if (facts_.is_sub_device) return dispatch::judge(run());
    dispatch::self_test_once<kernel_entry<Kernel, 1, kernels::looks_back<Kernel>>>(
        queue_.get_device(), run);
  }

  template <class Kernel>
  static u64 resident_groups(const Kernel& /*kernel*/, const dispatch::launch_shape& /*shape*/) {
    return 0;
  }

  dispatch::workspace& scratch() {
    return set().get_space([&](std::size_t bytes) { return allocate(bytes); });
  }

  static constexpr std::size_t staging_bytes() { return scratch_set::staging_bytes; }

  void* temporary(dispatch::temporary use, std::size_t bytes) {
    scratch_set& own = set();
    return own.temporaries.get(
        use, bytes, [&](std::size_t size) { return allocate(size); },
        [&](void* memory) { own.retired.push_back(memory); });
  }

  // Without host USM, results come back by a copy.
  dispatch::pinned_result* pinned() {
    dispatch::pinned_result*& pinned = set().pinned;
    if (pinned == nullptr && facts_.has_host_usm) {
      pinned = static_cast<dispatch::pinned_result*>(
          checked_allocation(sycl::malloc_host<dispatch::pinned_result>(1, queue_)));
    }
    return pinned;
  }

  void will_block() { blocking_ = true; }

  void wait() {
    if (submitted_) {
      wait_for(after_.back(), facts_, queue_.is_in_order());
    } else {
      wait_for_turn(queue_, after_);
    }
    waited_ = true;
  }

  sycl::event detach() {
    // With nothing to do, the event still ends after those that it was given.
    if (!submitted_) submit([](sycl::handler& commands) { commands.host_task([] {}); });
    detached_ = true;
    return after_.back();
  }

 private:
  static sycl::nd_range<1> range_of(const dispatch::launch_shape& shape) {
    const auto size = static_cast<std::size_t>(shape.group_size);
    return {static_cast<std::size_t>(shape.groups) * size, size};
  }

  // Whether the queue's device is `owner` or a part of it.
  [[nodiscard]] bool is_within(const sycl::device& owner) const {
    sycl::device device = queue_.get_device();
    while (device != owner && facts_of(device).is_sub_device) {
      device = device.get_info<sycl::info::device::parent_device>();
    }
    return device == owner;
  }

  scratch_set& set() {
    if (lease_.empty()) {
      after_.reserve(after_.size() + 1);
      lease_ = scratch_pool::instance().take(queue_, after_, /*may_queue=*/!blocking_);
      if (const auto& use = lease_.front().pending) after_.insert(after_.begin(), use->end);
    }
    return lease_.front();
  }

  void* allocate(std::size_t bytes) {
    return checked_allocation(sycl::aligned_alloc_device(64, bytes, queue_));
  }

  sycl::queue queue_;
  device_tuning tuning_;
  device_facts facts_;
  std::vector<sycl::event> after_;  // what the next command depends on
  bool blocking_ = false;
  bool submitted_ = false;
  bool detached_ = false;
  bool waited_ = false;
  scratch_pool::lease lease_;
};

}  // namespace reprosum::detail::sycl_backend
