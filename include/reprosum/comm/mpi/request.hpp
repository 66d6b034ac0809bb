#pragma once

#include "engine.hpp"

namespace reprosum::mpi {

/// A non-blocking collective call. Its accumulators must stay alive and untouched until it ends.
/// Its errors come from wait() or test(); an unfinished request's destructor waits, and drops them.
class [[nodiscard]] request {
 public:
  request() = default;
  explicit request(std::unique_ptr<detail::comm::pending_merge> work) : work_(std::move(work)) {}
  request(request&&) noexcept = default;

  request& operator=(request&& other) noexcept {
    const request replaced(std::move(work_));
    work_ = std::move(other.work_);
    return *this;
  }

  ~request() {
    try {
      if (work_ && !detail::comm::mpi_has_ended()) wait();
    } catch (const std::exception&) {
      // The accumulators are as they were.
    }
  }

  void wait() { advance(true); }

  /// Whether the call has ended.
  [[nodiscard]] bool test() { return advance(false); }

 private:
  bool advance(bool waits) {
    auto work = std::move(work_);
    if (work && !work->advance(waits)) work_ = std::move(work);
    return !work_;
  }

  std::unique_ptr<detail::comm::pending_merge> work_;
};

}  // namespace reprosum::mpi
