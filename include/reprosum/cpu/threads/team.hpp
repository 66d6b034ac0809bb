// Borrows the threads of a program that runs OpenMP loops between its calls to the library.
//
// OpenMP's threads spin for milliseconds after each loop. The pool's workers would have to compete
// with them for the cores, and a call would wait for each worker that lost in the middle of a task.
#pragma once

#include <pthread.h>

#include <atomic>

#include "float_mode.hpp"

#pragma GCC visibility push(hidden)

namespace reprosum::detail::cpu {

// These have the types of GOMP_parallel and omp_get_max_threads, which the OpenMP runtimes of GCC,
// LLVM and Intel all have.
struct openmp_team {
  void (*parallel)(void (*work)(void*), void* context, unsigned threads, unsigned flags);
  int (*size)();

  template <class Work>
  void run(int threads, Work& work) const {
    struct call {
      Work& work;
      std::atomic<int> vacancies;
    } own{work, threads};
    // Threads that start now inherit this one's mode, and keep it for the program's own loops.
    const float_mode mode = current_float_mode();
    if (programs_mode.is_replaced) set_float_mode(programs_mode.mode);
    // The whole team starts, since GCC's runtime ends the threads that a smaller one leaves out.
    parallel(
        [](void* context) {
          auto& it = *static_cast<call*>(context);
          if (it.vacancies-- > 0) it.work();
        },
        &own, 0, 0);
    set_float_mode(mode);
  }
};

inline thread_local openmp_team borrowed_team{};

// GCC's runtime would wait for ever for the threads that a forked child does not have.
inline std::atomic<bool> is_forked_child{false};
inline const int fork_watch = pthread_atfork(nullptr, nullptr, [] { is_forked_child = true; });

// Whether this thread's calls run on borrowed_team, and not on the pool.
inline bool has_team() { return borrowed_team.parallel != nullptr && !is_forked_child; }

}  // namespace reprosum::detail::cpu

#pragma GCC visibility pop
