// The Queue of device/dispatch/engine.hpp for HIP.
#pragma once

#include "../../device/dispatch/self_test.hpp"
#include "../gpu/queue.hpp"
#include "runtime.hpp"

namespace reprosum::detail::hip {

template <class Kernel>
void launch_in(hipStream_t stream, Kernel kernel, const dispatch::launch_shape& shape) {
  void* arguments[] = {&kernel};
  check(hipLaunchKernel(reinterpret_cast<const void*>(run_kernel<Kernel>),
                        dim3(static_cast<unsigned>(shape.groups)),
                        dim3(static_cast<unsigned>(shape.group_size)), arguments,
                        shape.shared_bytes, stream),
        "launch a kernel");
}

// In a stream of its own, so that the probe neither waits for the caller's work nor is captured.
template <class Kernel>
kernels::probe run_probe(const Kernel& kernel) {
  const relaxed_capture_mode relaxed;
  // Never freed, as freeing waits for the whole device. self_test_once's lock guards it.
  static auto* const sheets = gpu::allocate_pinned<runtime, kernels::probe>();
  *sheets = {};
  hipStream_t handle = nullptr;
  check(hipStreamCreateWithFlags(&handle, hipStreamNonBlocking), "create a stream");
  const std::unique_ptr<std::remove_pointer_t<hipStream_t>, hipError_t (*)(hipStream_t)> stream(
      handle, hipStreamDestroy);
  launch_in(handle, kernels::probed<Kernel>{kernel, sheets}, {1, 1, 0});
  check(hipStreamSynchronize(handle), "check its arithmetic");
  return *sheets;
}

class queue : public gpu::stream_queue<runtime> {
 public:
  using stream_queue::stream_queue;

  // AMD does not promise that blocks start in order.
  static constexpr bool forward_progress = false;

  template <class Kernel>
  void launch(const Kernel& kernel, const dispatch::launch_shape& shape) {
    launch_in(stream(), kernels::probed<Kernel>{kernel, nullptr}, shape);
  }

  template <class Kernel>
  void self_test(const Kernel& kernel) {
    dispatch::self_test_once<Kernel>(device(), [&] { return run_probe(kernel); });
  }
};

}  // namespace reprosum::detail::hip
