// The CUDA interface in one page, with a sum inside a kernel of one's own. The manual quotes this
// file.
#include <cstdio>

#include <reprosum/cuda.hpp>

// The sum of each block's squares, with the same bits however the threads are scheduled.
__global__ void sum_squares(const float* x, float* sums) {
  const float value = x[blockIdx.x * blockDim.x + threadIdx.x];
  reprosum::accumulator<> own(value * value);
  own = reprosum::reduce_over_group(own);
  if (threadIdx.x == 0) sums[blockIdx.x] = own.value<float>();
}

int main() {
  constexpr int n = 100'000;
  float* x = nullptr;
  if (const cudaError_t status = cudaMallocManaged(&x, (n + 2) * sizeof *x);
      status != cudaSuccess) {
    std::printf("Skipped: %s\n", cudaGetErrorString(status));
    return 77;
  }
  float* result = x + n;
  for (int i = 0; i < n; ++i) x[i] = 0.25F;
  cudaStream_t stream = nullptr;
  cudaStreamCreate(&stream);

  sum_squares<<<1, 160, 0, stream>>>(x, x + n + 1);

  reprosum::on_cuda gpu(stream);
  float total = reprosum::sum(gpu, x, n);  // the same bits as on the CPU
  reprosum::sum_async(gpu, x, n, result);  // in stream order, without waiting
  reprosum::cumsum_async(gpu, x, x, n);    // in place

  cudaStreamSynchronize(stream);
  return total == 25'000 && *result == total && x[n - 1] == total && x[n + 1] == 10 ? 0 : 1;
}
