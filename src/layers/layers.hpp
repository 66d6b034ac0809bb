// The kernels of neural networks' layers, with the same bits on the CPU and in CUDA.
// docs/torch-kernels.md defines their results. Callers check the types, shapes and overlaps.
#pragma once

#include <variant>

#include "layout.hpp"
#include "runtime/runtime.hpp"

namespace reprosum::layers {

struct function_facts {
  const char* name;
  int inputs;
};

inline constexpr function_facts functions[] = {
#define REPROSUM_ELEMENTWISE(name, count, value) {#name, count},
#include "functions.def"
#undef REPROSUM_ELEMENTWISE
};

// Its inputs are x and the mask.
struct softmax_call {
  bool is_log;
  bool is_safe;
  bool has_bool_mask;
  float scale;
  // Row r keeps the columns up to r % queries + causal_offset. It keeps all if queries is 0.
  i64 queries;
  i64 causal_offset;
};

// Its inputs are the gradient and the softmax.
struct softmax_backward_call {
  bool is_log;
  float scale;
};

// Its inputs are x, the weight and the bias. It writes a mean and an rstd for each row.
struct norm_call {
  bool is_centred;
  double eps;
  float* means;
  float* rstds;
};

// Its inputs are the gradient, x and the weight. The means are null if it is not centred.
struct norm_backward_call {
  const float* means;
  const float* rstds;
};

using row_call = std::variant<softmax_call, softmax_backward_call, norm_call, norm_backward_call>;

enum class distribution { uniform, normal, bernoulli, integers };

// Its one input is the probability, which only `bernoulli` reads.
struct random_call {
  distribution kind;
  u64 key;
  double first;   // the lower bound, or the mean
  double second;  // the upper bound, or the standard deviation
  i64 lowest;     // of the integers
  u64 span;       // the highest integer less the lowest
};

// The function is the index of its row. On a device these only start the work.
void apply(const runtime::place& at, int function, const layout& all);
void transform_rows(const runtime::place& at, const row_call& call, const layout& all);
void fill(const runtime::place& at, const random_call& call, const layout& all);

namespace cpu {
void apply(const on_cpu& where, int function, const layout& all);
void transform_rows(const on_cpu& where, const row_call& call, const layout& all);
void fill(const on_cpu& where, const random_call& call, const layout& all);
}  // namespace cpu

// On the current device.
namespace cuda {
void apply(void* stream, int function, const layout& all);
void transform_rows(void* stream, const row_call& call, const layout& all);
void fill(void* stream, const random_call& call, const layout& all);
}  // namespace cuda

}  // namespace reprosum::layers
