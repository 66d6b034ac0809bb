// HIP's runtime, as gpu/runtime.hpp asks for it.
#pragma once

#include <hip/hip_runtime.h>

#include "../gpu/runtime.hpp"
#include "executor.hpp"
#include "group.hpp"

namespace reprosum::detail::hip {

struct runtime {
  using executor = on_hip;
  using status = hipError_t;
  using stream = hipStream_t;
  using event = hipEvent_t;
  using capture_mode = hipStreamCaptureMode;

  static constexpr const char* name = "HIP";
  static constexpr status success = hipSuccess;
  static constexpr capture_mode relaxed_capture = hipStreamCaptureModeRelaxed;
  static constexpr int largest_group = max_group_size;
  static constexpr bool stream_ids_are_unique = false;
  static constexpr bool graphs_can_allocate = HIP_VERSION_MAJOR >= 6;
  static constexpr auto compute_units = hipDeviceAttributeMultiprocessorCount;
  static constexpr auto cache_bytes = hipDeviceAttributeL2CacheSize;
  static constexpr auto memory_pools = hipDeviceAttributeMemoryPoolsSupported;

  static void clear_error() { static_cast<void>(hipGetLastError()); }
  static const char* error_name(status it) { return hipGetErrorName(it); }
  static const char* error_text(status it) { return hipGetErrorString(it); }

  static status get_device(int* device) { return hipGetDevice(device); }
  static status get_attribute(int* value, hipDeviceAttribute_t which, int device) {
    return hipDeviceGetAttribute(value, which, device);
  }

  static status allocate(void** at, std::size_t bytes) { return hipMalloc(at, bytes); }
  static status allocate_in_order(void** at, std::size_t bytes, stream in) {
    return hipMallocAsync(at, bytes, in);
  }
  static status allocate_pinned(void** at, std::size_t bytes) {
    return hipHostMalloc(at, bytes, hipHostMallocMapped);
  }
  static status release(void* memory) { return hipFree(memory); }
  static status release_in_order(void* memory, stream in) { return hipFreeAsync(memory, in); }
  static status copy(void* to, const void* from, std::size_t bytes, stream in) {
    return hipMemcpyAsync(to, from, bytes, hipMemcpyDefault, in);
  }
  static status zero(void* memory, std::size_t bytes, stream in) {
    return hipMemsetAsync(memory, 0, bytes, in);
  }

  static status synchronise(stream it) { return hipStreamSynchronize(it); }
  static status create_event(event* it) {
    return hipEventCreateWithFlags(it, hipEventDisableTiming);
  }
  static status record_event(event it, stream in) { return hipEventRecord(it, in); }
  static status query_event(event it) { return hipEventQuery(it); }
  static status wait_for_event(stream in, event it) { return hipStreamWaitEvent(in, it, 0); }
  static status exchange_capture_mode(capture_mode* mode) {
    return hipThreadExchangeStreamCaptureMode(mode);
  }

  static bool is_capturing(stream it);
  static u64 id_of(stream it);
  static u64 current_context_id();
  static gpu::pointer_facts facts_of(const void* pointer);
};

using gpu::pointer_facts;
using relaxed_capture_mode = gpu::relaxed_capture_mode<runtime>;

inline bool succeeded(hipError_t result) { return gpu::succeeded<runtime>(result); }
inline void check(hipError_t result, const char* action) { gpu::check<runtime>(result, action); }
inline int current_device() { return gpu::current_device<runtime>(); }

inline bool runtime::is_capturing(stream it) {
  hipStreamCaptureStatus capture{};
  check(hipStreamIsCapturing(it, &capture), "use the stream");
  return capture != hipStreamCaptureStatusNone;
}

inline u64 runtime::id_of(stream it) { return reinterpret_cast<std::uintptr_t>(it); }

inline u64 runtime::current_context_id() { return static_cast<u64>(current_device()); }

inline pointer_facts runtime::facts_of(const void* pointer) {
  hipPointerAttribute_t found{};
  const hipError_t result = hipPointerGetAttributes(&found, pointer);
  // Before version 6, this error is how HIP says that the memory is plain.
  if (!succeeded(result) && result == hipErrorInvalidValue)
    return {pointer_facts::plain, 0, nullptr};
  check(result, "classify a pointer");
#if HIP_VERSION_MAJOR >= 6
  const hipMemoryType type = found.type;
#else
  const hipMemoryType type = found.memoryType;
#endif
  pointer_facts facts{pointer_facts::plain, found.device, found.devicePointer};
  if (type == hipMemoryTypeHost) facts.kind = pointer_facts::pinned;
  if (type == hipMemoryTypeDevice) facts.kind = pointer_facts::on_device;
  if (found.isManaged != 0) facts.kind = pointer_facts::managed;
  return facts;
}

}  // namespace reprosum::detail::hip
