// One thread's sum of a line of an iterator's elements.
#pragma once

#include "sum.hpp"
#include "term_reader.hpp"

namespace reprosum::detail::cpu {

template <class Method>
class line_adder {
 public:
  explicit line_adder(const term_reader& reader) : reader_(reader) {}

  REPROSUM_OUT_OF_LINE void add(state<Method>& sum, const pass& now, offsets at,
                                const offsets& step, int n) {
    const isa set = reader_.instruction_set();
    const auto add_in_place = [&](const auto* terms) {
      add_array(set, sum, terms, static_cast<u64>(n));
    };
    if (step.x == 1 && reader_.use_in_place(now, at.x, add_in_place)) return;
    const int elements = buffer_terms >> (reader_.terms_per_element() - 1);
    for (int done = 0; done < n; done += elements) {
      const int count = min(elements, n - done);
      reader_.fill(now, at.plus(step, done), step, count, buffer_, &sum);
      add_array(set, sum, buffered(),
                static_cast<u64>(count) * static_cast<u64>(reader_.terms_per_element()));
    }
  }

  // The value of a whole line, in that type. `folds` is the problem's.
  u64 value(const pass& now, offsets at, const offsets& step, int n, number_type type, int folds) {
    if constexpr (std::is_same_v<Method, exact>) {
      u64 bits = 0;
      if (n <= buffer_terms && try_short_line(now, at, step, n, type, bits)) return bits;
    }
    state<Method> sum{};
    add(sum, now, at, step, n);
    return value_in(type, kept_folds(sum, folds));
  }

 private:
  static constexpr int buffer_terms = 1024;

  [[nodiscard]] const double* buffered() const { return reinterpret_cast<const double*>(buffer_); }

  bool try_short_line(const pass& now, offsets at, const offsets& step, int n, number_type type,
                      u64& bits) {
    bool is_decided = false;
    const auto sum = [&](const auto* terms) {
      is_decided = try_short_sum(reader_.instruction_set(), terms, n, type, bits);
    };
    if (step.x != 1 || !reader_.use_in_place(now, at.x, sum)) {
      reader_.fill(now, at, step, n, buffer_);
      sum(buffered());
    }
    return is_decided;
  }

  term_reader reader_;
  alignas(64) u64 buffer_[buffer_terms];
};

}  // namespace reprosum::detail::cpu
