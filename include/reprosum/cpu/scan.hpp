// The cumulative sum on the CPU. It reads the array from memory once: threads take its pieces in
// order, and hand the running state on between a piece's two passes.
#pragma once

#include <atomic>
#include <condition_variable>
#include <mutex>

#include "piece_scanner.hpp"
#include "spin.hpp"

namespace reprosum::detail::cpu {

// Hands each piece the state of all terms before it. A thread leaves its piece's total here before
// it waits, and whoever fills the gap serves all who wait behind it. So a thread that has lost its
// core while waiting holds nobody up.
template <class Method>
class relay {
 public:
  explicit relay(const state<Method>& start) : sum_(start) {}

  state<Method> exchange(task_queue::task task, const tally<Method>& own) {
    waiter me{task, own};
    std::unique_lock<std::mutex> lock(mutex_, std::defer_lock);
    if (!spin_until([&] { return lock.try_lock(); })) lock.lock();
    waiter** link = &waiting_;
    while (*link != nullptr && (*link)->task.begin < task.begin) link = &(*link)->next;
    me.next = *link;
    *link = &me;
    serve_waiters();
    // A sleeper shows that the gap is a long one, which spinning would only prolong.
    const bool may_spin = sleepers_ == 0;
    lock.unlock();

    const auto is_served = [&] { return me.is_served.load(std::memory_order_acquire); };
    if (!(may_spin ? spin_until(is_served) : is_served())) {
      lock.lock();
      ++sleepers_;
      served_.wait(lock, is_served);
      --sleepers_;
    }
    return me.before;
  }

  [[nodiscard]] const state<Method>& sum() const { return sum_; }

 private:
  struct waiter {
    task_queue::task task;
    const tally<Method>& own;
    waiter* next = nullptr;
    state<Method> before{};
    std::atomic<bool> is_served{false};
  };

  void serve_waiters() {
    const u64 start = position_;
    while (waiting_ != nullptr && waiting_->task.begin == position_) {
      waiter& first = *waiting_;
      waiting_ = first.next;
      first.before = sum_;
      sum_.merge(first.own);
      position_ += first.task.size;
      // Its thread may go on at once, which ends the waiter's life.
      first.is_served.store(true, std::memory_order_release);
    }
    if (position_ != start && sleepers_ != 0) served_.notify_all();
  }

  alignas(64) std::mutex mutex_;
  waiter* waiting_ = nullptr;  // in the order of their pieces
  u64 position_ = 0;
  int sleepers_ = 0;
  state<Method> sum_;
  std::condition_variable served_;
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
