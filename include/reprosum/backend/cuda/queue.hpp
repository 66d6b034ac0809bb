// One call's use of a CUDA stream: the Queue that device_engine.hpp describes.
#pragma once

#include <optional>

#include "executor.hpp"
#include "group.hpp"
#include "scratch_pool.hpp"

namespace reprosum::detail::cuda {

class queue {
 public:
  explicit queue(const on_cuda& where) : stream_(where.stream()), tuning_(where.tuning()) {}

  queue(const queue&) = delete;
  queue& operator=(const queue&) = delete;

  ~queue() {
    // After an exception the device may still be using the mailbox or the caller's memory.
    if (blocking_ && !waited_) waited_ = succeeded(synchronise());
    if (pooled_ != nullptr) scratch_pool::instance().give_back(*pooled_, stream_, waited_);
    for (void* memory : {graph_set_.space.memory(), graph_set_.staging}) {
      if (memory != nullptr) succeeded(cudaFreeAsync(memory, stream_));
    }
  }

  [[nodiscard]] const device_tuning& tuning() const { return tuning_; }

  const backend::device_limits& limits() {
    if (limits_.compute_units == 0) {
      check(
          cudaDeviceGetAttribute(&limits_.compute_units, cudaDevAttrMultiProcessorCount, device()),
          "describe the device");
    }
    return limits_;
  }

  void* view(const void* pointer, std::size_t bytes) {
    const cudaPointerAttributes found = attributes_of(pointer);
    if (found.type == cudaMemoryTypeManaged) return found.devicePointer;
    if (found.type == cudaMemoryTypeDevice) {
      return found.device == device() ? found.devicePointer : nullptr;
    }
    if (found.type == cudaMemoryTypeHost &&
        attributes_of(static_cast<const char*>(pointer) + bytes - 1).type == cudaMemoryTypeHost) {
      return found.devicePointer;
    }
    // A copy of pageable memory may read it before the stream gets there, and returns only when it
    // is done with it. Waiting first keeps the call in the stream's order.
    if (is_capturing()) refuse_argument("a CUDA graph cannot capture a call on plain host memory");
    check(synchronise(), "finish the stream's earlier work");
    return nullptr;
  }

  void copy(void* to, const void* from, std::size_t bytes) {
    check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream_), "copy");
  }

  void zero(void* memory, std::size_t bytes) {
    check(cudaMemsetAsync(memory, 0, bytes, stream_), "clear memory");
  }

  template <class Kernel>
  void launch(Kernel kernel, const backend::launch_shape& shape) {
    void* arguments[] = {&kernel};
    check(cudaLaunchKernel(run_kernel<Kernel>, dim3(static_cast<unsigned>(shape.groups)),
                           dim3(static_cast<unsigned>(shape.group_size)), arguments,
                           shape.shared_bytes, stream_),
          "launch a kernel");
  }

  template <class Kernel>
  u64 resident_groups(const Kernel& /*kernel*/, const backend::launch_shape& shape) {
    int per_unit = 0;
    check(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&per_unit, run_kernel<Kernel>,
                                                        shape.group_size, shape.shared_bytes),
          "describe a kernel");
    return static_cast<u64>(per_unit) * static_cast<u64>(limits().compute_units);
  }

  backend::workspace& scratch() {
    backend::workspace& space = set().space;
    if (space.memory() == nullptr) space = backend::workspace(allocate(backend::workspace::bytes));
    return space;
  }

  static constexpr std::size_t staging_bytes() { return std::size_t{4} << 20; }

  void* staging() {
    if (set().staging == nullptr) set().staging = allocate(staging_bytes());
    return set().staging;
  }

  backend::mailbox& mail() {
    backend::mailbox*& mail = set().mail;
    if (mail == nullptr) {
      const relaxed_capture_mode relaxed;
      check(cudaHostAlloc(&mail, sizeof *mail, cudaHostAllocMapped), "allocate pinned memory");
    }
    return *mail;
  }

  void will_block() {
    if (is_capturing()) {
      refuse_argument("a CUDA graph cannot capture a blocking call; use its async form");
    }
    blocking_ = true;
  }

  void wait() {
    check(synchronise(), "finish the work");
    waited_ = true;
  }

  void detach() {}

 private:
  static cudaPointerAttributes attributes_of(const void* pointer) {
    cudaPointerAttributes found{};
    check(cudaPointerGetAttributes(&found, pointer), "classify a pointer");
    return found;
  }

  cudaError_t synchronise() {
    const relaxed_capture_mode relaxed;
    return cudaStreamSynchronize(stream_);
  }

  int device() {
    if (device_ < 0) check(cudaGetDevice(&device_), "find the current device");
    return device_;
  }

  bool is_capturing() {
    if (!capturing_) {
      cudaStreamCaptureStatus status{};
      check(cudaStreamIsCapturing(stream_, &status), "use the stream");
      capturing_ = status != cudaStreamCaptureStatusNone;
    }
    return *capturing_;
  }

  // A graph may run at any time and in any stream, so it owns its scratch.
  scratch_set& set() {
    if (is_capturing()) return graph_set_;
    if (pooled_ == nullptr) pooled_ = &scratch_pool::instance().take(stream_);
    return *pooled_;
  }

  void* allocate(std::size_t bytes) {
    const relaxed_capture_mode relaxed;
    void* memory = nullptr;
    check(is_capturing() ? cudaMallocAsync(&memory, bytes, stream_) : cudaMalloc(&memory, bytes),
          "allocate scratch memory");
    return memory;
  }

  cudaStream_t stream_;
  device_tuning tuning_;
  backend::device_limits limits_{0, max_group_size, warp_size, std::size_t{48} << 10};
  int device_ = -1;
  std::optional<bool> capturing_;
  bool blocking_ = false;
  bool waited_ = false;
  scratch_set* pooled_ = nullptr;
  scratch_set graph_set_;
};

}  // namespace reprosum::detail::cuda
