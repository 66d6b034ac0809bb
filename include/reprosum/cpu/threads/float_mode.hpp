// Gives the calling thread IEEE's default arithmetic for a while.
#pragma once

#include <cfenv>

#include "../../core/compiler.hpp"

namespace reprosum::detail::cpu {

#if defined(__x86_64__) && !defined(REPROSUM_DEVICE_PASS)

using float_mode = u32;

inline float_mode current_float_mode() {
  float_mode mode = 0;
  asm volatile("stmxcsr %0" : "=m"(mode) : : "memory");
  return mode;
}

inline void set_float_mode(float_mode mode) { asm volatile("ldmxcsr %0" : : "m"(mode) : "memory"); }

// Loading the register is slow if it changes the status flags, so they stay. Returns whether the
// mode was another.
inline bool set_default_float_mode(float_mode now) {
  const float_mode wanted = 0x1F80U | (now & 0x3FU);
  if (now != wanted) set_float_mode(wanted);
  return now != wanted;
}

#elif defined(__aarch64__) && !defined(REPROSUM_DEVICE_PASS)

struct float_mode {
  u64 control;
  u64 status;
};

inline float_mode current_float_mode() {
  float_mode mode{};
  asm volatile("mrs %0, fpcr\n\tmrs %1, fpsr" : "=r"(mode.control), "=r"(mode.status) : : "memory");
  return mode;
}

inline void set_float_mode(float_mode mode) {
  asm volatile("msr fpcr, %0\n\tmsr fpsr, %1" : : "r"(mode.control), "r"(mode.status) : "memory");
}

inline bool set_default_float_mode(float_mode now) {
  set_float_mode({0, now.status});
  return now.control != 0;
}

#else

using float_mode = std::fenv_t;

inline float_mode current_float_mode() {
  float_mode mode;
  std::fegetenv(&mode);
  return mode;
}

inline void set_float_mode(const float_mode& mode) { std::fesetenv(&mode); }

inline bool set_default_float_mode(const float_mode& /*now*/) {
  std::fesetenv(FE_DFL_ENV);
  return true;
}

#endif

// The program's own mode, while a default_float_mode stands in for it on this thread.
struct replaced_float_mode {
  bool is_replaced;
  float_mode mode;
};
__attribute__((visibility("hidden"))) inline thread_local replaced_float_mode programs_mode{};

// Rounds to nearest, keeps subnormals and masks traps; then restores the mode and the status flags.
// Work under it must read its inputs from memory and write its results there: that is what keeps
// the compiler from moving arithmetic past the switch.
class default_float_mode {
 public:
  default_float_mode() {
    if (set_default_float_mode(saved_)) note_the_programs_mode();
  }

  ~default_float_mode() {
    set_float_mode(saved_);
    if (is_outermost_) programs_mode.is_replaced = false;
  }

  default_float_mode(const default_float_mode&) = delete;
  default_float_mode& operator=(const default_float_mode&) = delete;

 private:
  void note_the_programs_mode() {
    is_outermost_ = !programs_mode.is_replaced;
    if (is_outermost_) programs_mode = {true, saved_};
  }

  float_mode saved_ = current_float_mode();
  bool is_outermost_ = false;
};

}  // namespace reprosum::detail::cpu
