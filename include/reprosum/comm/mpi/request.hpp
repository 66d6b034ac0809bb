// The public handle of a non-blocking call.
#pragma once

#include "transport.hpp"

namespace reprosum::mpi {

/// A non-blocking collective call. Its accumulators must stay alive and untouched until it ends.
/// Its errors come from wait() or test(); an unfinished request's destructor waits, and drops them.
class [[nodiscard]] request {
  using merge = detail::comm::pending_merge<detail::comm::mpi_transport>;

 public:
  request() = default;

  // For the library's own calls. The arguments are those of pending_merge.
  template <class... Steps>
  request(MPI_Comm comm, std::size_t inline_bytes, Steps... steps)
      : work_(std::make_unique<merge>(detail::comm::mpi_transport(comm), inline_bytes, steps...)) {}

  request(request&&) noexcept = default;

  request& operator=(request&& other) noexcept {
    const request replaced(std::move(*this));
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

  std::unique_ptr<merge> work_;
};

}  // namespace reprosum::mpi
