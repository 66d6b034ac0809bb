// Particles deposit their charge on a grid, with the same bits on every run. The manual quotes
// this.
#include <cstdio>

#include <reprosum/cuda.hpp>

template <bool is_admitting>
__global__ void deposit(const double* positions, reprosum::scatter_sums<> grid) {
  const double position = positions[blockIdx.x * blockDim.x + threadIdx.x];
  const int left = static_cast<int>(position);
  const double weights[] = {1 - (position - left), position - left};
  for (int side = 0; side < 2; ++side) {
    if (is_admitting) grid.admit(left + side, weights[side]);
    if (!is_admitting) grid.add(left + side, weights[side]);
  }
}

int main() {
  constexpr int particles = 4096;
  constexpr int cells = 9;
  const std::size_t bytes = reprosum::scatter_sums<>::bytes_for(cells);
  double* positions = nullptr;
  void* memory = nullptr;
  if (cudaMallocManaged(&positions, particles * sizeof *positions) != cudaSuccess ||
      cudaMallocManaged(&memory, bytes) != cudaSuccess) {
    std::printf("Skipped: %s\n", cudaGetErrorString(cudaGetLastError()));
    return 77;
  }
  for (int i = 0; i < particles; ++i) positions[i] = i % 8 + 0.25;

  cudaMemset(memory, 0, bytes);
  reprosum::scatter_sums<> grid(memory, cells);
  deposit<true><<<particles / 256, 256>>>(positions, grid);
  deposit<false><<<particles / 256, 256>>>(positions, grid);
  cudaDeviceSynchronize();
  return grid.value(0) == 384 && grid.value(4) == 512 && grid.value(8) == 128 ? 0 : 1;
}
