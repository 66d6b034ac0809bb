// The operations beyond a plain sum or scan, with checked arguments, as engines get them.
#pragma once

#include "term_iterators.hpp"

namespace reprosum::detail {

// For a problem of one row. Either may be null, and `finish` may be `start`.
template <class Method>
struct running_states {
  const counted_state<Method>* start;
  counted_state<Method>* finish;

  // The state before a row of n terms.
  [[nodiscard]] REPROSUM_FUNCTION state<Method> before(u64 n) const {
    if (start == nullptr) return {};
    state<Method> sum = start->bins;
    if (!start->has_room_for(n)) sum.special = not_a_number;
    return sum;
  }

  // `sum` includes the state before the row.
  REPROSUM_FUNCTION void leave(const state<Method>& sum, u64 n) const {
    if (finish == nullptr) return;
    finish->terms = start != nullptr ? start->terms : 0;
    finish->bins = sum;
    finish->count(n);
  }

  // For a row's own sum. The output may be null.
  REPROSUM_COLD_FUNCTION void add(const state<Method>& row, u64 n, output_array out) const {
    state<Method> sum = before(n);
    sum.merge(row);
    leave(sum, n);
    if (out.data != nullptr) out.store(0, value_in(out.type, sum));
  }
};

inline epilogue epilogue_for(statistic kind, bool is_complex, number_type type,
                             const row_layout& layout, u64 ddof) {
  const u64 elements = layout.terms.size / (is_complex && is_real_valued(kind) ? 2 : 1);
  return {kind, is_complex, type == number_type::f64, elements, ddof};
}

// What becomes of the sums of rows. The output may be null where there is a running state.
template <class Method>
struct row_results {
  row_layout layout;
  epilogue what;
  output_array out;
  running_states<Method> running;

  // Takes the sum of a row's pass.
  template <bool has_passes = true>
  REPROSUM_FUNCTION void advance(u64 row, pass& now, const state<Method>& sum) const {
    if (running.finish != nullptr) {
      now.rule = term_rule::none;
      // A copy goes to the call, so that the original can stay in registers.
      const std::conditional_t<is_exact<Method>, const state<Method>&, state<Method>> copy = sum;
      return running_states<Method>(running).add(copy, layout.terms.size, out);
    }
    u64 result = 0;
    if constexpr (has_passes) {
      result = what.advance(now, sum, out.type);
    } else {
      now.rule = term_rule::none;
      result = value_in(out.type, sum);
    }
    if (now.rule == term_rule::none) {
      out.store(layout.row_start(row).out, result);
    }
  }
};

// A statistic of each row.
template <class Method, class Iterator>
struct reduce_problem : row_results<Method> {
  Iterator iterator;
};

// The prefixes of each row, whose terms have one dimension.
template <class Method>
struct scan_problem {
  input_array x;
  row_layout layout;
  output_array out;
  bool exclusive;
  running_states<Method> running;
};

inline constexpr u64 no_position = ~u64{0};

// Sums of parts of an array, which indices pick. If one of them is bad, its position is all that is
// written.
struct indexed_sums {
  input_array x;
  u64 n;
  int parts;  // 2 for complex numbers
  i64 step;   // from one element of x to the next, in real numbers
  index_array indices;
  u64 results;
  output_array out;
  u64* bad_position;
  i64 out_step = 1;  // in elements

  REPROSUM_FUNCTION void store(u64 result, int part, u64 bits) const {
    out.store(static_cast<i64>(result) * out_step * parts + part, bits);
  }

  [[nodiscard]] REPROSUM_FUNCTION bool is_bad_offset(u64 position) const {
    const u64 offset = indices[position];
    return offset > n || (position > 0 && offset < indices[position - 1]);
  }
};

// The indices are results + 1 offsets.
template <class Method>
struct segmented_problem : indexed_sums {};

// The indices are n keys.
template <class Method>
struct by_key_problem : indexed_sums {};

// Whether the problem writes anything.
template <class Method>
bool has_results(const row_results<Method>& problem) {
  return problem.layout.rows.size != 0;
}

template <class Method>
bool has_results(const scan_problem<Method>& problem) {
  return problem.layout.rows.size != 0 && problem.layout.terms.size != 0;
}

inline bool has_results(const indexed_sums& /*problem*/) { return true; }

}  // namespace reprosum::detail
