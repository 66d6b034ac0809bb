// The Queue of device/dispatch/engine.hpp for CUDA.
#pragma once

#include <tuple>

#include "../gpu/queue.hpp"
#include "runtime.hpp"

namespace reprosum::detail::cuda {

template <class Kernel>
void launch_in(cudaStream_t stream, Kernel kernel, const dispatch::launch_shape& shape) {
  void* arguments[] = {&kernel};
  check(cudaLaunchKernel(reinterpret_cast<const void*>(run_kernel<Kernel>),
                         dim3(static_cast<unsigned>(shape.groups)),
                         dim3(static_cast<unsigned>(shape.group_size)), arguments,
                         shape.shared_bytes, stream),
        "launch a kernel");
}

class queue : public gpu::stream_queue<runtime> {
 public:
  using stream_queue::stream_queue;

  // Blocks start in order and are never starved, which CUB's scan relies on too.
  static constexpr bool forward_progress = true;

  template <class Kernel>
  void launch(const Kernel& kernel, const dispatch::launch_shape& shape) {
    launch_in(stream(), kernel, shape);
  }

  // No option of nvcc changes the kernels' arithmetic: see scalar_lanes.hpp.
  template <class Kernel>
  void self_test(const Kernel& /*kernel*/) {}

  template <class Kernel>
  u64 resident_groups(const Kernel& /*kernel*/, const dispatch::launch_shape& shape) {
    // Asking costs a good part of a launch, and a thread's next call is mostly like its last.
    static thread_local std::tuple<int, int, std::size_t> last_question{-1, 0, 0};
    static thread_local int per_unit = 0;
    const std::tuple<int, int, std::size_t> question{device(), shape.group_size,
                                                     shape.shared_bytes};
    if (question != last_question) {
      int answer = 0;
      cuda::check(cudaOccupancyMaxActiveBlocksPerMultiprocessor(
                      &answer, run_kernel<Kernel>, shape.group_size, shape.shared_bytes),
                  "describe a kernel");
      per_unit = answer;
      last_question = question;
    }
    return static_cast<u64>(per_unit) * static_cast<u64>(limits().compute_units);
  }
};

}  // namespace reprosum::detail::cuda
