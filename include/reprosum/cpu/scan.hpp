// The cumulative sum on the CPU. It reads the array from memory once: threads take its pieces in
// order, and hand the running state on between a piece's two passes.
#pragma once

#include <atomic>
#include <condition_variable>
#include <mutex>

#include "piece_scanner.hpp"
#include "spin.hpp"

namespace reprosum::detail::cpu {

template <class Method>
class relay {
 public:
  explicit relay(const state<Method>& start) : sum_(start) {}

  // Waits for all terms before the task, returns their state, and adds the task's own.
  state<Method> exchange(task_queue::task task, const tally<Method>& own) {
    const auto my_turn = [&] { return position_ == task.begin; };
    if (!spin_until(my_turn)) {
      std::unique_lock<std::mutex> lock(mutex_);
      ++sleepers_;
      moved_.wait(lock, my_turn);
      --sleepers_;
    }
    const state<Method> before = sum_;
    sum_.merge(own);
    position_ = task.begin + task.size;
    if (sleepers_ != 0) {
      const std::lock_guard<std::mutex> lock(mutex_);
      moved_.notify_all();
    }
    return before;
  }

  [[nodiscard]] const state<Method>& sum() const { return sum_; }

 private:
  alignas(64) std::atomic<u64> position_{0};
  state<Method> sum_;
  alignas(64) std::atomic<int> sleepers_{0};
  std::mutex mutex_;
  std::condition_variable moved_;
};

// Returns the state after the last term.
template <class Method, class T>
state<Method> scan(const on_cpu& where, const state<Method>& start, const T* in, T* out, u64 n) {
  using scanner_type = piece_scanner<Method, T>;
  constexpr sharing plan{2 * scanner_type::max_terms, scanner_type::max_terms};
  relay<Method> running(start);
  run_team(where, n, plan, [&](task_queue& tasks) {
    scanner_type scanner(where.instruction_set());
    reach known = start;
    for (auto task = tasks.claim(); task.size != 0; task = tasks.claim()) {
      const auto size = static_cast<int>(task.size);
      const tally<Method> own = scanner.survey(in + task.begin, size, known);
      const state<Method> before = running.exchange(task, own);
      scanner.scan(before, in + task.begin, out + task.begin, size);
      known = {max(before.top, own.top), before.special | own.special};
    }
  });
  return running.sum();
}

}  // namespace reprosum::detail::cpu
