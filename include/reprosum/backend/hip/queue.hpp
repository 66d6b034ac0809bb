// The Queue for HIP: what differs from CUDA, round what does not.
#pragma once

#include <hip/hip_runtime.h>

#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "../../device/dispatch/kept_scratch.hpp"
#include "../../device/dispatch/self_test.hpp"
#include "executor.hpp"
#include "group.hpp"

#define REPROSUM_GPU(name) hip##name

namespace reprosum::detail::hip {

using executor = on_hip;
inline constexpr const char* runtime_name = "HIP";
inline constexpr auto compute_units_attribute = hipDeviceAttributeMultiprocessorCount;
inline constexpr auto cache_bytes_attribute = hipDeviceAttributeL2CacheSize;
inline constexpr auto memory_pools_attribute = hipDeviceAttributeMemoryPoolsSupported;
inline constexpr bool stream_ids_are_unique = false;
inline constexpr bool graphs_can_allocate = HIP_VERSION_MAJOR >= 6;

#include "../gpu/checks.inc"

inline u64 id_of(hipStream_t stream) { return reinterpret_cast<std::uintptr_t>(stream); }

inline u64 current_context_id() { return static_cast<u64>(current_device()); }

inline pointer_facts facts_of(const void* pointer) {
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

template <class T>
T* allocate_pinned() {
  const relaxed_capture_mode relaxed;
  void* memory = nullptr;
  check(hipHostMalloc(&memory, sizeof(T), hipHostMallocMapped), "allocate pinned memory");
  return static_cast<T*>(memory);
}

template <class Kernel>
kernels::probed<Kernel> as_launched(const Kernel& kernel) {
  return {kernel, nullptr};
}

#include "../gpu/scratch_pool.inc"
// The queue is built on the pool.
#include "../gpu/queue.inc"

// In a stream of its own, so that the probe neither waits for the caller's work nor is captured.
template <class Kernel>
kernels::probe run_probe(const Kernel& kernel) {
  const relaxed_capture_mode relaxed;
  // Never freed, as freeing waits for the whole device. self_test_once's lock guards it.
  static auto* const sheets = allocate_pinned<kernels::probe>();
  *sheets = {};
  hipStream_t handle = nullptr;
  check(hipStreamCreateWithFlags(&handle, hipStreamNonBlocking), "create a stream");
  const std::unique_ptr<std::remove_pointer_t<hipStream_t>, hipError_t (*)(hipStream_t)> stream(
      handle, hipStreamDestroy);
  launch_in(handle, kernels::probed<Kernel>{kernel, sheets}, {1, 1, 0});
  check(hipStreamSynchronize(handle), "check its arithmetic");
  return *sheets;
}

class queue : public stream_queue {
 public:
  using stream_queue::stream_queue;

  // AMD does not promise that blocks start in order.
  static constexpr bool forward_progress = false;

  template <class Kernel>
  void self_test(const Kernel& kernel) {
    dispatch::self_test_once<Kernel>(current_device(), [&] { return run_probe(kernel); });
  }
};

}  // namespace reprosum::detail::hip

#undef REPROSUM_GPU
