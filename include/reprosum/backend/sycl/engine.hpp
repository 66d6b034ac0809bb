// Runs the public operations on a SYCL queue: by the kernels, or on a CPU device by the CPU engine.
#pragma once

#include "../../cpu/engine.hpp"
#include "../../device/dispatch/engine.hpp"
#include "queue.hpp"

namespace reprosum::detail {

namespace sycl_backend {

template <class Problem>
bool suits_cpu_engine(const on_sycl& where, const device_facts& facts, const Problem& problem) {
  if (!facts.is_cpu || where.options().force_kernels) return false;
  // SYCL does not promise it, but Intel's CPU runtime takes all USM from the process's heap.
  if (facts.is_intel_cpu_runtime) return true;
  bool host_reaches = true;
  for_each_region(problem, [&](const void* pointer, const region& /*it*/) {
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

template <class Problem>
void submit_to_cpu(blocking_call how, const on_sycl& where, const on_cpu& cpu,
                   const Problem& problem) {
  wait_for_turn(where.queue(), where.after());
  engine<on_cpu>::submit(how, cpu, problem);
}

template <class Problem>
sycl::event submit_to_cpu(async_call /*how*/, const on_sycl& where, const on_cpu& cpu,
                          const Problem& problem) {
  return sycl::queue(where.queue()).submit([&](sycl::handler& commands) {
    commands.depends_on(where.after());
    commands.host_task([cpu, problem] { engine<on_cpu>::solve(cpu, problem); });
  });
}

}  // namespace sycl_backend

template <>
struct real_of<sycl::half> : stands_for<float16> {};

template <>
inline constexpr bool is_executor<on_sycl> = true;

template <>
struct engine<on_sycl> {
  template <class Call, class Problem>
  static auto submit(Call call, const on_sycl& where, const Problem& problem) {
    using namespace sycl_backend;
    return naming_errors([&] {
      const device_facts facts = sycl_backend::facts_of(where.queue().get_device());
      if (suits_cpu_engine(where, facts, problem)) {
        return submit_to_cpu(call, where, on_cpu(facts.limits.compute_units), problem);
      }
      return with_kernels(facts,
                          [&](auto kernels) { return kernels.submit(call, where, problem); });
    });
  }
};

}  // namespace reprosum::detail
