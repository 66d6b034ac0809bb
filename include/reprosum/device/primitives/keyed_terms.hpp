// What the kernels of sums by key read: terms, each with its bucket in a scatter_table.
#pragma once

#include "../../core/scatter_table.hpp"
#include "../../problem/problems.hpp"
#include "fault_word.hpp"
#include "term_span.hpp"
#include "work_group.hpp"

namespace reprosum::detail::kernels {

template <class Method>
struct keyed_terms {
  static constexpr int resident_items = sizeof(state<Method>) <= 56   ? 1280
                                        : sizeof(state<Method>) <= 72 ? 1024
                                                                      : 256;

  indexed_problem problem;
  scatter_table<Method> table;  // with a bucket for each part of each result
  fault_word fault;
  const term_span* span;  // null unless the method has fixed bins

  template <int batch>
  struct elements {
    u64 terms[batch];
    u64 buckets[batch];  // 0 beyond the count, where the term is 0 too
  };

  [[nodiscard]] REPROSUM_FUNCTION u64 terms() const { return problem.n << (problem.parts - 1); }
  [[nodiscard]] REPROSUM_FUNCTION u64 key_at(u64 place) const {
    return problem.indices[place >> (problem.parts - 1)];
  }

  [[nodiscard]] REPROSUM_FUNCTION common_top common() const {
    if constexpr (!has_fixed_bins<Method>) {
      return {};
    } else {
      return span->top<Method>();
    }
  }

  // The table has only what reaches above the common top.
  [[nodiscard]] REPROSUM_FUNCTION top_bin top_bin_of(u64 bucket, common_top common) const {
    const top_bin held = common.is_final ? top_bin{} : table.tops()[bucket];
    return {max(held.top, common.level), held.special};
  }

  // Loads those of the i-th, the (i + size)-th and so on that are under `end`. place_of(i) says
  // where the i-th is. Bad keys are reported.
  template <int batch, class PlaceOf>
  [[nodiscard]] REPROSUM_FUNCTION elements<batch> load(int i, int size, int end,
                                                       PlaceOf place_of) const {
    const int part_bits = problem.parts - 1;
    u64 places[batch];
    int count = 0;
    elements<batch> own;
    REPROSUM_UNROLL
    for (int k = 0; k < batch; ++k, i += size) {
      places[k] = i < end ? place_of(i) : 0;
      own.buckets[k] = i < end ? key_at(places[k]) : 0;
      count += i < end ? 1 : 0;
    }
    i64 offsets[batch];
    REPROSUM_UNROLL
    for (int k = 0; k < batch; ++k) {
      offsets[k] = static_cast<i64>(places[k] >> part_bits) * problem.step +
                   static_cast<i64>(places[k] & static_cast<u64>(part_bits));
    }
    problem.x.gather(offsets, count, own.terms);
    REPROSUM_UNROLL
    for (int k = 0; k < batch; ++k) {
      if (k < count && own.buckets[k] >= problem.results) {
        fault.report(places[k] >> part_bits);
        own.buckets[k] = own.terms[k] = 0;
      }
      own.buckets[k] = own.buckets[k] << part_bits | (places[k] & static_cast<u64>(part_bits));
    }
    return own;
  }

  // Calls visit(first, count) for the group's tiles of the terms.
  template <class Group, class Visit>
  REPROSUM_FUNCTION void for_each_tile(const Group& group, int item_terms, Visit visit) const {
    const auto tile = static_cast<u64>(i64{group.size()} * item_terms);
    REPROSUM_NO_UNROLL
    for (u64 first = tile * static_cast<u64>(group.index()); first < terms();
         first += tile * static_cast<u64>(group.count())) {
      visit(first, static_cast<int>(min(tile, terms() - first)));
    }
  }
};

}  // namespace reprosum::detail::kernels
