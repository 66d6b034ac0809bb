// Lets a framework's own allocator hold the temporaries of a thread's calls.
#pragma once

#include <cstddef>

namespace reprosum::detail::gpu {

// Both functions work in the order of the call's stream, also while it records a graph. A call
// gives back all that it took before it returns.
class lender {
 public:
  virtual void* allocate(std::size_t bytes) = 0;
  virtual void release(void* memory) noexcept = 0;

  // If it is null, the library allocates and keeps the temporaries itself.
  static lender*& of_this_thread() {
    static thread_local lender* current = nullptr;
    return current;
  }

 protected:
  ~lender() = default;
};

}  // namespace reprosum::detail::gpu
