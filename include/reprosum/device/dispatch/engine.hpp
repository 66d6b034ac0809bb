// Turns an operation into copies and launches. Every device back end shares this, and supplies a
// Queue: an in-order queue that lives for one call, is made from the executor, and has
//
//   static constexpr bool forward_progress  see device/primitives/work_group.hpp
//   device_limits limits(), device_tuning tuning()
//   void* view(const void*, size_t bytes)   the address for kernels; null if they cannot reach it
//   void copy(void* to, const void* from, size_t bytes), void zero(void*, size_t bytes)
//   void approve(const Kernel&)             throws if the kernel's arithmetic is wrong there
//   void launch(const Kernel&, launch_shape)
//   u64 resident_groups(const Kernel&, launch_shape)   with forward progress: how many run at
//                                           once, or 0 if that is unknown
//   workspace& scratch(), void* staging(), size_t staging_bytes(), pinned result* mail()
//                                           the call's own memory, taken on first use; the pinned
//                                           result is null if the device cannot write to the host
//   void* temporary(temporary, size_t bytes)    likewise, but of any size
//   void will_block()                       throws if this call may not wait for the device
//   void wait()                             for the call's work, and all that it is ordered after
//   detach()                                ends an async call, and returns its event, if any
#pragma once

#include <cstring>
#include <new>

#include "../../problem/engine.hpp"
#include "../../problem/gemm/checks.hpp"
#include "gemm.hpp"
#include "staging.hpp"

namespace reprosum::detail::dispatch {

template <class Target, class Queue>
Target* view_as(Queue& queue, const void* pointer, u64 count) {
  const std::size_t bytes = static_cast<std::size_t>(count) * sizeof(Target);
  return static_cast<Target*>(view_of(queue, pointer, bytes, alignof(Target)));
}

// Where a call's last launch leaves what it found, in memory that kernels can reach.
template <class Method>
struct destinations {
  counted_state<Method>* running;
  output_array result;
};

template <class Queue>
class device_engine {
 public:
  template <class Executor>
  static void wait_for_turn(const Executor& where) {
    Queue queue(where);
    queue.will_block();
    queue.wait();
  }

  // Throws unless the device's arithmetic is right in all kernels for these terms.
  template <class Method, class T, class Executor>
  static void self_test(const Executor& where) {
    Queue queue(where);
    reduction::template self_test<Method, T>(queue);
    prefixes::template self_test<Method, T>(queue);
  }

  template <class Executor, class Method, class T>
  static void reduce(const Executor& where, const job<Method, T>& work) {
    run<reduction>(where, work);
  }

  template <class Executor, class Method, class T>
  static void scan(const Executor& where, const job<Method, T>& work) {
    run<prefixes_for<Method, T>>(where, work);
  }

  template <class Executor, class Method, class T>
  static auto reduce_async(const Executor& where, const job<Method, T>& work) {
    return start<reduction>(where, work);
  }

  template <class Executor, class Method, class T>
  static auto scan_async(const Executor& where, const job<Method, T>& work) {
    return start<prefixes_for<Method, T>>(where, work);
  }

  template <class Executor, class Problem>
  static void perform(const Executor& where, const Problem& problem) {
    Queue queue(where);
    queue.will_block();
    enqueue_task(queue, problem);
    queue.wait();
  }

  template <class Executor, class Problem>
  static auto perform_async(const Executor& where, const Problem& problem) {
    Queue queue(where);
    enqueue_task(queue, problem);
    return queue.detach();
  }

 private:
  template <class Problem>
  static void enqueue_task(Queue& queue, Problem problem) {
    if (!has_results(problem)) return;
    staging<Queue> arrays(queue, problem);
    launch_problem(queue, problem);
    arrays.copy_results_back();
  }

  // The part of a job that one launch does.
  template <class Method, class T>
  struct part {
    const bits_t<T>* in;
    bits_t<T>* out;
    const counted_state<Method>* start;
    destinations<Method> to;
  };

  struct reduction {
    template <class Method, class T>
    static void self_test(Queue& queue) {
      queue.self_test(kernels::sum_kernel<Method, T>{});
    }

