// While one of these exists, the thread's calls take their temporaries from PyTorch's allocator.
#pragma once

#include <reprosum/backend/gpu/lender.hpp>
#include <utility>

#include "operands.hpp"

namespace reprosum::python {

class torch_allocator final : public detail::gpu::lender {
 public:
  // PyTorch's functions: allocate(bytes, stream) on the current device, and release(address).
  static inline nb::handle raw_allocate;
  static inline nb::handle raw_release;

  explicit torch_allocator(const runtime::place& at)
      : stream_(reinterpret_cast<std::uintptr_t>(at.stream)),
        before_(std::exchange(of_this_thread(), this)) {}
  ~torch_allocator() { of_this_thread() = before_; }
  torch_allocator(const torch_allocator&) = delete;
  torch_allocator& operator=(const torch_allocator&) = delete;

  void* allocate(std::size_t bytes) override {
    const nb::gil_scoped_acquire held;
    return at_address(nb::cast<std::uintptr_t>(raw_allocate(bytes, stream_)));
  }

  void release(void* memory) noexcept override {
    const nb::gil_scoped_acquire held;
    try {
      raw_release(reinterpret_cast<std::uintptr_t>(memory));
    } catch (nb::python_error& error) {
      error.discard_as_unraisable(raw_release);
    }
  }

 private:
  std::uintptr_t stream_;
  lender* before_;
};

}  // namespace reprosum::python
