// How the library waits for SYCL events.
#pragma once

#include <vector>

#include <sycl/sycl.hpp>

#include "../polling.hpp"
#include "device_facts.hpp"

namespace reprosum::detail::sycl_backend {

inline bool has_ended(const sycl::event& event) {
  return event.get_info<sycl::info::event::command_execution_status>() ==
         sycl::info::event_command_status::complete;
}

// `in_order` says that the event is known to be of an in-order queue.
inline void wait_for(sycl::event event, const device_facts& facts, bool in_order) {
  if (facts.is_intel_cpu_runtime && !in_order)
    dispatch::poll_until([&] { return has_ended(event); });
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
