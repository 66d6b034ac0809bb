// The operations on pointers, as requests.
#pragma once

#include "session.hpp"

namespace reprosum::detail {
namespace opencl {

[[noreturn]] inline void refuse_layout() {
  refuse_argument(
      "OpenCL takes whole, contiguous arrays; these axes or strides need another executor");
}

inline location element_at(const void* data, number_type type, i64 at) {
  return location_of(data == nullptr
                         ? data
                         : static_cast<const char*>(data) + at * static_cast<i64>(size_of(type)));
}

// A problem may have one row, or two for the parts of complex numbers.
inline int parts_in(const row_layout& layout, i64 input_step) {
  if (layout.rows.size == 0)
    refuse_argument("the output has no elements, and OpenCL takes only whole arrays");
  const bool are_parts =
      layout.rows.size == 2 && layout.across().x == input_step && layout.across().out == 1;
  if (layout.terms.rank != 1 || (layout.rows.size != 1 && !are_parts)) refuse_layout();
  return are_parts ? 2 : 1;
}

inline request with_results(request it, const reduce_problem& problem) {
  it.out = element_at(problem.out.data, problem.out.type, problem.layout.origin.out);
  it.out_type = problem.out.data != nullptr ? problem.out.type : problem.x.type;
  it.running = location_of(problem.finish);
  return it;
}

template <class Method>
request request_for(const reduce_problem& problem, plain_terms /*terms*/) {
  const row_layout& layout = problem.layout;
  const int parts = parts_in(layout, 1);
  const i64 step = layout.terms.size > 1 ? layout.along().x : parts;
  if (step < parts || step > 2) refuse_layout();
  const input_array& x = problem.x;
  return with_results(
      elements_request(method_facts::of<Method>(), element_at(x.data, x.type, layout.origin.x),
                       x.type, layout.terms.size, static_cast<u64>(step), parts),
      problem);
}

template <class Method, bool is_complex, bool is_split, bool in_floats>
request request_for(const reduce_problem& problem,
                    dot_terms<is_complex, is_split, in_floats> terms) {
  const row_layout& layout = problem.layout;
  const int parts = parts_in(layout, 0);
  if ((parts == 2 && !is_complex) ||
      (layout.terms.size > 1 && (layout.along().x != 1 || layout.along().y != 1)))
    refuse_layout();
  const auto& [x, y, conjugate] = terms;
  request it =
      products_request(method_facts::of<Method>(), element_at(x.data, x.type, layout.origin.x),
                       element_at(y.data, y.type, layout.origin.y), x.type, layout.terms.size,
                       is_complex, conjugate, static_cast<int>(layout.origin.out & 1));
  it.parts = parts;
  return with_results(it, problem);
}

template <class Method>
request request_for(const scan_problem& problem, plain_terms /*terms*/) {
  const row_layout& layout = problem.layout;
  const int parts = parts_in(layout, 1);
  const u64 n = layout.terms.size;
  const offsets step = n > 1 ? layout.along() : offsets{parts, 0, parts};
  if (step.x != step.out || magnitude_of(step.x) != static_cast<u64>(parts)) refuse_layout();
  const bool reversed = step.x < 0;
  const offsets lowest = layout.origin.plus(step, reversed ? static_cast<i64>(n) - 1 : 0);
  request it = elements_request(method_facts::of<Method>(),
                                element_at(problem.x.data, problem.x.type, lowest.x),
                                problem.x.type, n, static_cast<u64>(parts), parts);
  it.scans = true;
  it.kind = reversed ? (problem.exclusive ? prefix::reversed_exclusive : prefix::reversed)
                     : (problem.exclusive ? prefix::exclusive : prefix::inclusive);
  it.out = element_at(problem.out.data, problem.out.type, lowest.out);
  it.out_type = problem.out.type;
  it.running = location_of(problem.finish);
  return it;
}

template <class Method, class Problem, class Iterator>
request request_for(const Problem& /*problem*/, const Iterator& /*terms*/) {
  static_assert(sizeof(Problem) == 0,
                "reprosum: OpenCL has sum, cumsum, dot, dotc and accumulate; write other terms as "
                "an opencl::expression");
  return {};
}

}  // namespace opencl

template <>
inline constexpr bool is_executor<on_opencl> = true;

template <>
struct engine<on_opencl> {
  template <class Call, class Problem, class Method, class Iterator>
  static auto submit(Call call, const on_opencl& where,
                     const typed<Problem, Method, Iterator>& problem) {
    if (std::is_same_v<Call, blocking_call>) check_room_in_turn(where, problem);
    return opencl::perform(
        call, where,
        opencl::request_for<Method>(static_cast<const Problem&>(problem), problem.iterator()));
  }

 private:
  template <class Problem>
  static void check_room_in_turn(const on_opencl& where, const Problem& problem) {
    if constexpr (std::is_base_of_v<row_problem, Problem>) {
      if (problem.finish == nullptr) return;
      opencl::session(where).wait();
      check_room(problem);
    }
  }
};

}  // namespace reprosum::detail
