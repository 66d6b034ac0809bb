// How many threads a call gets, and how they share its terms.
#pragma once

#include <atomic>
#include <exception>

#include "../executor.hpp"
#include "float_mode.hpp"
#include "limit.hpp"
#include "pool.hpp"
#include "team.hpp"

namespace reprosum::detail::cpu {

// Hands out an array's tasks in order. Each thread has its own, on one counter.
class task_queue {
 public:
  struct task {
    u64 begin;
    u64 size;
  };

  task_queue(u64 n, u64 task_size, std::atomic<u64>& next)
      : n_(n), task_size_(task_size), next_(next) {}

  [[nodiscard]] bool has_claimed() const { return has_claimed_; }

  // The size is 0 once all are taken.
  task claim() {
    has_claimed_ = true;
    const u64 begin = next_.fetch_add(task_size_, std::memory_order_relaxed);
    return {begin, begin < n_ ? min(task_size_, n_ - begin) : 0};
  }

  // Calls visit(i) for each index of the tasks that this thread takes.
  template <class Visit>
  void for_each(Visit visit) {
    for (task own = claim(); own.size != 0; own = claim()) {
      for (u64 i = own.begin; i < own.begin + own.size; ++i) visit(i);
    }
  }

 private:
  u64 n_;
  u64 task_size_;
  std::atomic<u64>& next_;
  bool has_claimed_ = false;
};

struct sharing {
  u64 terms_per_thread;  // fewer take less time than waking a thread does
  u64 task_size;
};

// For reading an array once. Prefetching starts cold in each task, so a long array gets long ones.
inline sharing array_sharing(u64 n) {
  return {u64{1} << 17, max(u64{1}, min(n >> 24, u64{8})) << 16};
}

inline sharing tuned(const on_cpu& where, sharing plan) {
  const u64 terms = where.tuning().terms_per_thread;
  return terms == 0 ? plan : sharing{terms, min(terms, plan.task_size)};
}

REPROSUM_OUT_OF_LINE inline int thread_count(const on_cpu& where, u64 terms, sharing plan) {
  constexpr u64 most_threads = 4096;
  const auto worthwhile = static_cast<int>(min(terms / plan.terms_per_thread, most_threads));
  if (worthwhile < 2) return 1;
  if (where.threads() != 0) return min(worthwhile, where.threads());
  // OpenMP may have bound this thread to one core, so its mask says nothing of the team.
  if (has_team()) return min(worthwhile, borrowed_team.size());
  return min(worthwhile, min(affinity::of_this_thread().cores(), thread_limit()));
}

REPROSUM_OUT_OF_LINE inline void run_on_threads(int threads, u64 n, u64 task_size, const void* work,
                                                void (*call)(const void*, task_queue&)) {
  std::atomic<u64> next{0};
  std::atomic<bool> has_lost_tasks{false};
  std::atomic<bool> failed{false};
  std::exception_ptr failure;
  auto member = [&]() noexcept {
    task_queue tasks(n, task_size, next);
    try {
      const default_float_mode mode;
      call(work, tasks);
    } catch (...) {
      if (tasks.has_claimed()) has_lost_tasks = true;
      if (!failed.exchange(true)) failure = std::current_exception();
    }
  };
  if (threads == 1) {
    member();
  } else if (has_team()) {
    borrowed_team.run(threads, member);
  } else {
    shared_pool().run(threads - 1, affinity::of_this_thread(), member);
  }
  if (failure && (has_lost_tasks || next == 0)) std::rethrow_exception(failure);
}

// Calls work(tasks) on each thread, in the default floating-point mode. The first exception goes on
// to the caller once all have ended, unless its thread had taken no task and the others did them
// all. So work that allocates before its first task is done either whole or not at all.
template <class Work>
void run_jobs(int threads, u64 n, u64 task_size, const Work& work) {
  run_on_threads(threads, n, task_size, &work,
                 [](const void* it, task_queue& tasks) { (*static_cast<const Work*>(it))(tasks); });
}

// The same for an array's terms, on as many threads as they are worth.
template <class Work>
void run_shared(const on_cpu& where, u64 n, sharing plan, const Work& work) {
  plan = tuned(where, plan);
  run_jobs(thread_count(where, n, plan), n, plan.task_size, work);
}

}  // namespace reprosum::detail::cpu
