// What the conformance suite tests: an executor, with a tuning and a way to hold the data.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "../support/array.hpp"

namespace tests {

enum class operation { sum, accumulate, cumsum, cumsum_in_place };

struct request {
  operation what;
  method how;
  const array& terms;
  std::optional<byte_string> start = {};  // a serialised accumulator; needed for accumulate
};

struct response {
  array values;  // the sum, or every prefix
  byte_string finish;
};

struct subject {
  std::string name;
  std::string feature;  // for REPROSUM_TEST_REQUIRE
  std::function<std::string()> why_missing;
  std::function<response(const request&)> run;
  // Cumulative sums longer than this would make the suite slow.
  std::size_t longest_scan;

  friend std::ostream& operator<<(std::ostream& out, const subject& it) { return out << it.name; }
};

// Each back end's test program defines this.
std::vector<subject> subjects();

// Terms, bins and folds. Every fold count of the test vectors is here.
// clang-format off
#define FOR_EACH_TESTED_METHOD(X)                                  \
  X(double, double, 3)  X(float, double, 3)   X(float, float, 3)   \
  X(double, double, 2)  X(double, double, 4)  X(double, double, 6) \
  X(float, float, 2)    X(float, float, 4)    X(float, float, 6)   \
  X(double, double, 16) X(double, double, 32)                      \
  X(double, double, 52) X(float, float, 21)
// clang-format on

inline std::vector<method> tested_methods() {
#define LIST(T, Bins, K) {format_with(sizeof(T)), format_with(sizeof(Bins)), K},
  return {FOR_EACH_TESTED_METHOD(LIST)};
#undef LIST
}

inline std::vector<method> usual_methods() { return {{f64, f64, 3}, {f32, f64, 3}, {f32, f32, 3}}; }

}  // namespace tests
