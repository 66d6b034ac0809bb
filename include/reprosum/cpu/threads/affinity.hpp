// The cores that a thread may run on.
#pragma once

#include <thread>

#ifdef __linux__
#include <sched.h>
#endif

namespace reprosum::detail::cpu {

inline int cores_in_machine() {
  const auto cores = static_cast<int>(std::thread::hardware_concurrency());
  return cores > 0 ? cores : 1;
}

#ifdef CPU_COUNT_S

class affinity {
 public:
  static affinity of_this_thread() {
    affinity result;
    if (sched_getaffinity(0, sizeof result.sets_, result.sets_) == 0) {
      result.cores_ = CPU_COUNT_S(sizeof result.sets_, result.sets_);
    }
    return result;
  }

  [[nodiscard]] int cores() const { return cores_ > 0 ? cores_ : cores_in_machine(); }

  // Moves the calling thread, whose affinity this is, to the other's cores.
  void follow(const affinity& other) {
    if (other.cores_ == 0 || CPU_EQUAL_S(sizeof sets_, sets_, other.sets_)) return;
    if (sched_setaffinity(0, sizeof sets_, other.sets_) == 0) *this = other;
  }

 private:
  cpu_set_t sets_[4]{};  // 4096 cores
  int cores_ = 0;
};

#else

class affinity {
 public:
  static affinity of_this_thread() { return {}; }
  [[nodiscard]] int cores() const { return cores_in_machine(); }
  void follow(const affinity& /*other*/) {}
};

#endif

}  // namespace reprosum::detail::cpu
