// Checked calls into CUDA's or HIP's runtime. This folder is written once for both, over a Runtime
// that gives their types and functions common names. cuda/runtime.hpp and hip/runtime.hpp each
// have one. Its functions return a `status`, unless they return an answer and throw on failure.
#pragma once

#include <string>

#include "../../device/dispatch/options.hpp"

namespace reprosum::detail::gpu {

// An error that the library reports or handles itself must not show in the caller's next check.
template <class Runtime>
bool succeeded(typename Runtime::status result) {
  if (result != Runtime::success) Runtime::clear_error();
  return result == Runtime::success;
}

template <class Runtime>
void check(typename Runtime::status result, const char* action) {
  if (succeeded<Runtime>(result)) return;
  throw device_error(std::string("reprosum: ") + Runtime::name + " could not " + action + ": " +
                         Runtime::error_name(result) + " (" + Runtime::error_text(result) + ")",
                     result);
}

// Allocations, queries and waits would otherwise break a graph capture on any other stream.
template <class Runtime>
class relaxed_capture_mode {
 public:
  relaxed_capture_mode() { exchange(); }
  ~relaxed_capture_mode() { exchange(); }
  relaxed_capture_mode(const relaxed_capture_mode&) = delete;
  relaxed_capture_mode& operator=(const relaxed_capture_mode&) = delete;

 private:
  void exchange() { succeeded<Runtime>(Runtime::exchange_capture_mode(&mode_)); }

  typename Runtime::capture_mode mode_ = Runtime::relaxed_capture;
};

template <class Runtime>
int current_device() {
  int device = 0;
  check<Runtime>(Runtime::get_device(&device), "find the current device");
  return device;
}

template <class Runtime, class T>
T* allocate_pinned() {
  const relaxed_capture_mode<Runtime> relaxed;
  void* memory = nullptr;
  check<Runtime>(Runtime::allocate_pinned(&memory, sizeof(T)), "allocate pinned memory");
  return static_cast<T*>(memory);
}

struct pointer_facts {
  enum { plain, pinned, managed, on_device } kind;
  int device;
  void* device_address;
};

}  // namespace reprosum::detail::gpu
