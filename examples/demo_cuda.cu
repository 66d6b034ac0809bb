#include <thrust/device_vector.h>
#include <thrust/reduce.h>

#include <reprosum/cuda.hpp>

#include "demo.hpp"

void add_cuda_rows(table& results, const std::vector<double>& values) {
  int devices = 0;
  if (const cudaError_t status = cudaGetDeviceCount(&devices); status != cudaSuccess) {
    std::printf("(no CUDA device: %s)\n", cudaGetErrorString(status));
    return;
  }
  for (int device = 0; device < devices; ++device) {
    cudaDeviceProp properties{};
    cudaGetDeviceProperties(&properties, device);
    cudaSetDevice(device);
    const thrust::device_vector<double> x(values.begin(), values.end());
    results.add_row(
        std::string("shuffled, ") + properties.name,
        [&] { return thrust::reduce(x.begin(), x.end()); },
        [&] { return reprosum::sum(reprosum::on_cuda(), x.data().get(), x.size()); });
  }
}
