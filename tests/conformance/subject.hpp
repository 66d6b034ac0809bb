// What the conformance suite tests: an executor, with a tuning and a way to hold the data.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "call.hpp"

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
  struct runner {
    template <class Adaptor>
    runner(const Adaptor& both) : on_array(both), on_call(both) {}

    std::function<response(const request&)> on_array;
    std::function<outcome(const call&)> on_call;
  } run;
  // Cumulative sums longer than this would make the suite slow.
  std::size_t longest_scan;

  friend std::ostream& operator<<(std::ostream& out, const subject& it) { return out << it.name; }
};

// Each back end's test program defines this.
std::vector<subject> subjects();

// Terms and methods. Every fold count of the test vectors is here.
// clang-format off
#define FOR_EACH_TESTED_METHOD(X)                                                     \
  X(double, reprosum::binned<double, 3>)  X(float, reprosum::binned<double, 3>)       \
  X(float, reprosum::binned<float, 3>)                                                \
  X(double, reprosum::exact)              X(float, reprosum::exact)                   \
  X(reprosum::float16, reprosum::binned<double, 3>)                                   \
  X(reprosum::bfloat16, reprosum::binned<float, 3>)                                   \
  X(reprosum::float16, reprosum::exact)                                               \
  X(double, reprosum::binned<double, 2>)  X(float, reprosum::binned<float, 2>)        \
  X(double, reprosum::binned<double, 4>)  X(float, reprosum::binned<float, 4>)        \
  X(double, reprosum::binned<double, 6>)  X(float, reprosum::binned<float, 6>)        \
  X(double, reprosum::binned<double, 16>) X(double, reprosum::binned<double, 32>)     \
  X(double, reprosum::binned<double, 52>) X(float, reprosum::binned<float, 21>)
// clang-format on

inline std::vector<method> tested_methods() {
#define LIST(T, ...) method_of<T, __VA_ARGS__>(),
  return {FOR_EACH_TESTED_METHOD(LIST)};
#undef LIST
}

inline std::vector<method> usual_methods() {
  return {{f64, f64, 3}, {f32, f64, 3}, {f32, f32, 3}, exactly(f64)};
}

}  // namespace tests
