// Borrows the threads of a program that runs OpenMP loops between its calls to the library.
//
// OpenMP's threads spin for milliseconds after each loop. The pool's workers would have to compete
// with them for the cores, and a call would wait for each worker that lost in the middle of a task.
#pragma once

#include <pthread.h>

#include <atomic>

#pragma GCC visibility push(hidden)

namespace reprosum::detail::cpu {

// GOMP_parallel, which the OpenMP runtimes of GCC, LLVM and Intel all have.
using openmp_parallel = void (*)(void (*work)(void*), void* context, unsigned threads,
                                 unsigned flags);

// If it is set, this thread's calls run on its OpenMP team and not on the pool.
inline thread_local openmp_parallel borrowed_team = nullptr;

// GCC's runtime would wait for ever for the threads that a forked child does not have.
inline std::atomic<bool> is_forked_child{false};
inline const int fork_watch = pthread_atfork(nullptr, nullptr, [] { is_forked_child = true; });

// Runs the work on up to that many threads of the team. Returns whether there is a team.
template <class Work>
bool run_on_team(int threads, Work& work) {
  if (borrowed_team == nullptr || is_forked_child) return false;
  struct call {
    Work& work;
    std::atomic<int> vacancies;
  } own{work, threads};
  // The whole team starts, since GCC's runtime ends the threads that a smaller one leaves out.
  borrowed_team(
      [](void* context) {
        auto& it = *static_cast<call*>(context);
        if (it.vacancies-- > 0) it.work();
      },
      &own, 0, 0);
  return true;
}

}  // namespace reprosum::detail::cpu

#pragma GCC visibility pop
