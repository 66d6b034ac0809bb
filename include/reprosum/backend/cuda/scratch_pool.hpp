// Scratch memory that is kept between calls.
#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "../workspace.hpp"
#include "runtime.hpp"

namespace reprosum::detail::cuda {

// One call holds a set at a time. The next may have it at once if it uses the same stream, which
// keeps their work in order, and otherwise when that work has ended. So the pool grows to the
// number of streams that are busy at once, and no stream ever waits for another.
struct scratch_set {
  u64 context = 0;
  u64 stream = 0;
  bool held = true;
  bool in_flight = false;
  cudaEvent_t last_use = nullptr;
  backend::workspace space{nullptr};
  void* staging = nullptr;
  backend::mailbox* mail = nullptr;
};

class scratch_pool {
 public:
  // Never destroyed: at exit the runtime may be gone already, and the driver frees all memory.
  static scratch_pool& instance() {
    static auto* const pool = new scratch_pool;
    return *pool;
  }

  scratch_set& take(cudaStream_t stream) {
    unsigned long long stream_id = 0;
    check(cudaStreamGetId(stream, &stream_id), "identify the stream");
    const u64 context = current_context_id();
    const std::lock_guard<std::mutex> lock(mutex_);
    scratch_set* set = find_free(context, [&](scratch_set& it) { return it.stream == stream_id; });
    if (set == nullptr) set = find_free(context, is_idle);
    if (set == nullptr) set = sets_.emplace_back(std::make_unique<scratch_set>()).get();
    set->context = context;
    set->stream = stream_id;
    set->held = true;
    return *set;
  }

  // `waited` says that the stream has finished all of the call's work.
  void give_back(scratch_set& set, cudaStream_t stream, bool waited) noexcept {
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
    const relaxed_capture_mode relaxed;
    return !set.in_flight || cudaEventQuery(set.last_use) == cudaSuccess;
  }

  static bool record_use(scratch_set& set, cudaStream_t stream) {
    return (set.last_use != nullptr ||
            succeeded(cudaEventCreateWithFlags(&set.last_use, cudaEventDisableTiming))) &&
           succeeded(cudaEventRecord(set.last_use, stream));
  }

  std::mutex mutex_;
  std::vector<std::unique_ptr<scratch_set>> sets_;
};

}  // namespace reprosum::detail::cuda
