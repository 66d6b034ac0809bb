#pragma once

#include <chrono>
#include <thread>

#include "../../core/compiler.hpp"

namespace reprosum::detail::cpu {

// Polls for about as long as sleeping and being woken would take. Returns whether `ready` held.
template <class Ready>
bool spin_until(Ready ready) {
  using clock = std::chrono::steady_clock;
  if (ready()) return true;
  const auto start = clock::now();
  for (auto now = start; now - start < std::chrono::microseconds(100); now = clock::now()) {
    // With more threads than cores, the one that is awaited may need this core.
    if (now - start > std::chrono::microseconds(10)) std::this_thread::yield();
    for (int i = 0; i < 16; ++i) {
      if (ready()) return true;
#if defined(__x86_64__) && !defined(REPROSUM_DEVICE_PASS)
      asm volatile("pause");
#elif defined(__aarch64__) && !defined(REPROSUM_DEVICE_PASS)
      asm volatile("yield");
#endif
    }
  }
  return false;
}

}  // namespace reprosum::detail::cpu
