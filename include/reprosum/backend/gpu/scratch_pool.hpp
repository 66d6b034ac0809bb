// Scratch memory that is kept between calls.
#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "../../device/dispatch/kept_scratch.hpp"
#include "runtime.hpp"

namespace reprosum::detail::gpu {

// One call holds a set at a time. The next may have it at once if it uses the same stream, which
// keeps their work in order, and otherwise when that work has ended. So the pool grows to the
// number of streams that are busy at once, and no stream ever waits for another.
template <class Runtime>
struct scratch_set : dispatch::kept_scratch {
  u64 context = 0;
  u64 stream = 0;
  bool held = true;
  bool in_flight = false;
  typename Runtime::event last_use = nullptr;
};

template <class Runtime>
class scratch_pool {
  using scratch_set = gpu::scratch_set<Runtime>;
  using stream_handle = typename Runtime::stream;

 public:
  // Never destroyed: at exit the runtime may be gone already, and the driver frees all memory.
  static scratch_pool& instance() {
    static auto* const pool = new scratch_pool;
    return *pool;
  }

  scratch_set& take(stream_handle stream) {
    const u64 stream_id = Runtime::id_of(stream);
    const u64 context = Runtime::current_context_id();
    const std::lock_guard<std::mutex> lock(mutex_);
    scratch_set* set = find_free(context, [&](scratch_set& it) { return it.stream == stream_id; });
    if (set == nullptr) set = find_free(context, is_idle);
    if (set == nullptr) set = sets_.emplace_back(std::make_unique<scratch_set>()).get();
    // Where a new stream may have an old one's id, the order has to be asked for.
    if (!Runtime::stream_ids_are_unique && set->in_flight) {
      check<Runtime>(Runtime::wait_for_event(stream, set->last_use), "order the scratch's uses");
    }
    set->context = context;
    set->stream = stream_id;
    set->held = true;
    return *set;
  }

  // `waited` says that the stream has finished all of the call's work.
  void give_back(scratch_set& set, stream_handle stream, bool waited) noexcept {
    // Without the event there is no telling when the set is free, so then it stays held.
    if (!waited && !record_use(set, stream)) return;
    const std::lock_guard<std::mutex> lock(mutex_);
    set.in_flight = !waited;
    set.held = false;
  }

 private:
  template <class Suits>
  scratch_set* find_free(u64 context, Suits suits) {
    for (const auto& set : sets_) {
      if (!set->held && set->context == context && suits(*set)) return set.get();
    }
    return nullptr;
  }

  static bool is_idle(scratch_set& set) {
    const relaxed_capture_mode<Runtime> relaxed;
    return !set.in_flight || Runtime::query_event(set.last_use) == Runtime::success;
  }

  static bool record_use(scratch_set& set, stream_handle stream) {
    return (set.last_use != nullptr || succeeded<Runtime>(Runtime::create_event(&set.last_use))) &&
           succeeded<Runtime>(Runtime::record_event(set.last_use, stream));
  }

  std::mutex mutex_;
  std::vector<std::unique_ptr<scratch_set>> sets_;
};

}  // namespace reprosum::detail::gpu
