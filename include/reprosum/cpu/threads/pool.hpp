// The worker threads, which all callers share.
#pragma once

#include <pthread.h>

#include <atomic>
#include <condition_variable>
#include <csignal>
#include <exception>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

#include "affinity.hpp"
#include "spin.hpp"

// Each shared library has a pool of its own, which ends when the library is unloaded.
#pragma GCC visibility push(hidden)

namespace reprosum::detail::cpu {

// A caller does its own work and invites helpers, who join if they are free. So work must be a loop
// that claims tasks until none is left: no caller waits for a helper that has not started.
class thread_pool {
 public:
  template <class Work>
  void run(int helpers, const affinity& cores, Work& work) {
    invitation call{[](void* context) { (*static_cast<Work*>(context))(); }, &work, &cores,
                    helpers};
    ++running_calls_;
    open(call);
    work();
    close(call);
    --running_calls_;
  }

  // Ends the workers. Later calls run on their own thread alone.
  void stop() {
    // An exit in the middle of a call, from a signal handler say, may never let its workers finish.
    if (running_calls_ != 0) return;
    {
      const std::lock_guard<std::mutex> lock(mutex_);
      stopped_ = true;
    }
    invited_.notify_all();
    for (std::thread& worker : workers_) worker.join();
  }

 private:
  struct invitation {
    void (*work)(void*);
    void* context;
    const affinity* cores;
    int vacancies;
    std::atomic<int> working{0};
    invitation* next = nullptr;
  };

  void open(invitation& call) {
    const int vacancies = call.vacancies;
    {
      const std::lock_guard<std::mutex> lock(mutex_);
      if (!stopped_) hire(static_cast<std::size_t>(vacancies));
      call.next = calls_;
      calls_ = &call;
      vacancies_ += vacancies;
    }
    for (int i = 0; i < vacancies; ++i) invited_.notify_one();
  }

  void close(invitation& call) {
    {
      const std::lock_guard<std::mutex> lock(mutex_);
      invitation** link = &calls_;
      while (*link != &call) link = &(*link)->next;
      *link = call.next;
      vacancies_ -= call.vacancies;
    }
    const auto finished = [&] { return call.working == 0; };
    if (spin_until(finished)) return;
    std::unique_lock<std::mutex> lock(mutex_);
    finished_.wait(lock, finished);
  }

  void hire(std::size_t workers) {
    if (workers_.size() >= workers) return;
    // Workers inherit this mask, which leaves the program's signals to the program's threads.
    // Faults, such as the SIGBUS of a mapped file, still reach its handlers.
    sigset_t blocked;
    sigset_t before;
    sigfillset(&blocked);
    for (const int fault : {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGPROF}) sigdelset(&blocked, fault);
    pthread_sigmask(SIG_BLOCK, &blocked, &before);
    try {
      while (workers_.size() < workers) workers_.emplace_back([this] { serve(); });
    } catch (const std::exception&) {
      // Fewer threads give the same bits.
    }
    pthread_sigmask(SIG_SETMASK, &before, nullptr);
  }

  void serve() {
    affinity cores = affinity::of_this_thread();
    while (invitation* call = join_call()) {
      cores.follow(*call->cores);
      call->work(call->context);
      // The caller may return, and end the invitation's life, as soon as this count is 0.
      if (--call->working == 0) {
        const std::lock_guard<std::mutex> lock(mutex_);
        finished_.notify_all();
      }
    }
  }

  invitation* join_call() {
    std::unique_lock<std::mutex> lock(mutex_, std::defer_lock);
    if (!spin_until([&] { return vacancies_ > 0 && lock.try_lock(); })) lock.lock();
    invited_.wait(lock, [&] { return stopped_ || vacancies_ > 0; });
    if (stopped_) return nullptr;
    invitation* call = calls_;
    while (call->vacancies == 0) call = call->next;
    --call->vacancies;
    --vacancies_;
    ++call->working;
    return call;
  }

  std::mutex mutex_;
  std::condition_variable invited_;
  std::condition_variable finished_;
  std::vector<std::thread> workers_;
  invitation* calls_ = nullptr;
  std::atomic<int> vacancies_{0};
  std::atomic<int> running_calls_{0};
  bool stopped_ = false;
};

// The pool is never deleted, so calls from static destructors and from threads that outlive main
// stay safe. No lock guards this pointer, because a fork could leave one held.
inline std::atomic<thread_pool*> current_pool{nullptr};

inline thread_pool& shared_pool() {
  thread_pool* pool = current_pool;
  if (pool != nullptr) return *pool;
  auto fresh = std::make_unique<thread_pool>();
  return current_pool.compare_exchange_strong(pool, fresh.get()) ? *fresh.release() : *pool;
}

struct pool_lifetime {
  // A forked child has none of the workers, so it starts a pool of its own.
  pool_lifetime() {
    pthread_atfork(nullptr, nullptr, [] { current_pool = nullptr; });
  }

  // Workers must be gone before their code is, at exit or when a shared library is unloaded.
  ~pool_lifetime() {
    if (thread_pool* pool = current_pool) pool->stop();
  }
};

inline const pool_lifetime pool_lifetime_guard;

}  // namespace reprosum::detail::cpu

#pragma GCC visibility pop
