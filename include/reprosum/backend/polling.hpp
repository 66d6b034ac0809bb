#pragma once

#include <chrono>
#include <thread>

namespace reprosum::detail::dispatch {

// Intel's CPU runtime puts a thread that waits on an out-of-order queue to work. Beside other
// waiting threads, it can take up a wait inside the very task that it waits for, and never
// return. So there the library polls.
template <class HasEnded>
void poll_until(HasEnded has_ended) {
  constexpr int polls_before_sleep = 200;
  for (int polls = 0; !has_ended();) {
    if (polls < polls_before_sleep) {
      ++polls;
      std::this_thread::yield();
    } else {
      std::this_thread::sleep_for(std::chrono::microseconds(50));
    }
  }
}

}  // namespace reprosum::detail::dispatch
