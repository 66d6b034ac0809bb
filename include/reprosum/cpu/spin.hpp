#pragma once

#include <chrono>

#include "../core/compiler.hpp"

namespace reprosum::detail::cpu {

// Polls for about as long as sleeping and being woken would take. Returns whether `ready` held.
template <class Ready>
bool spin_until(Ready ready) {
  using clock = std::chrono::steady_clock;
  if (ready()) return true;
  const auto deadline = clock::now() + std::chrono::microseconds(100);
  do {
    for (int i = 0; i < 16; ++i) {
      if (ready()) return true;
#if defined(__x86_64__) && !defined(REPROSUM_DEVICE_PASS)
      asm volatile("pause");
#elif defined(__aarch64__) && !defined(REPROSUM_DEVICE_PASS)
      asm volatile("yield");
#endif
    }
  } while (clock::now() < deadline);
  return false;
}

}  // namespace reprosum::detail::cpu
