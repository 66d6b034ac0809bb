// Runs the public operations on the CPU.
#pragma once

#include <future>
#include <memory>

#include "../problem/engine.hpp"
#include "by_key.hpp"
#include "executor.hpp"
#include "gemm.hpp"
#include "rows.hpp"
#include "scan.hpp"
#include "segments.hpp"
#include "sum.hpp"

namespace reprosum::detail {

namespace cpu {

// std::async is slow to compile, so all work reaches it as one type, and only where it is used.
template <class Erased>
REPROSUM_OUT_OF_LINE std::future<Erased> start_erased(
    std::unique_ptr<Erased, void (*)(Erased*)> work, void (*call)(Erased*)) {
  return std::async(std::launch::async, [work = std::move(work), call] { call(work.get()); });
}

template <class Work, class Erased = void>
std::future<Erased> start_thread(const Work& work) {
  return start_erased<Erased>({new Work(work), [](void* it) { delete static_cast<Work*>(it); }},
                              [](void* it) { (*static_cast<Work*>(it))(); });
}

}  // namespace cpu

template <>
inline constexpr bool is_executor<on_cpu> = true;

template <>
inline constexpr bool has_host_memory_only<on_cpu> = true;

template <>
struct engine<on_cpu> {
  static void wait_for_turn(const on_cpu& /*where*/) {}

  template <class Method, class T>
  static void reduce(const on_cpu& where, const job<Method, T>& work) {
    if constexpr (has_own_loops<Method, T>) {
      const state<Method> sum = cpu::sum<Method>(where, work.in, work.n);
      if (work.result.data != nullptr)
        work.result.store(0, value_bits(format_of(work.result.type), sum));
      if (work.running == nullptr) return;
      work.running->bins.merge(sum);
      work.running->count(work.n);
    } else {
      perform(where, as_reduction(work));
    }
  }

  template <class Method, class T>
  static void scan(const on_cpu& where, const job<Method, T>& work) {
    if constexpr (has_own_loops<Method, T>) {
      const running_states<Method> running{work.running, work.running};
      running.leave(cpu::scan(where, running.before(work.n), work.in, work.out, work.n), work.n);
    } else {
      perform(where, as_scan(work));
    }
  }

  template <class Problem>
  static void perform(const on_cpu& where, const Problem& problem) {
    if (has_results(problem)) cpu::perform(where, problem);
  }

  template <class Problem>
  static auto perform_async(const on_cpu& where, const Problem& problem) {
    return cpu::start_thread([where, problem] { perform(where, problem); });
  }

  template <class Method, class T>
  static auto reduce_async(const on_cpu& where, const job<Method, T>& work) {
    if (work.running != nullptr) check_room(*work.running, work.n);
    return cpu::start_thread([where, work] { reduce(where, work); });
  }

  template <class Method, class T>
  static auto scan_async(const on_cpu& where, const job<Method, T>& work) {
    if (work.running != nullptr) check_room(*work.running, work.n);
    return cpu::start_thread([where, work] { scan(where, work); });
  }
};

}  // namespace reprosum::detail
