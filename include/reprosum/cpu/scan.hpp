// The cumulative sum on the CPU. It reads the array from memory once: threads take its pieces in
// order, and hand the running state on between a piece's two passes.
#pragma once

#include <atomic>
#include <condition_variable>
#include <mutex>

#include "exact_scanner.hpp"
#include "piece_scanner.hpp"
#include "threads/spin.hpp"

namespace reprosum::detail::cpu {

// Hands each piece the state of all terms before it. Usually a thread spins until its turn. One
// that has to sleep leaves its piece's total behind, and is served by the thread before it. So it
// holds nobody up while it waits for a core.
template <class Method>
class relay {
 public:
  using total = std::conditional_t<is_exact<Method>, state<Method>, partial_state<Method>>;

  explicit relay(const state<Method>& start) : sum_(start) {}

  state<Method> exchange(task_queue::task task, const total& own) {
    waiter me{task, own};
    // Once one thread has waited for a piece in vain, the others need not. They spin again as soon
    // as that piece is done, or else one delay would leave them all sleeping at every turn.
    u64 awaited = 0;
    const auto ends_spinning = [&] {
      awaited = position_;
      return awaited == task.begin || awaited == overdue_;
    };
    if (!spin_until(ends_spinning)) overdue_ = awaited;
    std::unique_lock<std::mutex> lock(mutex_, std::defer_lock);
    if (position_ == task.begin) {
      serve(me);
      if (sleepers_ == nullptr) return me.before;
      lock.lock();
    } else {
      lock.lock();
      std::atomic<waiter*>* link = &sleepers_;
      while (*link != nullptr && link->load()->task.begin < task.begin) link = &link->load()->next;
      me.next = link->load();
      *link = &me;
    }
    serve_sleepers();
    served_.wait(lock, [&] { return me.is_served; });
    return me.before;
  }

  [[nodiscard]] const state<Method>& sum() const { return sum_; }

 private:
  static constexpr u64 no_piece = ~u64{0};

  struct waiter {
    task_queue::task task;
    const total& own;
    std::atomic<waiter*> next{nullptr};
    state<Method> before{};
    bool is_served = false;
  };

  // Only for the piece at `position_`.
  void serve(waiter& it) {
    it.before = sum_;
    it.is_served = true;
    sum_.merge(it.own);
    position_ = it.task.begin + it.task.size;
  }

  void serve_sleepers() {
    bool has_served = false;
    for (waiter* first = sleepers_; first != nullptr && first->task.begin == position_;
         first = sleepers_) {
      sleepers_ = first->next.load();
      serve(*first);
      has_served = true;
    }
    if (has_served) served_.notify_all();
  }

  alignas(64) std::atomic<u64> position_{0};
  state<Method> sum_;
  alignas(64) std::atomic<waiter*> sleepers_{nullptr};  // in the order of their pieces
  std::atomic<u64> overdue_{no_piece};
  std::mutex mutex_;
  std::condition_variable served_;
};

// Returns the state after the last term. `are_finite` is set if all prefixes are sure to be, given
// that the start is empty.
template <class Method, class T>
state<Method> scan(const on_cpu& where, const state<Method>& start, const T* in, T* out, u64 n,
                   bool& are_finite) {
  constexpr sharing plan{2 * piece_runs::max_terms, piece_runs::max_terms};
  relay<Method> running(start);
  const auto scan_pieces = [&](task_queue& tasks, auto& scanner) {
    top_bin known = start;
    for (auto task = tasks.claim(); task.size != 0; task = tasks.claim()) {
      const auto size = static_cast<int>(task.size);
      const auto& own = scanner.pre_pass(in + task.begin, size, known);
      const state<Method> before = running.exchange(task, own);
      scanner.scan(before, in + task.begin, out + task.begin, size);
      known = {max(before.top, own.top), before.special | own.special};
    }
  };
  if constexpr (is_exact<Method>) {
    std::atomic<bool> all_are_finite{true};
    run_shared(where, n, plan, [&](task_queue& tasks) {
      exact_scanner<T> scanner(where.instruction_set(), in == out ? n : 0);
      scan_pieces(tasks, scanner);
      if (!scanner.has_written_only_finite()) all_are_finite = false;
    });
    are_finite = all_are_finite;
  } else {
    run_shared(where, n, plan, [&](task_queue& tasks) {
      piece_scanner<Method, T> scanner(where.instruction_set());
      scan_pieces(tasks, scanner);
    });
    are_finite = has_finite_prefixes(running.sum(), n, format_of<T>());
  }
  return running.sum();
}

}  // namespace reprosum::detail::cpu
