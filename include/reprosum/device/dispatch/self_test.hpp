// Which devices have passed a kernel's probe.
#pragma once

#include <algorithm>
#include <mutex>
#include <stdexcept>
#include <string>
#include <vector>

#include "../primitives/probe.hpp"

namespace reprosum::detail::dispatch {

inline void judge(const kernels::probe& sheets) {
  const char* in_doubles = sheets.doubles.fault();
  const char* fault = in_doubles != nullptr ? in_doubles : sheets.floats.fault();
  if (fault == nullptr) return;
  throw std::runtime_error(std::string("reprosum: as this program was compiled, the device's ") +
                           (in_doubles != nullptr ? "double" : "float") + " arithmetic " + fault);
}

// Calls run_probe() unless the device has passed for this kernel, and throws if it fails.
template <class Kernel, class Device, class RunProbe>
void self_test_once(const Device& device, RunProbe run_probe) {
  struct record {
    std::mutex mutex;
    std::vector<Device> passed;
  };
  // Never destroyed, for calls at exit.
  static record& known = *new record;
  const std::lock_guard<std::mutex> lock(known.mutex);
  if (std::find(known.passed.begin(), known.passed.end(), device) != known.passed.end()) return;
  judge(run_probe());
  known.passed.push_back(device);
}

}  // namespace reprosum::detail::dispatch
