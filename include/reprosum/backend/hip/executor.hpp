#pragma once

#include <hip/hip_runtime.h>

#include "../../device/dispatch/launch_plan.hpp"

namespace reprosum {

/// Runs an operation in a stream of the current HIP device.
class on_hip {
 public:
  explicit on_hip(hipStream_t stream = nullptr, device_tuning tuning = {})
      : stream_(stream), tuning_(tuning) {
    detail::dispatch::check_tuning(tuning);
  }

  [[nodiscard]] hipStream_t stream() const { return stream_; }
  [[nodiscard]] device_tuning tuning() const { return tuning_; }

 private:
  hipStream_t stream_;
  device_tuning tuning_;
};

}  // namespace reprosum
