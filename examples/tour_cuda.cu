// The CUDA interface in one page. The manual quotes this file.
#include <cstdio>

#include <reprosum/cuda.hpp>

int main() {
  constexpr int n = 100'000;
  float* x = nullptr;
  if (const cudaError_t status = cudaMallocManaged(&x, (n + 1) * sizeof *x);
      status != cudaSuccess) {
    std::printf("Skipped: %s\n", cudaGetErrorString(status));
    return 77;
  }
  float* result = x + n;
  for (int i = 0; i < n; ++i) x[i] = 0.25F;
  cudaStream_t stream = nullptr;
  cudaStreamCreate(&stream);

  reprosum::on_cuda gpu(stream);
  float total = reprosum::sum(gpu, x, n);  // the same bits as on the CPU
  reprosum::sum_async(gpu, x, n, result);  // in stream order, without waiting
  reprosum::cumsum_async(gpu, x, x, n);    // in place

  cudaStreamSynchronize(stream);
  return total == 25'000 && *result == total && x[n - 1] == total ? 0 : 1;
}
