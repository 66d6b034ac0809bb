// How the library waits for SYCL events.
#pragma once

#include <chrono>
#include <thread>
#include <vector>

#include <sycl/sycl.hpp>

#include "device_facts.hpp"

namespace reprosum::detail::sycl_backend {

inline bool has_ended(const sycl::event& event) {
  return event.get_info<sycl::info::event::command_execution_status>() ==
         sycl::info::event_command_status::complete;
}

// Intel's CPU runtime puts a thread that waits on an out-of-order queue to work. Beside other
// waiting threads, it can take up a wait inside the very task that it waits for, and never return.
// So there the library polls, unless it knows the event to be of an in-order queue.
inline void wait_for(sycl::event event, const device_facts& facts, bool in_order) {
  constexpr int polls_before_sleep = 200;
  for (int polls = 0; facts.is_intel_cpu_runtime && !in_order && !has_ended(event);) {
    if (polls < polls_before_sleep) {
      ++polls;
      std::this_thread::yield();
    } else {
      std::this_thread::sleep_for(std::chrono::microseconds(50));
    }
  }
  event.wait_and_throw();
}

// Waits for all that a command submitted now would wait for.
inline void wait_for_turn(sycl::queue queue, const std::vector<sycl::event>& after) {
  if (!after.empty()) {
    const device_facts facts = facts_of(queue.get_device());
    for (const sycl::event& event : after) wait_for(event, facts, false);
  }
  if (queue.is_in_order()) queue.wait_and_throw();
}

}  // namespace reprosum::detail::sycl_backend
