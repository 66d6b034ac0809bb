#pragma once

#include <utility>
#include <vector>

#include "../../device/dispatch/launch_plan.hpp"
#include "bindings.hpp"

namespace reprosum {

/// Runs an operation on an OpenCL queue. No user memory is touched before the events of `after`
/// end.
class on_opencl {
 public:
  explicit on_opencl(cl::CommandQueue queue, std::vector<cl::Event> after = {},
                     device_tuning tuning = {})
      : queue_(std::move(queue)), after_(std::move(after)), tuning_(tuning) {
    if (queue_() == nullptr) detail::refuse_argument("the OpenCL queue is null");
    for (const cl::Event& event : after_) {
      if (event() == nullptr) detail::refuse_argument("an OpenCL event is null");
    }
    detail::dispatch::check_tuning(tuning);
  }

  explicit on_opencl(cl_command_queue queue, const std::vector<cl_event>& after = {},
                     device_tuning tuning = {})
      : on_opencl(cl::CommandQueue(queue, true), retained(after), tuning) {}

  /// For events of the bindings, such as an async call's. A template, so that `{}` means the above.
  template <class = void>
  explicit on_opencl(cl_command_queue queue, std::vector<cl::Event> after,
                     device_tuning tuning = {})
      : on_opencl(cl::CommandQueue(queue, true), std::move(after), tuning) {}

  [[nodiscard]] const cl::CommandQueue& queue() const { return queue_; }
  [[nodiscard]] const std::vector<cl::Event>& after() const { return after_; }
  [[nodiscard]] device_tuning tuning() const { return tuning_; }

 private:
  static std::vector<cl::Event> retained(const std::vector<cl_event>& events) {
    std::vector<cl::Event> all;
    all.reserve(events.size());
    for (cl_event event : events) all.emplace_back(event, true);
    return all;
  }

  cl::CommandQueue queue_;
  std::vector<cl::Event> after_;
  device_tuning tuning_;
};

}  // namespace reprosum
