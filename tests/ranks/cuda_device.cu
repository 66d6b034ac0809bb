// A real GPU, for an MPI that was built for CUDA.
#include <cuda_runtime.h>

#include "../../src/pmpi/all_of_mpi.h"
#include "device.hpp"
#include "three_ranks.hpp"

const char* device::what_is_missing() {
  if (cudaFree(nullptr) != cudaSuccess) return "there is no CUDA device";
#if defined(MPIX_CUDA_AWARE_SUPPORT) || defined(MPIX_GPU_SUPPORT_CUDA)
  if (MPIX_Query_cuda_support() == 1) return nullptr;
#endif
  return "this MPI does not take CUDA's memory";
}

void* device::allocate(std::size_t bytes) {
  void* memory = nullptr;
  three_ranks::expect(cudaMalloc(&memory, bytes) == cudaSuccess, "cudaMalloc");
  return memory;
}

void device::copy(void* to, const void* from, std::size_t bytes) {
  three_ranks::expect(cudaMemcpy(to, from, bytes, cudaMemcpyDefault) == cudaSuccess &&
                          cudaDeviceSynchronize() == cudaSuccess,
                      "cudaMemcpy");
}
