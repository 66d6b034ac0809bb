// One thread's sum of a line of an iterator's elements.
#pragma once

#include "sum.hpp"

namespace reprosum::detail::cpu {

template <class Iterator>
inline constexpr bool is_function_iterator = false;
template <class Method, class Function, class X, class Y>
inline constexpr bool is_function_iterator<function_terms<Method, Function, X, Y>> = true;

// Writes the terms of n elements, and zeros up to a multiple of fill_step elements.
template <class Iterator, class Spill = no_spill>
REPROSUM_OUT_OF_LINE void fill([[maybe_unused]] isa set, const Iterator& iterator, const pass& now,
                               offsets at, offsets step, int n, u64* terms,
                               [[maybe_unused]] Spill spill = {}) {
  constexpr int size = fill_step * Iterator::terms_per_element;
  int done = 0;
  // A user's function is compiled once: with fused multiply-adds it could give other bits.
  if constexpr (!is_function_iterator<Iterator>) {
    if (step.x == 1 && (step.y == 1 || Iterator::inputs == 1)) {
      done = n - n % fill_step;
      loop_for<fill_loop<Iterator, Spill>>(set).fill(iterator, now, at, done, terms, spill);
    }
  }
  for (; done < n; done += fill_step) {
    auto& batch = *reinterpret_cast<u64(*)[size]>(terms + done * Iterator::terms_per_element);
    if constexpr (is_function_iterator<Iterator>) {
      iterator.load_on_host(at.plus(step, done), step, n - done, batch);
    } else {
      iterator.load(now, at.plus(step, done), step, n - done, batch, spill);
    }
  }
}

// Where an iterator's spilled parts go.
template <class Method>
struct spill_into {
  state<Method>& sum;
  REPROSUM_FUNCTION void operator()(dyadic part) const { sum.add(part); }
};

// Calls use(pointer) and returns true if the terms are the array's own floats or doubles.
template <class Iterator, class Use>
bool use_in_place([[maybe_unused]] const Iterator& iterator, [[maybe_unused]] const pass& now,
                  [[maybe_unused]] i64 at, [[maybe_unused]] Use use) {
  if constexpr (std::is_same_v<Iterator, plain_terms> ||
                std::is_same_v<Iterator, array_terms<false>>) {
    if (now.rule != term_rule::plain || size_of(iterator.x.type) < sizeof(float) ||
        iterator.x.is_swapped)
      return false;
    if (iterator.x.type == number_type::f64) {
      use(static_cast<const double*>(iterator.x.data) + at);
    } else {
      use(static_cast<const float*>(iterator.x.data) + at);
    }
    return true;
  }
  return false;
}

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

template <class Method, class Iterator>
class line_adder {
 public:
  line_adder(const Iterator& iterator, isa set) : iterator_(iterator), set_(set), arrays_(set) {}

  REPROSUM_OUT_OF_LINE void add(state<Method>& sum, const pass& now, offsets at,
                                const offsets& step, int n) {
    const auto add_array = [&](const auto* terms) { arrays_.add(sum, terms, n); };
    if (step.x == 1 && use_in_place(iterator_, now, at.x, add_array)) return;
    constexpr int elements = buffer_terms / Iterator::terms_per_element;
    for (int done = 0; done < n; done += elements) {
      const int count = min(elements, n - done);
      if constexpr (std::is_same_v<Method, exact_products>) {
        fill(set_, iterator_, now, at.plus(step, done), step, count, buffer_,
             spill_into<Method>{sum});
      } else {
        fill(set_, iterator_, now, at.plus(step, done), step, count, buffer_);
      }
      arrays_.add(sum, reinterpret_cast<const double*>(buffer_),
                  count * Iterator::terms_per_element);
    }
  }

 private:
  static constexpr int buffer_terms = 1024;

  const Iterator& iterator_;
  isa set_;
  array_adder<Method> arrays_;
  alignas(64) u64 buffer_[buffer_terms];
};

}  // namespace reprosum::detail::cpu
