// What the tests of Hopper's matrix products share.
#pragma once

#include "../conformance/matrices.hpp"
#include "../conformance/product_problem.hpp"
#include "support.hpp"

namespace tests {

using reprosum::cluster_shape;
using reprosum::schedule;
namespace detail = reprosum::detail;
namespace hopper = detail::cuda::hopper;

inline constexpr cluster_shape every_cluster[] = {{1, 1}, {2, 1}, {1, 2}, {2, 2}, {4, 1},
                                                  {1, 4}, {4, 2}, {2, 4}, {8, 1}, {1, 8}};

inline bool has_hopper_kernels() {
  // Asking with no context would count as an error under compute-sanitizer.
  ok(cudaFree(nullptr));
  using tiles = hopper::exact_doubles;
  return hopper::launcher<hopper::exact_kernel<tiles>, tiles::threads,
                          tiles::shared_bytes>::is_usable();
}

inline const subject& on_device() {
  static const subject first = subjects()[0];
  return first;
}

// C after launch(queue, problem), which picks the kernel and returns whether it ran.
template <class Launch>
array multiplied_by(product it, Launch launch) {
  const auto copy_of = [](array& numbers) {
    numbers.bytes().push_back(0);  // so that there is something to allocate
    device_array copy(numbers.bytes());
    numbers.bytes().pop_back();
    return copy;
  };
  const auto start = [](const auto& of) { return reinterpret_cast<const char*>(of.data()); };
  const auto a = copy_of(it.a.numbers), b = copy_of(it.b.numbers), c = copy_of(it.c.numbers);
  const auto bias = it.bias ? copy_of(it.bias->numbers) : a;
  {
    detail::cuda::queue queue(reprosum::on_cuda(cudaStreamPerThread, {0, 0, 0, it.tuning}));
    EXPECT_TRUE(launch(queue, problem_of(it, {start(a), start(b), start(c), start(bias)})));
  }
  it.c.numbers.bytes() = c.read();
  it.c.numbers.bytes().pop_back();
  return it.c.numbers;
}

}  // namespace tests
