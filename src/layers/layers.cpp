#include "layers.hpp"

#include "runtime/method_tables.hpp"

// A build without CUDA has no such functions to call, and its runtime refuses the place.
#ifdef REPROSUM_WITH_CUDA
#define REPROSUM_ON_CUDA(at, call) runtime::cuda::run(at, [&] { cuda::call; })
#else
#define REPROSUM_ON_CUDA(at, call) runtime::cuda::run(at, [] {})
#endif

namespace reprosum::layers {

void apply(const runtime::place& at, int function, const layout& all) {
  if (at.device < 0) return cpu::apply(at.cpu, function, all);
  REPROSUM_ON_CUDA(at, apply(at.stream, function, all));
}

void transform_rows(const runtime::place& at, const row_call& call, const layout& all) {
  if (at.device < 0) return cpu::transform_rows(at.cpu, call, all);
  REPROSUM_ON_CUDA(at, transform_rows(at.stream, call, all));
}

void fill(const runtime::place& at, const random_call& call, const layout& all) {
  if (at.device < 0) return cpu::fill(at.cpu, call, all);
  REPROSUM_ON_CUDA(at, fill(at.stream, call, all));
}

}  // namespace reprosum::layers
