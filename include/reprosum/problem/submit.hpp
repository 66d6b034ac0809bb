// Checks a problem's memory, and hands the problem to an engine.
#pragma once

#include <numeric>

#include "checks.hpp"
#include "engine.hpp"
#include "regions.hpp"

namespace reprosum::detail {

class region_checker {
 public:
  // With `in_place`, the output has the input's layout, and so may be the input.
  explicit region_checker(bool in_place) : in_place_(in_place) {}

  // Inputs come first.
  REPROSUM_OUT_OF_LINE void check(const void* pointer, const region& it) {
    if (it.bytes == 0) return;
    check_not_null(pointer, it.name);
    const extent own(static_cast<const char*>(pointer) + it.first, it);
    if (it.what >= role::out) {
      it.check_one_to_one();
      for (int i = 0; i < count_; ++i) {
        const extent& other = seen_[i];
        if (in_place_ && own.begin == other.begin && own.bytes == other.bytes) continue;
        if (!overlap(own.begin, own.bytes, other.begin, other.bytes) || own.interleaves(other))
          continue;
        refuse_argument(
            std::string("the ") + it.name + " overlaps the " + other.name +
            (own.period + other.period != 0 ? ", or lies irregularly in its gaps" : "") +
            (in_place_ ? "; it must be the input or apart from it" : ""));
      }
    }
    seen_[count_++] = own;
  }

 private:
  // All elements lie in runs that start a multiple of `period` bytes after `begin`.
  struct extent {
    const char* begin = nullptr;
    u64 bytes = 0;
    const char* name = nullptr;
    u64 run = 0;
    u64 period = 0;  // 0 if there is one run

    extent() = default;

    extent(const char* lowest, const region& it)
        : begin(lowest), bytes(it.bytes), name(it.name), run(it.element_bytes) {
      for (int i = 0; i < it.rank; ++i) {
        const auto step = static_cast<u64>(it.axes[i].step);
        if (period == 0 && step <= run) {
          run += step * (it.axes[i].extent - 1);
        } else {
          period = std::gcd(period, step);
        }
      }
    }

    // Whether each lies in the other's gaps, as two rows of a column-major matrix do.
    [[nodiscard]] bool interleaves(const extent& other) const {
      if (other.begin < begin) return other.interleaves(*this);
      const u64 common = std::gcd(period, other.period);
      if (common == 0) return false;
      const u64 distance = static_cast<u64>(other.begin - begin) % common;
      return distance >= run && distance + other.run <= common;
    }
  };

  bool in_place_;
  extent seen_[4] = {};
  int count_ = 0;
};

template <class Problem>
void check_regions(Problem problem, bool in_place = false) {
  region_checker checker(in_place);
  for_each_region(problem,
                  [&](const void* pointer, const region& it) { checker.check(pointer, it); });
}

template <class Method>
void check_capacity(u64 terms) {
  if (terms > Method::capacity) refuse_count(0, terms, Method::capacity);
}

struct blocking_call {};
struct async_call {};

template <class Executor, class Problem>
void submit(blocking_call /*how*/, const Executor& where, const Problem& problem) {
  engine<Executor>::perform(where, problem);
}

template <class Executor, class Problem>
auto submit(async_call /*how*/, const Executor& where, const Problem& problem) {
  return engine<Executor>::perform_async(where, problem);
}

// A running state takes the place of the output, for one row.
template <class Method, class Call, class Executor, class Iterator>
REPROSUM_OUT_OF_LINE auto submit_reduction(Call call, const Executor& where,
                                           const Iterator& iterator, const row_layout& layout,
                                           epilogue what, output_array out,
                                           counted_state<Method>* running = nullptr) {
  check_capacity<Method>(layout.terms.size);
  const reduce_problem<Method, Iterator> problem{{layout, what, out, {running, running}}, iterator};
  check_regions(problem);
  return submit(call, where, problem);
}

}  // namespace reprosum::detail
