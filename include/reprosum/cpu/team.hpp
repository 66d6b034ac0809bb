// How many threads a call gets, and how they share its terms.
#pragma once

#include <atomic>

#include "executor.hpp"
#include "float_mode.hpp"
#include "thread_pool.hpp"

namespace reprosum::detail::cpu {

// Hands out an array's tasks in order.
class task_queue {
 public:
  struct task {
    u64 begin;
    u64 size;
  };

  task_queue(u64 n, u64 task_size) : n_(n), task_size_(task_size) {}

  // The size is 0 once all are taken.
  task claim() {
    const u64 begin = next_.fetch_add(task_size_, std::memory_order_relaxed);
    return {begin, begin < n_ ? min(task_size_, n_ - begin) : 0};
  }

 private:
  u64 n_;
  u64 task_size_;
  std::atomic<u64> next_{0};
};

struct sharing {
  u64 terms_per_thread;  // fewer take less time than waking a thread does
  u64 task_size;
};

// Calls work(tasks) on each thread of the team, in the default floating-point mode.
template <class Work>
void run_team(const on_cpu& where, u64 n, sharing plan, const Work& work) {
  constexpr u64 most_threads = 4096;
  if (const u64 tuned = where.tuning().terms_per_thread; tuned != 0) {
    plan = {tuned, min(tuned, plan.task_size)};
  }
  task_queue tasks(n, plan.task_size);
  auto member = [&]() noexcept {
    const default_float_mode mode;
    work(tasks);
  };
  const auto worthwhile = static_cast<int>(min(n / plan.terms_per_thread, most_threads));
  if (worthwhile < 2 || where.threads() == 1) return member();
  const affinity cores = affinity::of_this_thread();
  const int threads = min(worthwhile, where.threads() != 0 ? where.threads() : cores.cores());
  if (threads == 1) return member();
  shared_pool().run(threads - 1, cores, member);
}

}  // namespace reprosum::detail::cpu
