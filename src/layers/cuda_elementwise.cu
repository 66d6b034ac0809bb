// Elementwise functions and random fills in CUDA.
#include "cuda_strips.hpp"
#include "functions.hpp"
#include "random.hpp"

namespace reprosum::layers::cuda {
namespace {

constexpr int block_size = 256;

// A group of lanes does one turn of one row.
template <class Function>
__global__ void __launch_bounds__(block_size)
    function_kernel(const __grid_constant__ layout all, const sharing plan) {
  const i64 group = thread_in_grid() >> plan.log_lanes;
  if (group >= all.rows * plan.turns) return;
  const i64 row = all.axes == 1 ? 0 : group / plan.turns;
  const row_starts<1 + Function::inputs> starts(all, row);
  const strip columns(plan, group - row * plan.turns, all.columns());

  strip_values inputs[Function::inputs];
#pragma unroll
  for (int k = 0; k < Function::inputs; ++k)
    inputs[k] = load(all, plan, k + 1, starts.of[k + 1], columns);
  strip_values results;
#pragma unroll
  for (int j = 0; j < strip_size; ++j)
    results.of[j] = evaluate<Function>([&](int k) REPROSUM_LAMBDA { return inputs[k].of[j]; });
  store(all, plan, starts.of[0], columns, results);
}

// A thread does the four elements that share a counter.
__global__ void __launch_bounds__(block_size)
    random_kernel(const __grid_constant__ layout all, const random_call call) {
  const i64 counter = thread_in_grid();
  const random_words words = philox(call.key, static_cast<u64>(counter));
  const operand& out = all.operands[0];
  const operand& chance = all.operands[1];
#pragma unroll
  for (int j = 0; j < 4; ++j) {
    if (4 * counter + j >= all.size()) return;
    const row_starts<2> at = offsets_of<2>(all, 4 * counter + j);
    float value = 0;
    if (call.kind == distribution::bernoulli) {
      const float probability = chance.data == nullptr
                                    ? chance.constant
                                    : load_number(chance.type, chance.data, at.of[1]);
      value = bernoulli(probability, words.of[j]);
    } else if (call.kind == distribution::uniform) {
      value = uniform(call, out.type, words.of[j]);
    } else {
      const normal_pair pair(call, words.of[j & 2], words.of[j | 1]);
      value = j % 2 == 0 ? pair.first : pair.second;
    }
    store_number(out.type, out.data, at.of[0], value);
  }
}

__global__ void __launch_bounds__(block_size)
    integer_kernel(const __grid_constant__ layout all, const random_call call) {
  if (thread_in_grid() < all.size()) store_integer(call, all, thread_in_grid());
}

}  // namespace

void apply(void* stream, int function, const layout& all) {
  static void (*const kernels[])(layout, sharing) = {
#define REPROSUM_ELEMENTWISE(name, count, value) function_kernel<name##_function>,
#include "functions.def"
#undef REPROSUM_ELEMENTWISE
  };
  const sharing plan(all, lanes_for(all.columns(), strip_size, warp_size));
  launch(kernels[function], all.rows * plan.turns * plan.lanes, block_size, 0, stream, all, plan);
}

void fill(void* stream, const random_call& call, const layout& all) {
  if (call.kind == distribution::integers)
    return launch(integer_kernel, all.size(), block_size, 0, stream, all, call);
  launch(random_kernel, divide_up<i64>(all.size(), 4), block_size, 0, stream, all, call);
}

}  // namespace reprosum::layers::cuda
