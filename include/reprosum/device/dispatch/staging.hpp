// Brings a problem's arrays within the top bin of kernels. What they cannot reach is copied, whole,
// to a temporary, and results are copied back.
#pragma once

#include <vector>

#include "../../problem/regions.hpp"
#include "temporaries.hpp"

namespace reprosum::detail::dispatch {

// The pointer as kernels may use it, or null if its data must be copied.
template <class Queue>
void* view_of(Queue& queue, const void* pointer, std::size_t bytes, std::size_t alignment) {
  if (pointer == nullptr || bytes == 0) return nullptr;
  void* view = queue.view(pointer, bytes);
  return reinterpret_cast<std::uintptr_t>(view) % alignment == 0 ? view : nullptr;
}

template <class Queue>
class staging {
 public:
  template <class Problem>
  staging(Queue& queue, Problem& problem) : queue_(queue) {
    for_each_region(problem, [&](auto*& pointer, const region& it) {
      pointer = static_cast<std::remove_reference_t<decltype(pointer)>>(
          bind(static_cast<const char*>(static_cast<const void*>(pointer)), it));
    });
  }

  // Leaves alone what lies between the elements of an output.
  REPROSUM_OUT_OF_LINE void copy_results_back() {
    for (const staged& it : results_) {
      it.where.for_each_run([&](i64 offset, std::size_t bytes) {
        queue_.copy(it.original + offset, it.copy + offset, bytes);
      });
    }
  }

 private:
  struct staged {
    char* original;
    char* copy;
    region where;
  };

  REPROSUM_OUT_OF_LINE void* bind(const char* pointer, const region& it) {
    if (pointer == nullptr || it.bytes == 0) return nullptr;
    if (void* view = view_of(queue_, pointer + it.first, it.bytes, it.alignment)) {
      return static_cast<char*>(view) - it.first;
    }
    constexpr temporary uses[] = {temporary::x, temporary::y, temporary::out, temporary::start,
                                  temporary::bad_position};
    auto* copy = static_cast<char*>(queue_.temporary(uses[static_cast<int>(it.what)], it.bytes));
    if (it.is_read) queue_.copy(copy, pointer + it.first, it.bytes);
    if (it.what >= role::out) results_.push_back({const_cast<char*>(pointer), copy - it.first, it});
    return copy - it.first;
  }

  Queue& queue_;
  std::vector<staged> results_;
};

}  // namespace reprosum::detail::dispatch
