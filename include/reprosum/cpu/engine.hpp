// Runs the public operations on the CPU.
#pragma once

#include <future>

#include "../api/engine.hpp"
#include "executor.hpp"
#include "scan.hpp"
#include "sum.hpp"

namespace reprosum::detail {

template <>
inline constexpr bool is_executor<on_cpu> = true;

template <>
struct engine<on_cpu> {
  static void wait_for_turn(const on_cpu& /*where*/) {}

  template <class Method, class T>
  static void reduce(const on_cpu& where, const job<Method, T>& work) {
    const state<Method> sum = cpu::sum<Method>(where, work.in, work.n);
    if (work.result != nullptr) store_bits(work.result, sum.template value_bits<T>());
    if (work.running == nullptr) return;
    work.running->bins.merge(sum);
    work.running->count(work.n);
  }

  template <class Method, class T>
  static void scan(const on_cpu& where, const job<Method, T>& work) {
    counted_state<Method> fresh{};
    counted_state<Method>& running = work.running != nullptr ? *work.running : fresh;
    if (!running.has_room_for(work.n)) running.bins.special = not_a_number;
    running.bins = cpu::scan(where, running.bins, work.in, work.out, work.n);
    running.count(work.n);
  }

  template <class Method, class T>
  static auto reduce_async(const on_cpu& where, const job<Method, T>& work) {
    if (work.running != nullptr) check_room(*work.running, work.n);
    return std::async(std::launch::async, [where, work] { reduce(where, work); });
  }

  template <class Method, class T>
  static auto scan_async(const on_cpu& where, const job<Method, T>& work) {
    if (work.running != nullptr) check_room(*work.running, work.n);
    return std::async(std::launch::async, [where, work] { scan(where, work); });
  }
};

}  // namespace reprosum::detail