    template <class Method, class T>
    static launch_plan plan(Queue& queue, u64 n) {
      return plan_sum<Method, T>(n, queue.limits(), queue.tuning());
    }

    template <class Method, class T>
    static void launch(Queue& queue, const launch_plan& plan, const part<Method, T>& work) {
      kernels::sum_kernel<Method, T> kernel{
          work.in, plan.terms, {work.start, work.to.running}, work.to.result, nullptr, nullptr};
      if (plan.shape.groups > 1) {
        if constexpr (is_exact<Method>) {
          kernel.shared_total = queue.scratch().exact_total();
        } else {
          kernel.shares = queue.scratch().template shares<Method>();
        }
        kernel.finished_groups = queue.scratch().counter(queue);
      }
      queue.launch(kernel, plan.shape);
    }
  };

  struct prefixes {
    // tile_states_scan_kernel has no floating-point arithmetic.
    template <class Method, class T>
    static void self_test(Queue& queue) {
      using kernels::scan_pass;
      if constexpr (Queue::forward_progress) {
        queue.self_test(kernels::scan_kernel<Method, T, scan_pass::look_back>{});
      } else {
        queue.self_test(kernels::scan_kernel<Method, T, scan_pass::publish_totals>{});
        queue.self_test(kernels::scan_kernel<Method, T, scan_pass::read_tile_states>{});
      }
    }

    template <class Method, class T>
    static launch_plan plan(Queue& queue, u64 n) {
      return plan_scan<Method, T>(n, queue.limits(), queue.tuning());
    }

    template <class Method, class T>
    static void launch(Queue& queue, const launch_plan& plan, const part<Method, T>& work) {
      kernels::scan_arguments<Method, T> arguments{
          work.in, work.out, plan.terms, {work.start, work.to.running}, plan.items_shift, {}, 0};
      if (plan.shape.groups > 1) {
        arguments.tiles = queue.scratch().template tiles<Method>(queue, plan.shape.groups);
      }
      if constexpr (Queue::forward_progress) {
        launch_one_pass(queue, plan.shape, arguments);
      } else {
        launch_three_passes(queue, plan.shape, arguments);
      }
    }
  };

  // For the methods and types that scan_kernel does not take.
  struct prefixes_by_task {
    template <class Method, class T>
    static void self_test(Queue& /*queue*/) {}

    template <class Method, class T>
    static launch_plan plan(Queue& /*queue*/, u64 n) {
      return {{}, n, 0};
    }

    template <class Method, class T>
    static void launch(Queue& queue, const launch_plan& plan, const part<Method, T>& work) {
      auto problem = as_scan(job<Method, T>{reinterpret_cast<const T*>(work.in),
                                            plan.terms,
                                            reinterpret_cast<T*>(work.out),
                                            {},
                                            nullptr});
      problem.running = {work.start, work.to.running};
      launch_problem(queue, problem);
    }
  };

  template <class Method, class T>
  using prefixes_for = std::conditional_t<has_own_loops<Method, T>, prefixes, prefixes_by_task>;

  template <class Method, class T>
  static void launch_one_pass(Queue& queue, const launch_shape& shape,
                              const kernels::scan_arguments<Method, T>& arguments) {
    kernels::scan_kernel<Method, T, kernels::scan_pass::look_back> kernel{arguments};
    if (shape.groups > queue.limits().compute_units) {
      const u64 tile_terms = u64{vector_load<T>::size} * static_cast<u64>(shape.group_size)
                             << arguments.items_shift;
      kernel.work.prefetch_distance = tile_terms * queue.resident_groups(kernel, shape);
    }
    queue.launch(kernel, shape);
  }

  template <class Method, class T>
  static void launch_three_passes(Queue& queue, const launch_shape& shape,
                                  const kernels::scan_arguments<Method, T>& arguments) {
    using kernels::scan_pass;
    if (shape.groups > 1) {
      queue.launch(kernels::scan_kernel<Method, T, scan_pass::publish_totals>{arguments}, shape);
      queue.launch(kernels::tile_states_scan_kernel<Method, T>{arguments, shape.groups},
                   plan_tile_states_scan<Method, T>(shape.groups, queue.limits()));
    }
    queue.launch(kernels::scan_kernel<Method, T, scan_pass::read_tile_states>{arguments}, shape);
  }

