#include <reprosum/cuda.hpp>

#include "method_tables.hpp"

namespace reprosum::runtime::cuda {

void multiply(const place& at, const detail::matrix::gemm_problem<double>& problem) {
  detail::submit(detail::async_call{}, on_cuda(static_cast<cudaStream_t>(at.stream)), problem);
}

void multiply(const place& at, const detail::matrix::gemm_problem<float>& problem) {
  detail::submit(detail::async_call{}, on_cuda(static_cast<cudaStream_t>(at.stream)), problem);
}

}  // namespace reprosum::runtime::cuda
