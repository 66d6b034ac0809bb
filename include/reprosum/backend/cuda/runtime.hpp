// Checked calls into the CUDA runtime.
#pragma once

#include <cuda_runtime.h>

#include <string>

#include "../../core/compiler.hpp"
#include "../device_options.hpp"

#if CUDART_VERSION < 12000
#error "reprosum needs CUDA 12.0 or later"
#endif

namespace reprosum::detail::cuda {

// An error that the library reports or handles itself must not show in the caller's next check.
inline bool succeeded(cudaError_t status) {
  if (status != cudaSuccess) cudaGetLastError();
  return status == cudaSuccess;
}

inline void check(cudaError_t status, const char* action) {
  if (succeeded(status)) return;
  throw device_error(std::string("reprosum: CUDA could not ") + action + ": " +
                         cudaGetErrorName(status) + " (" + cudaGetErrorString(status) + ")",
                     status);
}

// Allocations, queries and waits would otherwise break a graph capture on any other stream.
class relaxed_capture_mode {
 public:
  relaxed_capture_mode() { cudaThreadExchangeStreamCaptureMode(&mode_); }
  ~relaxed_capture_mode() { cudaThreadExchangeStreamCaptureMode(&mode_); }
  relaxed_capture_mode(const relaxed_capture_mode&) = delete;
  relaxed_capture_mode& operator=(const relaxed_capture_mode&) = delete;

 private:
  cudaStreamCaptureMode mode_ = cudaStreamCaptureModeRelaxed;
};

// Differs between devices, between contexts, and after cudaDeviceReset. Only the driver knows it;
// asking through the runtime spares users a link to the driver's library.
inline u64 current_context_id() {
  using get_id_function = int (*)(void* context, unsigned long long* id);
  static const auto get_id = [] {
    void* function = nullptr;
#if CUDART_VERSION >= 12050
    check(cudaGetDriverEntryPointByVersion("cuCtxGetId", &function, 12000, cudaEnableDefault),
#else
    check(cudaGetDriverEntryPoint("cuCtxGetId", &function, cudaEnableDefault),
#endif
          "find cuCtxGetId");
    if (function == nullptr) check(cudaErrorInsufficientDriver, "find cuCtxGetId");
    return reinterpret_cast<get_id_function>(function);
  }();
  unsigned long long id = 0;
  if (get_id(nullptr, &id) == 0) return id;
  // This makes the device's primary context current on a thread that has none.
  check(cudaFree(nullptr), "start its context");
  check(static_cast<cudaError_t>(get_id(nullptr, &id)), "identify its context");
  return id;
}

}  // namespace reprosum::detail::cuda