  template <class Operation, class Method, class T>
  static void enqueue(Queue& queue, const job<Method, T>& work, destinations<Method> to) {
    using bits = bits_t<T>;
    const auto* in = view_as<const bits>(queue, work.in, work.n);
    auto* out =
        work.out == work.in ? const_cast<bits*>(in) : view_as<bits>(queue, work.out, work.n);
    const bool copy_in = in == nullptr && work.n != 0;
    const bool copy_out = out == nullptr && work.out != nullptr;
    const u64 chunk = copy_in || copy_out ? queue.staging_bytes() / sizeof(T) : work.n;

    const counted_state<Method>* start = to.running;
    u64 done = 0;
    do {
      const launch_plan plan =
          Operation::template plan<Method, T>(queue, min(work.n - done, chunk));
      check_fits(plan.shape, queue.limits());
      const auto bytes = static_cast<std::size_t>(plan.terms) * sizeof(T);
      auto* staged = copy_in || copy_out ? static_cast<bits*>(queue.staging()) : nullptr;
      part<Method, T> next{copy_in ? staged : in + done, out != nullptr ? out + done : staged,
                           start, to};
      if (done + plan.terms < work.n) {
        next.to = {queue.scratch().template running<Method>(), {}};
      }

      if (copy_in) queue.copy(staged, work.in + done, bytes);
      Operation::launch(queue, plan, next);
      if (copy_out) queue.copy(work.out + done, staged, bytes);
      start = next.to.running;
      done += plan.terms;
    } while (done < work.n);
  }

  template <class Operation, class Executor, class Method, class T>
  static void run(const Executor& where, const job<Method, T>& work) {
    Queue queue(where);
    queue.will_block();
    Operation::template self_test<Method, T>(queue);
    pinned_result* pinned = queue.pinned();
    if (pinned == nullptr) {
      enqueue_with_any_destinations<Operation>(queue, work);
      return queue.wait();
    }
    destinations<Method> to{};
    if (work.result.data != nullptr) to.result = {pinned->result, work.result.type};
    if (work.running != nullptr) {
      to.running = new (pinned->running) counted_state<Method>(*work.running);
    }
    enqueue<Operation>(queue, work, to);
    queue.wait();
    if (work.result.data != nullptr)
      std::memcpy(work.result.data, pinned->result, size_of(work.result.type));
    if (work.running != nullptr) *work.running = *to.running;
  }

  template <class Operation, class Executor, class Method, class T>
  static auto start(const Executor& where, const job<Method, T>& work) {
    Queue queue(where);
    if (work.n != 0 || work.result.data != nullptr) {
      Operation::template self_test<Method, T>(queue);
      enqueue_with_any_destinations<Operation>(queue, work);
    }
    return queue.detach();
  }

  template <class Operation, class Method, class T>
  static void enqueue_with_any_destinations(Queue& queue, const job<Method, T>& work) {
    using running_type = counted_state<Method>;
    destinations<Method> to{view_as<running_type>(queue, work.running, 1), work.result};
    to.result.data =
        view_of(queue, work.result.data, size_of(to.result.type), size_of(to.result.type));
    const bool copy_running = work.running != nullptr && to.running == nullptr;
    const bool copy_result = work.result.data != nullptr && to.result.data == nullptr;
    if (copy_result) to.result.data = queue.scratch().result();
    if (copy_running) {
      to.running = queue.scratch().template running<Method>();
      queue.copy(to.running, work.running, sizeof(running_type));
    }
    enqueue<Operation>(queue, work, to);
    if (copy_running) queue.copy(work.running, to.running, sizeof(running_type));
    if (copy_result) queue.copy(work.result.data, to.result.data, size_of(to.result.type));
  }
};

}  // namespace reprosum::detail::dispatch
