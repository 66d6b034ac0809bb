// Scratch memory that is kept between calls.
#pragma once

#include <algorithm>
#include <list>
#include <mutex>
#include <optional>

#include <sycl/sycl.hpp>

#include "../../device/dispatch/kept_scratch.hpp"
#include "waits.hpp"

namespace reprosum::detail::sycl_backend {

// It keeps its context alive, so a new context is never mistaken for it.
struct scratch_set : dispatch::kept_scratch {
  struct use {
    sycl::queue queue;
    sycl::event end;
  };

  scratch_set(sycl::context own_context, sycl::device own_device)
      : context(std::move(own_context)), device(std::move(own_device)) {}
  scratch_set(const scratch_set&) = delete;
  scratch_set& operator=(const scratch_set&) = delete;

  // The set must be idle.
  ~scratch_set() {
    become_idle(0);
    for (void* memory : {space.memory(), static_cast<void*>(pinned)}) {
      if (memory != nullptr) sycl::free(memory, context);
    }
  }

  void become_idle(std::size_t largest_kept = dispatch::temporaries::largest_kept) {
    pending.reset();
    const auto release = [&](void* memory) { sycl::free(memory, context); };
    temporaries.keep_up_to(largest_kept, release);
    std::for_each(retired.begin(), retired.end(), release);
    retired.clear();
  }

  bool is_idle() {
    if (pending && has_ended(pending->end)) become_idle();
    return !pending;
  }

  sycl::context context;
  sycl::device device;
  std::optional<use> pending;
  std::vector<void*> retired;  // outgrown temporaries, which the pending use may still need
};

// A call takes a set out of the pool. It takes one that is still in use if it is ordered after that
// use anyway. It queues behind unrelated work only when too many sets are busy.
class scratch_pool {
 public:
  // Holds one set or none. Moving sets between lists cannot fail.
  using lease = std::list<scratch_set>;

  // Idle sets beyond this many are freed, oldest first, which also lets go of their contexts.
  static constexpr std::size_t kept_sets = 4;
  static constexpr std::ptrdiff_t most_busy_sets = 16;

  // Never destroyed: at exit the SYCL runtime may be gone already.
  static scratch_pool& instance() {
    static auto* const pool = new scratch_pool;
    return *pool;
  }

  lease take(const sycl::queue& queue, const std::vector<sycl::event>& after, bool may_queue) {
    const sycl::context context = queue.get_context();
    const sycl::device device = queue.get_device();
    const auto fits = [&](const scratch_set& set) {
      return set.context == context && set.device == device;
    };
    const auto suits = [&](scratch_set& set) {
      if (!fits(set)) return false;
      return set.is_idle() || (set.pending->queue == queue && queue.is_in_order()) ||
             std::find(after.begin(), after.end(), set.pending->end) != after.end();
    };
    lease taken;
    lease surplus;
    {
      const std::lock_guard<std::mutex> lock(mutex_);
      auto found = std::find_if(sets_.begin(), sets_.end(), suits);
      if (found == sets_.end() && may_queue &&
          std::count_if(sets_.begin(), sets_.end(), fits) >= most_busy_sets) {
        found = std::prev(std::find_if(sets_.rbegin(), sets_.rend(), fits).base());
      }
      if (found != sets_.end()) taken.splice(taken.end(), sets_, found);
      for (auto set = sets_.end(); sets_.size() >= kept_sets && set != sets_.begin();) {
        if (std::prev(set)->is_idle()) {
          surplus.splice(surplus.end(), sets_, std::prev(set));
        } else {
          --set;
        }
      }
    }
    if (taken.empty()) taken.emplace_back(context, device);
    return taken;
  }

  void give_back(lease& taken) noexcept {
    const std::lock_guard<std::mutex> lock(mutex_);
    sets_.splice(sets_.begin(), taken);
  }

  std::size_t size() {
    const std::lock_guard<std::mutex> lock(mutex_);
    return sets_.size();
  }

 private:
  std::mutex mutex_;
  std::list<scratch_set> sets_;  // the last used first
};

}  // namespace reprosum::detail::sycl_backend
