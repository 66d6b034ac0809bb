// oracle.py's operations again, on the reference's sums. reference_test.cpp holds them to the
// oracle.
#pragma once

#include "array.hpp"

namespace tests {

enum class statistic { sum, nansum, asum, mean, norm, variance, stddev, dot, dotc, nanmean };

inline constexpr const char* statistic_names[] = {"sum",      "nansum", "asum", "mean", "norm",
                                                  "variance", "stddev", "dot",  "dotc", "nanmean"};

inline bool is_real_valued(statistic kind) {
  return kind == statistic::asum || (kind >= statistic::norm && kind <= statistic::stddev);
}

inline bool is_dot(statistic kind) { return kind == statistic::dot || kind == statistic::dotc; }

inline bool is_spread(statistic kind) {
  return kind == statistic::variance || kind == statistic::stddev;
}

struct question {
  statistic kind;
  method how;
  format out;
  std::size_t parts = 1;  // 2 for complex numbers
  u64 ddof = 0;

  [[nodiscard]] std::size_t result_parts() const { return is_real_valued(kind) ? 1 : parts; }

  // The parts of complex numbers take turns, in the inputs and in the result.
  [[nodiscard]] std::vector<u64> answer(const std::vector<double>& x,
                                        const std::vector<double>& y = {}) const;
};

}  // namespace tests
