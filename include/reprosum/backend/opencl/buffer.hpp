#pragma once

#include "../../core/numbers.hpp"
#include "bindings.hpp"

namespace reprosum::opencl {

/// The elements of type T in an OpenCL buffer, from element `first` on. It stands for a pointer.
template <class T>
class buffer {
 public:
  explicit buffer(cl::Buffer memory, std::uint64_t first = 0)
      : memory_(std::move(memory)), first_(first) {
    if (memory_() == nullptr) detail::refuse_argument("the OpenCL buffer is null");
    detail::checked_product(first, sizeof(T), "bytes");
  }

  explicit buffer(cl_mem memory, std::uint64_t first = 0)
      : buffer(cl::Buffer(memory, true), first) {}

  friend buffer operator+(const buffer& start, std::uint64_t elements) {
    detail::checked_product(elements, sizeof(T), "bytes");
    return buffer(start.memory_, start.first_ + elements);
  }

  [[nodiscard]] const cl::Buffer& memory() const { return memory_; }
  [[nodiscard]] std::uint64_t first() const { return first_; }

 private:
  cl::Buffer memory_;
  std::uint64_t first_;
};

}  // namespace reprosum::opencl

namespace reprosum::detail::opencl {

template <class Array>
struct element_of {};
template <class T>
struct element_of<T*> : stands_for<T> {};
template <class T>
struct element_of<reprosum::opencl::buffer<T>> : stands_for<T> {};

// With its const.
template <class Array>
using element_t = typename element_of<Array>::type;

template <class Array>
using value_t = std::remove_cv_t<element_t<Array>>;

}  // namespace reprosum::detail::opencl
