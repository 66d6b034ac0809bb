// Elementwise functions and random fills on the CPU.
#include "cpu_blocks.hpp"
#include "functions.hpp"
#include "random.hpp"

namespace reprosum::layers::cpu {
namespace {

template <class Function>
struct function_loop {
  REPROSUM_FUNCTION static void run(const float* const* inputs, int count, float* out) {
    const float* in[Function::inputs];
    for (int k = 0; k < Function::inputs; ++k) in[k] = inputs[k];
    REPROSUM_INDEPENDENT
    for (int i = 0; i < count; ++i)
      out[i] = canonical(evaluate<Function>([&](int k) REPROSUM_LAMBDA { return in[k][i]; }));
  }
};

struct random_loop {
  REPROSUM_FUNCTION static void run(random_call call, reprosum_type type, i64 index, int count,
                                    const float* probabilities, float* out) {
    // A block may start and end within the four elements that share a counter.
    const auto skipped = static_cast<int>(index % 4);
    const int counters = divide_up(skipped + count, 4);
    u32 words[block_size + 4];
    for (int i = 0; i < counters; ++i) {
      const random_words four = philox(call.key, static_cast<u64>(index / 4 + i));
      for (int j = 0; j < 4; ++j) words[4 * i + j] = four.of[j];
    }
    if (call.kind == distribution::uniform) {
      for (int i = 0; i < count; ++i) out[i] = uniform(call, type, words[skipped + i]);
    } else if (call.kind == distribution::bernoulli) {
      REPROSUM_INDEPENDENT
      for (int i = 0; i < count; ++i) out[i] = bernoulli(probabilities[i], words[skipped + i]);
    } else {
      float values[block_size + 4];
      for (int i = 0; i < 2 * counters; ++i) {
        const normal_pair pair(call, words[2 * i], words[2 * i + 1]);
        values[2 * i] = pair.first;
        values[2 * i + 1] = pair.second;
      }
      for (int i = 0; i < count; ++i) out[i] = canonical(values[skipped + i]);
    }
  }
};

}  // namespace

void apply(const on_cpu& where, int function, const layout& all) {
  static constexpr decltype(&compiled<function_loop<copy_function>>::for_set) loops[] = {
#define REPROSUM_ELEMENTWISE(name, count, value) compiled<function_loop<name##_function>>::for_set,
#include "functions.def"
#undef REPROSUM_ELEMENTWISE
  };
  const auto loop = loops[function](where.instruction_set());
  for_each_block(where, all, [&](blocks& view, i64 /*index*/, int count) {
    loop(view.read(0, all.inputs), count, view.results());
  });
}

void fill(const on_cpu& where, const random_call& call, const layout& all) {
  if (call.kind == distribution::integers) {
    return share(where, all.size(), 1, [&](task_queue& tasks) {
      tasks.for_each([&](u64 index) { store_integer(call, all, static_cast<i64>(index)); });
    });
  }
  const auto loop = compiled<random_loop>::for_set(where.instruction_set());
  for_each_block(where, all, [&](blocks& view, i64 index, int count) {
    loop(call, all.operands[0].type, index, count, view.read(0, 1)[0], view.results());
  });
}

}  // namespace reprosum::layers::cpu
