// One thread's sum of a line of an iterator's elements.
#pragma once

#include "sum.hpp"
#include "term_reader.hpp"

namespace reprosum::detail::cpu {

// Adds floats or doubles that lie side by side.
template <class Method, bool = is_exact<Method>>
class array_adder {
 public:
  explicit array_adder(isa set) : set_(set) {}

  template <class T>
  void add(state<Method>& sum, const T* terms, int n) const {
    const auto loop = loop_for<sum_loop<Method, T>>(set_);
    for (int done = 0; done < n; done += loop.block_terms) {
      sum.merge(sum_block(loop, terms + done, min(loop.block_terms, n - done), sum));
    }
  }

 private:
  isa set_;
};

template <class Method>
class array_adder<Method, true> {
 public:
  explicit array_adder(isa set) : set_(set) {}

  template <class T>
  void add(state<Method>& sum, const T* terms, int n) {
    const int whole = n - n % exact_step;
    for (int done = 0; done < whole; done += block_terms) {
      const int count = min(block_terms, whole - done);
      if (!add_condensed(sum, terms + done, count)) add_block(sum, terms + done, count);
      sum.normalise();
    }
    for (int i = whole; i < n; ++i) sum.template add<T>(load_bits(terms + i));
  }

 private:
  static constexpr int block_terms = 2048;
  // Data that is spread over more than this many windows is quicker term by term.
  static constexpr int most_windows = 3;

  template <class T>
  static void add_each(state<Method>& sum, const T* terms, int n) {
    for (int i = 0; i < n; ++i) sum.template add_lazily<T>(load_bits(terms + i));
  }

  // Returns false unless the terms are floats that are close in size.
  template <class T>
  bool add_condensed([[maybe_unused]] state<Method>& sum, [[maybe_unused]] const T* terms,
                     [[maybe_unused]] int n) {
    if constexpr (std::is_same_v<T, float>) {
      if (pause_ != 0) {
        --pause_;
      } else if (double sums[exact_step];
                 loop_for<condense_loop<T>>(set_).condense(terms, n, sums)) {
        add_block(sum, sums, exact_step);
        return true;
      } else {
        pause_ = 15;
      }
    }
    return false;
  }

  template <class T>
  void add_block(state<Method>& sum, const T* terms, int n) {
    if (sum.special == not_a_number) return;
    const auto deposit = loop_for<exact_loop<T>>(set_).deposit;
    exact_window place = next_window_;
    exact_outcome outcome = deposit(terms, n, place, rests_);
    next_window_ = exact_window::for_exponent(outcome.largest);
    if (outcome.largest >= place.exponent_limit()) {
      place = next_window_;
      if (outcome.largest >= place.exponent_limit()) return add_each(sum, terms, n);
      outcome = deposit(terms, n, place, rests_);
    }
    for (int windows = 1;; ++windows) {
      for (int j = 0; j < exact_window::folds; ++j)
        sum.add_lazily({outcome.counts[j], place.unit(j)});
      if (!outcome.has_rests) return;
      if (windows == most_windows) return add_each(sum, rests_, n);
      place = {place.unit(exact_window::folds)};
      outcome = loop_for<exact_loop<double>>(set_).deposit(rests_, n, place, rests_);
    }
  }

  isa set_;
  int pause_ = 0;  // in blocks, after one that was not close
  exact_window next_window_ = exact_window::for_exponent(0);
  alignas(64) double rests_[block_terms];
};

template <class Method>
class line_adder {
 public:
  explicit line_adder(const term_reader& reader)
      : reader_(reader), arrays_(reader.instruction_set()) {}

  REPROSUM_OUT_OF_LINE void add(state<Method>& sum, const pass& now, offsets at,
                                const offsets& step, int n) {
    const auto add_array = [&](const auto* terms) { arrays_.add(sum, terms, n); };
    if (step.x == 1 && reader_.use_in_place(now, at.x, add_array)) return;
    const int elements = buffer_terms >> (reader_.terms_per_element() - 1);
    for (int done = 0; done < n; done += elements) {
      const int count = min(elements, n - done);
      reader_.fill(now, at.plus(step, done), step, count, buffer_, &sum);
      arrays_.add(sum, reinterpret_cast<const double*>(buffer_),
                  count * reader_.terms_per_element());
    }
  }

 private:
  static constexpr int buffer_terms = 1024;

  term_reader reader_;
  array_adder<Method> arrays_;
  alignas(64) u64 buffer_[buffer_terms];
};

}  // namespace reprosum::detail::cpu
