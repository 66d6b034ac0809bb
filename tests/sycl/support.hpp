// Queues and memory for the SYCL tests.
#pragma once

#include <reprosum/sycl.hpp>

#include "../conformance/adaptor.hpp"
#include "../support/checks.hpp"
#include "../support/reference.hpp"
#include "../support/terms.hpp"

namespace tests {

inline std::string why_no_sycl_device() {
  static const std::string why = [] {
    try {
      return std::string(sycl::device().has(sycl::aspect::fp64) ? ""
                                                                : "the SYCL device lacks fp64");
    } catch (const sycl::exception& error) {
      return std::string("no SYCL device: ") + error.what();
    }
  }();
  return why;
}

// Both queues have the same context.
inline sycl::queue& test_queue(bool in_order = false) {
  static auto& any_order = *new sycl::queue;
  static auto& ordered = *new sycl::queue(any_order.get_context(), any_order.get_device(),
                                          sycl::property::queue::in_order());
  return in_order ? ordered : any_order;
}

inline memory usm(sycl::usm::alloc kind) {
  return {[kind](std::size_t bytes) {
            return std::shared_ptr<void>(sycl::aligned_alloc(64, bytes, test_queue(), kind),
                                         [](void* block) { sycl::free(block, test_queue()); });
          },
          [kind](void* to, const void* from, std::size_t bytes) {
            if (kind != sycl::usm::alloc::device) return host_memory().copy(to, from, bytes);
            test_queue().memcpy(to, from, bytes).wait();
          }};
}

template <class T>
using shared_vector = std::vector<T, sycl::usm_allocator<T, sycl::usm::alloc::shared>>;

template <class T>
shared_vector<T> shared_copy(const sycl::queue& queue, const array& terms) {
  const auto values = values_of<T>(terms);
  return {values.begin(), values.end(), {queue}};
}

template <class T>
array array_of(const shared_vector<T>& values) {
  return array_of(std::vector<T>(values.begin(), values.end()));
}

inline constexpr reprosum::sycl_options by_kernels{true};

class Sycl : public testing::Test {
 protected:
  void SetUp() override{SKIP_IF_MISSING("sycl", why_no_sycl_device())}

  term_source source;
};

}  // namespace tests
