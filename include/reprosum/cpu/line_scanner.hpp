// One thread's cumulative sums along strided lines, through a buffer of doubles.
#pragma once

#include <optional>

#include "exact_scanner.hpp"
#include "piece_scanner.hpp"
#include "term_reader.hpp"

namespace reprosum::detail::cpu {

inline constexpr int scan_buffer_terms = 2048;

template <class Scanner, class Method, class T>
void scan_piece(Scanner& scanner, state<Method>& sum, T* terms, int n) {
  const auto& own = scanner.pre_pass(terms, n, sum);
  scanner.scan(sum, terms, terms, n);
  sum.merge(own);
}

// Replaces a buffer's terms with their prefixes, and takes `sum` past them.
template <class Method, bool = is_exact<Method>>
class buffer_scanner {
 public:
  buffer_scanner(const scan_problem& problem, isa set) : folds_(problem.method.folds), set_(set) {}

  void scan(state<Method>& sum, u64* buffer, int n) const {
    if constexpr (has_any_folds<Method>) {
      scan_serially<double>(sum, buffer, buffer, n, folds_);
    } else if (constexpr int too_short_for_lanes = 64; n <= too_short_for_lanes) {
      scan_serially<double>(sum, buffer, buffer, n);
    } else {
      piece_scanner<Method, double> scanner(set_);
      scan_piece(scanner, sum, reinterpret_cast<double*>(buffer), n);
    }
  }

 private:
  int folds_;
  isa set_;
};

template <class Method>
class buffer_scanner<Method, true> {
 public:
  buffer_scanner(const scan_problem& problem, isa set) : out_(problem.out.type) {
    if (problem.layout.terms.size <= too_short_for_lanes) return;
    if (out_ == number_type::f64) {
      of_doubles_.emplace(set, scan_buffer_terms);
    } else if (out_ == number_type::f32 && problem.x.type != number_type::f64) {
      of_floats_.emplace(set, scan_buffer_terms);
    }
  }

  void scan(state<Method>& sum, u64* buffer, int n) {
    if (n > too_short_for_lanes && of_doubles_) {
      scan_piece(*of_doubles_, sum, reinterpret_cast<double*>(buffer), n);
    } else if (n > too_short_for_lanes && of_floats_) {
      float terms[scan_buffer_terms];
      for (int i = 0; i < n; ++i) terms[i] = convert<float>(bit_cast<double>(buffer[i]));
      scan_piece(*of_floats_, sum, terms, n);
      for (int i = 0; i < n; ++i) buffer[i] = widen<float>(bit_cast<u32>(terms[i]));
    } else {
      scan_exactly(sum, buffer, n, out_ != number_type::f64);
    }
  }

 private:
  static constexpr int too_short_for_lanes = 255;

  number_type out_;
  std::optional<exact_scanner<double>> of_doubles_;
  std::optional<exact_scanner<float>> of_floats_;
};

template <class Method>
class line_scanner {
 public:
  line_scanner(const scan_problem& problem, isa set)
      : problem_(problem), set_(set), scanner_(problem, set) {}

  void scan(state<Method>& sum, offsets at, int n) {
    const offsets step = problem_.layout.along();
    for (int count = 0; n > 0; n -= count, at = at.plus(step, count)) {
      count = min(n, scan_buffer_terms);
      fill(set_, plain_terms{problem_.x}, pass{}, at, step, count, terms_);
      const u64* values = terms_;
      if (problem_.exclusive) {
        terms_[-1] = prefix_in_double(kept_folds(sum, problem_.method.folds), problem_.out.type);
        --values;
      }
      scanner_.scan(sum, terms_, count);
      with_output_type(problem_.out, [&](output_array out) REPROSUM_LAMBDA {
        u64 largest = largest_;
        for (int i = 0; i < count; ++i) {
          if (checks_each_prefix(out.type)) largest = max(largest, values[i] << 1);
          out.store(at.out + i * step.out, narrow(out.type, values[i]));
        }
        largest_ = largest;
      });
    }
    if constexpr (!is_exact<Method>) {
      if (checks_each_prefix(problem_.out.type)) return;
      if (!has_finite_prefixes(sum, problem_.layout.terms.size, format_of(problem_.out.type)))
        largest_ = ~u64{0};
    }
  }

  [[nodiscard]] bool wrote_only_finite() const {
    return static_cast<int>(largest_ >> 53) - 1022 < format_of(problem_.out.type).max_exponent;
  }

 private:
  // A binned state bounds all its prefixes for free, but too coarsely for the range of a half.
  static constexpr bool checks_each_prefix(number_type out) {
    return is_exact<Method> || out == number_type::f16;
  }

  const scan_problem& problem_;
  isa set_;
  buffer_scanner<Method> scanner_;
  u64 largest_ = 0;  // a bound on the bits of a prefix, with the sign shifted out
  alignas(64) u64 buffer_[8 + scan_buffer_terms];
  u64* terms_ = buffer_ + 8;
};

}  // namespace reprosum::detail::cpu
