// CUDA's runtime, as gpu/runtime.hpp asks for it.
#pragma once

#include <cuda_runtime.h>

#include "../gpu/runtime.hpp"
#include "executor.hpp"
#include "group.hpp"

#if CUDART_VERSION < 12000
#error "reprosum needs CUDA 12.0 or later"
#endif

namespace reprosum::detail::cuda {

struct runtime {
  using executor = on_cuda;
  using status = cudaError_t;
  using stream = cudaStream_t;
  using event = cudaEvent_t;
  using capture_mode = cudaStreamCaptureMode;

  static constexpr const char* name = "CUDA";
  static constexpr status success = cudaSuccess;
  static constexpr capture_mode relaxed_capture = cudaStreamCaptureModeRelaxed;
  static constexpr int largest_group = max_group_size;
  static constexpr bool stream_ids_are_unique = true;
  static constexpr bool graphs_can_allocate = true;
  static constexpr auto compute_units = cudaDevAttrMultiProcessorCount;
  static constexpr auto cache_bytes = cudaDevAttrL2CacheSize;
  static constexpr auto memory_pools = cudaDevAttrMemoryPoolsSupported;

  static void clear_error() { static_cast<void>(cudaGetLastError()); }
  static const char* error_name(status it) { return cudaGetErrorName(it); }
  static const char* error_text(status it) { return cudaGetErrorString(it); }

  static status get_device(int* device) { return cudaGetDevice(device); }
  static status get_attribute(int* value, cudaDeviceAttr which, int device) {
    return cudaDeviceGetAttribute(value, which, device);
  }

  static status allocate(void** at, std::size_t bytes) { return cudaMalloc(at, bytes); }
  static status allocate_in_order(void** at, std::size_t bytes, stream in) {
    return cudaMallocAsync(at, bytes, in);
  }
  static status allocate_pinned(void** at, std::size_t bytes) {
    return cudaHostAlloc(at, bytes, cudaHostAllocMapped);
  }
  static status release(void* memory) { return cudaFree(memory); }
  static status release_in_order(void* memory, stream in) { return cudaFreeAsync(memory, in); }
  static status copy(void* to, const void* from, std::size_t bytes, stream in) {
    return cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, in);
  }
  static status zero(void* memory, std::size_t bytes, stream in) {
    return cudaMemsetAsync(memory, 0, bytes, in);
  }

  static status synchronise(stream it) { return cudaStreamSynchronize(it); }
  static status create_event(event* it) {
    return cudaEventCreateWithFlags(it, cudaEventDisableTiming);
  }
  static status record_event(event it, stream in) { return cudaEventRecord(it, in); }
  static status query_event(event it) { return cudaEventQuery(it); }
  static status wait_for_event(stream in, event it) { return cudaStreamWaitEvent(in, it, 0); }
  static status exchange_capture_mode(capture_mode* mode) {
    return cudaThreadExchangeStreamCaptureMode(mode);
  }

  static bool is_capturing(stream it);
  static u64 id_of(stream it);
  static u64 current_context_id();
  static gpu::pointer_facts facts_of(const void* pointer);
};

using gpu::pointer_facts;
using relaxed_capture_mode = gpu::relaxed_capture_mode<runtime>;

inline bool succeeded(cudaError_t result) { return gpu::succeeded<runtime>(result); }
inline void check(cudaError_t result, const char* action) { gpu::check<runtime>(result, action); }
inline int current_device() { return gpu::current_device<runtime>(); }

inline bool runtime::is_capturing(stream it) {
  cudaStreamCaptureStatus capture{};
  check(cudaStreamIsCapturing(it, &capture), "use the stream");
  return capture != cudaStreamCaptureStatusNone;
}

inline u64 runtime::id_of(stream it) {
  unsigned long long id = 0;
  check(cudaStreamGetId(it, &id), "identify the stream");
  return id;
}

// Asking through the runtime spares users a link to the driver's library.
inline void* driver_function(const char* name) {
  void* function = nullptr;
  const std::string action = std::string("find ") + name;
#if CUDART_VERSION >= 12050
  check(cudaGetDriverEntryPointByVersion(name, &function, 12000, cudaEnableDefault),
        action.c_str());
#else
  check(cudaGetDriverEntryPoint(name, &function, cudaEnableDefault), action.c_str());
#endif
  if (function == nullptr) check(cudaErrorInsufficientDriver, action.c_str());
  return function;
}

// Differs between devices, between contexts, and after cudaDeviceReset. Only the driver knows it.
inline u64 runtime::current_context_id() {
  using get_id_function = int (*)(void* context, unsigned long long* id);
  static const auto get_id = reinterpret_cast<get_id_function>(driver_function("cuCtxGetId"));
  unsigned long long id = 0;
  if (get_id(nullptr, &id) == 0) return id;
  // This makes the device's primary context current on a thread that has none.
  check(cudaFree(nullptr), "start its context");
  check(static_cast<cudaError_t>(get_id(nullptr, &id)), "identify its context");
  return id;
}

inline pointer_facts runtime::facts_of(const void* pointer) {
  cudaPointerAttributes found{};
  check(cudaPointerGetAttributes(&found, pointer), "classify a pointer");
  pointer_facts facts{pointer_facts::plain, found.device, found.devicePointer};
  if (found.type == cudaMemoryTypeHost) facts.kind = pointer_facts::pinned;
  if (found.type == cudaMemoryTypeManaged) facts.kind = pointer_facts::managed;
  if (found.type == cudaMemoryTypeDevice) facts.kind = pointer_facts::on_device;
  return facts;
}

inline pointer_facts facts_of(const void* pointer) { return runtime::facts_of(pointer); }

}  // namespace reprosum::detail::cuda
