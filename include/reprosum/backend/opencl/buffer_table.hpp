// Problems hold pointers, and an OpenCL buffer has no address. So a call gives each of its buffers
// a range of addresses at which no process has memory. Layouts, checks and staging then treat a
// buffer as any other array, and only a session turns its address back into a buffer and an offset.
#pragma once

#include <vector>

#include "buffer.hpp"

namespace reprosum::detail::opencl {

class buffer_table {
 public:
  template <class T>
  T* address_of(const reprosum::opencl::buffer<T>& array) {
    return static_cast<T*>(add(array.memory(), array.first() * sizeof(T)));
  }

  template <class T>
  static T* address_of(T* pointer) {
    return pointer;
  }

  void* add(const cl::Buffer& buffer, u64 offset = 0) {
    if (offset >= range_bytes) {
      refuse_argument("an array starts " + std::to_string(offset) +
                      " bytes into its OpenCL buffer, which is past its end");
    }
    u64 index = 0;
    while (index < buffers_.size() && buffers_[index]() != buffer()) ++index;
    if (index == buffers_.size()) buffers_.push_back(buffer);
    return bit_cast<void*>(first_address + index * range_bytes + offset);
  }

  // Null for an ordinary pointer.
  [[nodiscard]] const cl::Buffer* find(const void* address) const {
    const u64 index = (bit_cast<u64>(address) - first_address) / range_bytes;
    return index < buffers_.size() ? &buffers_[index] : nullptr;
  }

  static u64 offset_of(const void* address) { return bit_cast<u64>(address) % range_bytes; }

  // For a sub-buffer, the address of the same byte in its parent.
  void* in_parent(const void* address) {
    const cl::Buffer* buffer = find(address);
    auto* parent = buffer != nullptr ? ask<cl_mem>(*buffer, CL_MEM_ASSOCIATED_MEMOBJECT) : nullptr;
    if (parent == nullptr) return const_cast<void*>(address);
    return add(cl::Buffer(parent, true),
               offset_of(address) + ask<std::size_t>(*buffer, CL_MEM_OFFSET));
  }

 private:
  // No process has an address with bit 56 set on x86-64, or with bit 55 set on AArch64.
  static constexpr u64 first_address = u64{3} << 55;
  static constexpr u64 range_bytes = u64{1} << 46;

  std::vector<cl::Buffer> buffers_;
};

}  // namespace reprosum::detail::opencl
