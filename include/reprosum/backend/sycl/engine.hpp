// Runs the public operations on a SYCL queue: by the kernels, or on a CPU device by the CPU engine.
#pragma once

#include "../../cpu/engine.hpp"
#include "../../device/dispatch/engine.hpp"
#include "queue.hpp"

namespace reprosum::detail {

namespace sycl_backend {

template <class Method, class T, class Visit>
void for_each_pointer(const job<Method, T>& work, Visit visit) {
  for (const void* pointer :
       std::initializer_list<const void*>{work.in, work.out, work.result.data, work.running}) {
    visit(pointer);
  }
}

template <class Problem, class Visit>
void for_each_pointer(Problem problem, Visit visit) {
  for_each_region(problem, [&](const void* pointer, const region&) { visit(pointer); });
}

template <class Work>
bool suits_cpu_engine(const on_sycl& where, const device_facts& facts, const Work& work) {
  if (!facts.is_cpu || where.options().force_kernels) return false;
  // SYCL does not promise it, but Intel's CPU runtime takes all USM from the process's heap.
  if (facts.is_intel_cpu_runtime) return true;
  bool host_reaches = true;
  for_each_pointer(work, [&](const void* pointer) {
    host_reaches = host_reaches && (pointer == nullptr ||
                                    sycl::get_pointer_type(pointer, where.queue().get_context()) !=
                                        sycl::usm::alloc::device);
  });
  return host_reaches;
}

// Runs `work`, and turns the runtime's exceptions into the library's.
template <class Work>
auto naming_errors(Work work) {
  try {
    return work();
  } catch (const sycl::exception& error) {
    throw device_error(std::string("reprosum: SYCL reported: ") + error.what(),
                       error.code().value());
  }
}

// Calls use(engine) with the device engine that suits the device.
template <class Use>
auto with_kernels(const device_facts& facts, Use use) {
  if (facts.forward_progress) return use(dispatch::device_engine<queue<true>>{});
  return use(dispatch::device_engine<queue<false>>{});
}

// Calls by_kernels(engine), or by_cpu(executor).
template <class Work, class ByKernels, class ByCpu>
auto route(const on_sycl& where, const Work& work, ByKernels by_kernels, ByCpu by_cpu) {
  return naming_errors([&] {
    const device_facts facts = facts_of(where.queue().get_device());
    if (suits_cpu_engine(where, facts, work)) return by_cpu(on_cpu(facts.limits.compute_units));
    return with_kernels(facts, by_kernels);
  });
}

template <class Problem>
sycl::event as_host_task(const on_sycl& where, Problem problem) {
  return sycl::queue(where.queue()).submit([&](sycl::handler& commands) {
    commands.depends_on(where.after());
    commands.host_task(problem);
  });
}

}  // namespace sycl_backend

template <>
struct real_of<sycl::half> : stands_for<float16> {};

template <>
inline constexpr bool is_executor<on_sycl> = true;

template <>
struct engine<on_sycl> {
  static void wait_for_turn(const on_sycl& where) {
    sycl_backend::naming_errors([&] { sycl_backend::wait_for_turn(where.queue(), where.after()); });
  }

  template <class Method, class T>
  static void reduce(const on_sycl& where, const job<Method, T>& work) {
    sycl_backend::route(
        where, work, [&](auto kernels) { kernels.reduce(where, work); },
        [&](const on_cpu& cpu) {
          wait_for_turn(where);
          engine<on_cpu>::reduce(cpu, work);
        });
  }

  template <class Method, class T>
  static void scan(const on_sycl& where, const job<Method, T>& work) {
    sycl_backend::route(
        where, work, [&](auto kernels) { kernels.scan(where, work); },
        [&](const on_cpu& cpu) {
          wait_for_turn(where);
          engine<on_cpu>::scan(cpu, work);
        });
  }

  template <class Method, class T>
  static sycl::event reduce_async(const on_sycl& where, const job<Method, T>& work) {
    return sycl_backend::route(
        where, work, [&](auto kernels) { return kernels.reduce_async(where, work); },
        [&](const on_cpu& cpu) {
          return sycl_backend::as_host_task(where,
                                            [cpu, work] { engine<on_cpu>::reduce(cpu, work); });
        });
  }

  template <class Method, class T>
  static sycl::event scan_async(const on_sycl& where, const job<Method, T>& work) {
    return sycl_backend::route(
        where, work, [&](auto kernels) { return kernels.scan_async(where, work); },
        [&](const on_cpu& cpu) {
          return sycl_backend::as_host_task(where,
                                            [cpu, work] { engine<on_cpu>::scan(cpu, work); });
        });
  }

  template <class Problem>
  static void perform(const on_sycl& where, const Problem& problem) {
    sycl_backend::route(
        where, problem, [&](auto kernels) { kernels.perform(where, problem); },
        [&](const on_cpu& cpu) {
          wait_for_turn(where);
          engine<on_cpu>::perform(cpu, problem);
        });
  }

  template <class Problem>
  static sycl::event perform_async(const on_sycl& where, const Problem& problem) {
    return sycl_backend::route(
        where, problem, [&](auto kernels) { return kernels.perform_async(where, problem); },
        [&](const on_cpu& cpu) {
          return sycl_backend::as_host_task(
              where, [cpu, problem] { engine<on_cpu>::perform(cpu, problem); });
        });
  }
};

}  // namespace reprosum::detail
