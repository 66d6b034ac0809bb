// What is compiled once for each method. Its arguments have been checked.
#pragma once

#include <functional>

#include <reprosum/comm/state_kind.hpp>
#include <reprosum/problem/gemm/problem.hpp>
#include <reprosum/problem/problems.hpp>

#include "runtime.hpp"

// Each with its number. src/CMakeLists.txt compiles the same list.
// clang-format off
#define REPROSUM_FOR_EACH_METHOD(X)                                                          \
  X(REPROSUM_EXACT)                                                                          \
  X(REPROSUM_DOUBLE_BINS(2)) X(REPROSUM_DOUBLE_BINS(3)) X(REPROSUM_DOUBLE_BINS(4))           \
  X(REPROSUM_DOUBLE_BINS(6))                                                                 \
  X(REPROSUM_FLOAT_BINS(2)) X(REPROSUM_FLOAT_BINS(3)) X(REPROSUM_FLOAT_BINS(4))              \
  X(REPROSUM_FLOAT_BINS(6))
// clang-format on

namespace reprosum::runtime {

inline constexpr const char* offered_folds = "2, 3, 4 or 6";

constexpr bool has_float_bins(reprosum_method how) { return how >= REPROSUM_FLOAT_BINS(0); }
constexpr int folds_of(reprosum_method how) { return how % REPROSUM_DOUBLE_BINS(0); }

template <reprosum_method how>
struct method_numbered
    : detail::stands_for<
          binned<std::conditional_t<has_float_bins(how), float, double>, folds_of(how)>> {};
template <>
struct method_numbered<REPROSUM_EXACT> : detail::stands_for<exact> {};

struct reduction {
  reprosum_operation what;
  bool is_complex;
  detail::input_array x;
  detail::input_array y;
  detail::row_layout layout;
  detail::output_array out;
  u64 ddof;
  void* running;  // in place of the output, for a sum or a dot product of one row
};

struct prefixes {
  detail::input_array x;
  detail::row_layout layout;
  detail::output_array out;
  bool exclusive;
  void* running = nullptr;  // where the prefixes of one contiguous row start
};

// On CUDA these only start the work, on the current device.
struct operation_table {
  void (*reduce)(const place&, const reduction&);
  void (*scan)(const place&, const prefixes&);
  void (*sum_parts)(const place&, indices_are, const detail::indexed_sums&);
};

// A state is a counted_state. Layouts reach arrays of them by their `out`, or for starts by `y`.
struct state_table {
  const detail::comm::state_kind& kind;
  void (*merge)(void* into, const void* other);
  u64 (*value)(const void* state, bool as_mean, detail::number_type type);
  std::vector<unsigned char> (*to_bytes)(const void* state);
  void (*from_bytes)(const void* data, std::size_t size, void* state);
  void (*of_rows)(const on_cpu&, detail::input_array, const detail::row_layout&, void* states);
  u64 (*of_groups)(const on_cpu&, const detail::indexed_sums&, void* states);
  void (*scan_from)(const on_cpu&, const prefixes&, const void* starts);
};

template <reprosum_method how>
const operation_table& cpu_operations();
template <reprosum_method how>
const operation_table& cuda_operations();
template <reprosum_method how>
const state_table& state_operations();

namespace cuda {

// Calls work() with the place's device current, and waits for its stream if the place says so.
void run(const place& at, const std::function<void()>& work);

// Only starts the work, on the current device.
void multiply(const place& at, const detail::matrix::gemm_problem<double>& problem);
void multiply(const place& at, const detail::matrix::gemm_problem<float>& problem);

}  // namespace cuda
}  // namespace reprosum::runtime
