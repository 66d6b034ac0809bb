// Compiled once for each method, whose number is REPROSUM_METHOD.
#include <reprosum/cuda.hpp>

#include "dispatch.hpp"

namespace reprosum::runtime {
namespace cuda {

struct target {
  using call = detail::async_call;
  static on_cuda executor(const place& at) { return on_cuda(static_cast<cudaStream_t>(at.stream)); }
};

}  // namespace cuda

template <>
const operation_table& cuda_operations<REPROSUM_METHOD>() {
  return dispatch<cuda::target, method_numbered<REPROSUM_METHOD>::type>::table();
}

}  // namespace reprosum::runtime
