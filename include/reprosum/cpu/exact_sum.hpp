// Exact sums of floats or doubles that lie side by side.
#pragma once

#include <limits>

#include "loops/loops.hpp"

namespace reprosum::detail::cpu {

inline constexpr double no_bound = std::numeric_limits<double>::infinity();

template <class Method, class T>
REPROSUM_OUT_OF_LINE void add_one_by_one(state<Method>& sum, const T* terms, int n) {
  if (sum.special == not_a_number) return;
  // Normalising all digits at the end repays itself only after many terms.
  if (n < condensed_block::min_terms) {
    for (int i = 0; i < n; ++i) sum.template add<T>(load_bits(terms + i));
  } else {
    for (int i = 0; i < n; ++i) sum.template add_lazily<T>(load_bits(terms + i));
    sum.normalise();
  }
}

// Adds the n terms that `block` was condensed from.
template <class Method, class T>
void add_block(state<Method>& sum, const condensed_block& block, const T* terms, int n) {
  if (block.count != 0) return add_one_by_one(sum, block.parts, block.count);
  if (!block.is_finite || sum.special == all_finite) add_one_by_one(sum, terms, n);
}

// With `lost`, it may take a shortcut on terms that lie far apart, and adds a bound on the error.
// Where there is no shortcut it gives up with an infinite bound, so that slow work is not done
// twice.
template <class Method, class T>
void add_exactly(isa set, state<Method>& sum, const T* terms, u64 n, double* lost = nullptr) {
  const auto condense = loop_for<condense_loop<T>>(set).condense;
  for (int count = 0; n != 0 && sum.special != not_a_number;
       terms += count, n -= static_cast<u64>(count)) {
    count = static_cast<int>(min(n, u64{condensed_block::max_terms}));
    if (count < condensed_block::min_terms) return add_one_by_one(sum, terms, count);
    condensed_block block;
    condense(terms, count, lost != nullptr, block);
    if (lost != nullptr) {
      *lost = add(*lost, block.count == 0 && block.is_finite ? no_bound : block.lost);
      if (*lost == no_bound) return;
    }
    add_block(sum, block, terms, count);
  }
}

// The sum of up to condensed_block::max_terms terms, with no wide integer to clear and to read.
// Returns false if it takes that integer to decide. The floating-point mode is the default one.
template <class T>
bool try_short_sum(isa set, const T* terms, int n, number_type type, u64& bits) {
  estimate sum{};
  if (n < condensed_block::min_terms) {
    for (int i = 0; i < n; ++i) sum.add(bit_cast<double>(widen<T>(load_bits(terms + i))));
    return sum.decides(type, bits);
  }
  condensed_block block;
  loop_for<condense_loop<T>>(set).condense(terms, n, true, block);
  if (block.count == 0) return false;
  sum = {{block.parts[0], block.count == 2 ? block.parts[1] : 0}, block.lost};
  return sum.decides(type, bits);
}

}  // namespace reprosum::detail::cpu
