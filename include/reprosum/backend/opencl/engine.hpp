// The engine of the executors that compile OpenCL C at run time.
#pragma once

#include "../../problem/problem_checks.hpp"
#include "buffer_table.hpp"
#include "driver.hpp"

namespace reprosum::detail {
namespace opencl {

// An executor, and the buffers whose addresses a problem may hold.
template <class Executor>
struct with_buffers {
  const Executor& where;
  buffer_table buffers;
};

// Specialised for each such executor. with_session(with_buffers, use) calls use(session).
template <class Executor>
struct runtime {
  static_assert(
      sizeof(Executor) == 0,
      "reprosum: OpenCL buffers and expressions need on_opencl, or on_sycl with sycl_opencl.hpp");
};

// What the problem's own check cannot know: the buffers' limits, that a sub-buffer is a part of its
// parent, and an expression's arrays.
template <class Session, class Problem>
void check_arrays(const Session& session, buffer_table buffers, Problem problem,
                  const text_terms& terms) {
  bool has_sub_buffers = false;
  for_each_region(problem, [&](auto*& pointer, const region& it) {
    session.check_buffer(pointer, it);
    const void* given = std::exchange(pointer, buffers.in_parent(pointer));
    has_sub_buffers = has_sub_buffers || pointer != given;
  });
  if (has_sub_buffers) detail::check(problem);
  if (terms.inputs != 0) return;
  for (const text_terms::array& array : terms.arrays) {
    const std::string name = "array " + array.name;
    const region whole(role::x, name.c_str(), true, array.element_bytes, array.size);
    session.check_buffer(array.data, whole);
    region_checker checker(/*in_place=*/false);
    checker.check(buffers.in_parent(array.data), whole);
    for_each_region(problem,
                    [&](const void* pointer, const region& it) { checker.check(pointer, it); });
  }
}

template <class Call, class Executor, class Problem>
auto solve(Call /*how*/, const with_buffers<Executor>& on, const Problem& problem,
           const program_kind& kind, const text_terms& terms) {
  constexpr bool blocks = std::is_same_v<Call, blocking_call>;
  if (blocks && problem.has_host_result && problem.finish != nullptr) {
    // Earlier work of the executor may still be adding to the state.
    runtime<Executor>::with_session(on, [](auto& turn) { turn.wait(); });
    check_room(problem);
  }
  return runtime<Executor>::with_session(on, [&](auto& session) {
    check_arrays(session, on.buffers, problem, terms);
    if (blocks) session.will_block();
    driver<std::decay_t<decltype(session)>, Problem>(session, kind, terms).run(problem);
    if constexpr (blocks) {
      session.wait();
    } else {
      return session.detach();
    }
  });
}

}  // namespace opencl

template <class Executor>
inline constexpr bool is_executor<opencl::with_buffers<Executor>> = true;

template <class Executor>
struct engine<opencl::with_buffers<Executor>> {
  template <class Call, class Problem, class Method, class Iterator>
  static auto submit(Call call, const opencl::with_buffers<Executor>& on,
                     const typed<Problem, Method, Iterator>& whole) {
    const Problem& problem = whole;
    const opencl::text_terms& terms = opencl::as_text(problem, whole.unbound);
    return opencl::solve(call, on, problem, opencl::program_kind::of<Method>(problem, terms),
                         terms);
  }
};

}  // namespace reprosum::detail
