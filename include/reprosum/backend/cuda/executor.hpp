#pragma once

#include <cuda_runtime.h>

#include "../../device/dispatch/launch_plan.hpp"

// Stream 0 depends on how the caller's file was compiled. A default argument is evaluated there.
#ifdef CUDA_API_PER_THREAD_DEFAULT_STREAM
#define REPROSUM_CUDA_STREAM_ZERO cudaStreamPerThread
#else
#define REPROSUM_CUDA_STREAM_ZERO cudaStreamLegacy
#endif

namespace reprosum {

namespace detail::cuda {
struct stream_zero {
  cudaStream_t meaning;
};
}  // namespace detail::cuda

/// Runs an operation in a stream of the current CUDA device.
class on_cuda {
 public:
  explicit on_cuda(cudaStream_t stream = nullptr, device_tuning tuning = {},
                   detail::cuda::stream_zero zero = {REPROSUM_CUDA_STREAM_ZERO})
      : stream_(stream != nullptr ? stream : zero.meaning), tuning_(tuning) {
    detail::dispatch::check_tuning(tuning);
  }

  [[nodiscard]] cudaStream_t stream() const { return stream_; }
  [[nodiscard]] device_tuning tuning() const { return tuning_; }

 private:
  cudaStream_t stream_;
  device_tuning tuning_;
};

}  // namespace reprosum

#undef REPROSUM_CUDA_STREAM_ZERO
