// The Queue for CUDA: what differs from HIP, round what does not.
#pragma once

#include <cuda_runtime.h>

#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "../../device/dispatch/kept_scratch.hpp"
#include "executor.hpp"
#include "group.hpp"

#if CUDART_VERSION < 12000
#error "reprosum needs CUDA 12.0 or later"
#endif

#define REPROSUM_GPU(name) cuda##name

namespace reprosum::detail::cuda {

using executor = on_cuda;
inline constexpr const char* runtime_name = "CUDA";
inline constexpr auto compute_units_attribute = cudaDevAttrMultiProcessorCount;
inline constexpr auto cache_bytes_attribute = cudaDevAttrL2CacheSize;
inline constexpr auto memory_pools_attribute = cudaDevAttrMemoryPoolsSupported;
inline constexpr bool stream_ids_are_unique = true;
inline constexpr bool graphs_can_allocate = true;

#include "../gpu/checks.inc"

inline u64 id_of(cudaStream_t stream) {
  unsigned long long id = 0;
  check(cudaStreamGetId(stream, &id), "identify the stream");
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
inline u64 current_context_id() {
  using get_id_function = int (*)(void* context, unsigned long long* id);
  static const auto get_id = reinterpret_cast<get_id_function>(driver_function("cuCtxGetId"));
  unsigned long long id = 0;
  if (get_id(nullptr, &id) == 0) return id;
  // This makes the device's primary context current on a thread that has none.
  check(cudaFree(nullptr), "start its context");
  check(static_cast<cudaError_t>(get_id(nullptr, &id)), "identify its context");
  return id;
}

inline pointer_facts facts_of(const void* pointer) {
  cudaPointerAttributes found{};
  check(cudaPointerGetAttributes(&found, pointer), "classify a pointer");
  pointer_facts facts{pointer_facts::plain, found.device, found.devicePointer};
  if (found.type == cudaMemoryTypeHost) facts.kind = pointer_facts::pinned;
  if (found.type == cudaMemoryTypeManaged) facts.kind = pointer_facts::managed;
  if (found.type == cudaMemoryTypeDevice) facts.kind = pointer_facts::on_device;
  return facts;
}

template <class T>
T* allocate_pinned() {
  const relaxed_capture_mode relaxed;
  T* memory = nullptr;
  check(cudaHostAlloc(&memory, sizeof(T), cudaHostAllocMapped), "allocate pinned memory");
  return memory;
}

template <class Kernel>
const Kernel& as_launched(const Kernel& kernel) {
  return kernel;
}

#include "../gpu/scratch_pool.inc"
// The queue is built on the pool.
#include "../gpu/queue.inc"

class queue : public stream_queue {
 public:
  using stream_queue::stream_queue;

  // Blocks start in order and are never starved, which CUB's scan relies on too.
  static constexpr bool forward_progress = true;

  // No option of nvcc changes the kernels' arithmetic: see scalar_lanes.hpp.
  template <class Kernel>
  void self_test(const Kernel& /*kernel*/) {}

  template <class Kernel>
  u64 resident_groups(const Kernel& /*kernel*/, const dispatch::launch_shape& shape) {
    int per_unit = 0;
    check(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&per_unit, run_kernel<Kernel>,
                                                        shape.group_size, shape.shared_bytes),
          "describe a kernel");
    return static_cast<u64>(per_unit) * static_cast<u64>(limits().compute_units);
  }
};

}  // namespace reprosum::detail::cuda

#undef REPROSUM_GPU
