#pragma once

#include <utility>
#include <vector>

#include <sycl/sycl.hpp>

#include "../../device/dispatch/launch_plan.hpp"

namespace reprosum {

/// Changes speed, never bits.
struct sycl_options {
  /// On a CPU device, memory that the host can reach goes to the CPU engine unless this is set.
  bool force_kernels = false;
  device_tuning tuning = {};
};

/// Runs an operation on a SYCL queue. No user memory is touched before the events of `after` end.
class on_sycl {
 public:
  explicit on_sycl(sycl::queue queue, std::vector<sycl::event> after = {},
                   sycl_options options = {})
      : queue_(std::move(queue)), after_(std::move(after)), options_(options) {
    detail::dispatch::check_tuning(options.tuning);
  }

  [[nodiscard]] const sycl::queue& queue() const { return queue_; }
  [[nodiscard]] const std::vector<sycl::event>& after() const { return after_; }
  [[nodiscard]] sycl_options options() const { return options_; }

 private:
  sycl::queue queue_;
  std::vector<sycl::event> after_;
  sycl_options options_;
};

}  // namespace reprosum
