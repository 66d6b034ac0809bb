// Finding, choosing and timing CUDA devices.
#include <chrono>
#include <cmath>
#include <reprosum/backend/cuda/queue.hpp>

#include "method_tables.hpp"

namespace reprosum::runtime::cuda {
namespace {

using detail::cuda::check;

// Makes a device current, and then gives the thread back the context that it had, or none.
// Going back with cudaSetDevice would start a context on device 0 for a thread that had none, which
// takes hundreds of megabytes there or fails if that device is another process's.
class device_scope {
 public:
  explicit device_scope(int device) {
    static const auto get_context = driver_call<int(void**)>("cuCtxGetCurrent");
    if (get_context(&before_) != 0) before_ = nullptr;
    if (before_ != nullptr && detail::cuda::current_device() == device) return;
    static const auto set_context = driver_call<int(void*)>("cuCtxSetCurrent");
    check(cudaSetDevice(device), "choose the device");
    restore_ = set_context;
  }
  ~device_scope() {
    if (restore_ != nullptr) restore_(before_);
  }
  device_scope(const device_scope&) = delete;
  device_scope& operator=(const device_scope&) = delete;

 private:
  template <class Function>
  static Function* driver_call(const char* name) {
    return reinterpret_cast<Function*>(detail::cuda::driver_function(name));
  }

  void* before_ = nullptr;
  int (*restore_)(void*) = nullptr;
};

template <class Work>
double fastest_seconds(Work work) {
  double fastest = HUGE_VAL;
  for (int round = 0; round < 5; ++round) {
    const auto start = std::chrono::steady_clock::now();
    work();
    check(cudaDeviceSynchronize(), "time a sum");
    const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
    fastest = std::min(fastest, taken.count());
  }
  return fastest;
}

}  // namespace

void run(const place& at, const void* work, void (*call)(const void*)) {
  const device_scope scope(at.device);
  const auto stream = static_cast<cudaStream_t>(at.stream);
  if (at.waits) detail::cuda::queue(on_cuda(stream)).will_block();
  call(work);
  if (at.waits) check(cudaStreamSynchronize(stream), "finish the work");
}

std::string why_missing() {
  int count = 0;
  const cudaError_t status = cudaGetDeviceCount(&count);
  return detail::cuda::succeeded(status) ? "" : cudaGetErrorString(status);
}

std::vector<std::string> device_names() {
  int count = 0;
  std::vector<std::string> names;
  if (!detail::cuda::succeeded(cudaGetDeviceCount(&count))) return names;
  for (int device = 0; device < count; ++device) {
    cudaDeviceProp properties{};
    check(cudaGetDeviceProperties(&properties, device), "describe the device");
    names.emplace_back(properties.name);
  }
  return names;
}

std::pair<double, double> time_sums(int device, int n) {
  const device_scope scope(device);
  const std::size_t bytes = static_cast<std::size_t>(n) * sizeof(double);
  double* x = nullptr;
  check(cudaMalloc(&x, bytes + sizeof(double)), "allocate the data");
  const std::unique_ptr<double, cudaError_t (*)(void*)> owner(x, cudaFree);
  check(cudaMemset(x, 0x3F, bytes), "fill the data");
  const auto sum = [&] {
    const detail::i64 axis = 0;
    reduce({on_cpu(), device, nullptr, false}, REPROSUM_SUM,
           {x, REPROSUM_FLOAT64, strided_shape::line(n)}, nullptr, {1, &axis},
           {x + n, REPROSUM_FLOAT64, {}}, REPROSUM_DEFAULT, 0);
  };
  // Reading one half and writing the other moves as many bytes as the sum reads.
  const auto copy = [&] {
    check(cudaMemcpyAsync(x + n / 2, x, bytes / 2, cudaMemcpyDefault), "copy the data");
  };
  return {fastest_seconds(sum), fastest_seconds(copy)};
}

}  // namespace reprosum::runtime::cuda
