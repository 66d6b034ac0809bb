// The memory that a problem uses.
#pragma once

#include <initializer_list>

#include "checks.hpp"

namespace reprosum::detail {

enum class role { x, y, out, running, bad_position };

struct region {
  role what;
  const char* name;
  bool is_read;
  std::size_t alignment;
  std::size_t element_bytes;
  // From the pointer to the lowest byte, and from there past the highest.
  i64 first = 0;
  std::size_t bytes = 0;

  struct axis {
    u64 extent;
    i64 step;  // in bytes, and not negative
  };
  int rank = 0;
  axis axes[2 * index_space::max_rank] = {};  // the shortest step first

  REPROSUM_OUT_OF_LINE static region of_array(role what, bool is_read, std::size_t element_bytes,
                                              u64 count, i64 step = 1) {
    constexpr const char* names[] = {"input", "second input", "output", "accumulator",
                                     "bad_position"};
    region it{what, names[static_cast<int>(what)], is_read, min<std::size_t>(element_bytes, 8),
              element_bytes};
    it.bytes = element_bytes;
    it.add_axis(count, step);
    return it;
  }

  REPROSUM_OUT_OF_LINE static region of_layout(role what, std::size_t element_bytes,
                                               const row_layout& layout, bool with_terms) {
    const auto pick = [&](const offsets& it) {
      return what == role::x ? it.x : what == role::y ? it.y : it.out;
    };
    region it = of_array(what, what != role::out, element_bytes, 1);
    it.first = pick(layout.origin) * static_cast<i64>(element_bytes);
    for (const index_space* space : {&layout.rows, &layout.terms}) {
      for (int i = 0; i < space->rank && (with_terms || space == &layout.rows); ++i) {
        it.add_axis(space->dimensions[i].extent, pick(space->dimensions[i].step));
      }
    }
    return it;
  }

  // Whether no two elements can share a byte.
  [[nodiscard]] bool is_one_to_one() const {
    auto reached = static_cast<i64>(element_bytes);
    for (int i = 0; i < rank && bytes != 0; ++i) {
      if (axes[i].step < reached) return false;
      reached += axes[i].step * static_cast<i64>(axes[i].extent - 1);
    }
    return true;
  }

  void check_one_to_one() const {
    if (!is_one_to_one())
      refuse_argument("the output's strides make its elements overlap or interleave");
  }

  // Calls visit(offset, bytes) for each stretch with no gap.
  template <class Visit>
  void for_each_run(Visit visit) const {
    std::size_t run = element_bytes;
    int dense = 0;
    for (; dense < rank && axes[dense].step == static_cast<i64>(run); ++dense) {
      run *= static_cast<std::size_t>(axes[dense].extent);
    }
    for (u64 index = 0;; ++index) {
      i64 offset = first;
      u64 rest = index;
      for (int i = dense; i < rank; rest /= axes[i++].extent) {
        offset += axes[i].step * static_cast<i64>(rest % axes[i].extent);
      }
      if (rest != 0) return;
      visit(offset, run);
    }
  }

  void add_axis(u64 extent, i64 elements) {
    if (extent == 0) bytes = 0;
    if (extent <= 1 || bytes == 0) return;
    const i64 step = static_cast<i64>(magnitude_of(elements) * element_bytes);
    const i64 span = step * static_cast<i64>(extent - 1);
    if (elements < 0) first -= span;
    bytes += static_cast<std::size_t>(span);
    int at = rank++;
    for (; at > 0 && axes[at - 1].step > step; --at) axes[at] = axes[at - 1];
    axes[at] = {extent, step};
  }
};

// for_each_region(problem, visit) calls visit(pointer, region) for each of the problem's pointers,
// which it may change. A reduction has an output, or else one running state.

template <class Method, class Visit>
void visit_running(running_states<Method>& running, Visit visit) {
  visit(running.finish, region::of_array(role::running, true, sizeof *running.finish, 1));
  running.start = running.finish;
}

template <class Method, class Iterator, class Visit>
void for_each_region(reduce_problem<Method, Iterator>& problem, Visit visit) {
  const auto visit_input = [&](role what, auto& array) {
    region it = region::of_layout(what, array.element_bytes(), problem.layout, true);
    it.alignment = array.alignment();
    visit(array.data, it);
  };
  visit_input(role::x, problem.iterator.x);
  if constexpr (Iterator::inputs == 2) visit_input(role::y, problem.iterator.y);
  if (problem.running.finish == nullptr) {
    visit(problem.out.data,
          region::of_layout(role::out, size_of(problem.out.type), problem.layout, false));
  } else {
    visit_running(problem.running, visit);
  }
}

template <class Method, class Visit>
void for_each_region(scan_problem<Method>& problem, Visit visit) {
  visit(problem.x.data, region::of_layout(role::x, size_of(problem.x.type), problem.layout, true));
  visit(problem.out.data,
        region::of_layout(role::out, size_of(problem.out.type), problem.layout, true));
  if (problem.running.finish != nullptr) visit_running(problem.running, visit);
}

template <class Visit>
void visit_indexed(indexed_sums& problem, u64 count, const char* name, Visit visit) {
  const auto parts = static_cast<u64>(problem.parts);
  region terms = region::of_array(role::x, true, size_of(problem.x.type) * parts, problem.n,
                                  problem.step / problem.parts);
  terms.alignment = size_of(problem.x.type);
  visit(problem.x.data, terms);
  region indices =
      region::of_array(role::y, true, problem.indices.is_wide ? 8 : 4, count, problem.indices.step);
  indices.name = name;
  visit(problem.indices.data, indices);
  // The output counts as read, because a bad index must leave it as it was.
  region sums = region::of_array(role::out, true, size_of(problem.out.type) * parts,
                                 problem.results, problem.out_step);
  sums.alignment = size_of(problem.out.type);
  visit(problem.out.data, sums);
  visit(problem.bad_position, region::of_array(role::bad_position, false, sizeof(u64), 1));
}

template <class Method, class Visit>
void for_each_region(segmented_problem<Method>& problem, Visit visit) {
  visit_indexed(problem, problem.results + 1, "offsets", visit);
}

template <class Method, class Visit>
void for_each_region(by_key_problem<Method>& problem, Visit visit) {
  visit_indexed(problem, problem.n, "keys", visit);
}

}  // namespace reprosum::detail
