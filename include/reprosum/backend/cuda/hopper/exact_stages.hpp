// Brings the factors of an exact product to shared memory, through a ring of stages.
//
// A stage has a row for each line, in which k rises. A factor that lies across k is still copied in
// vectors of four, so its stage has each square of 4 x 4 elements transposed. That leaves one
// kernel for every layout and alignment.
#pragma once

#include "../../../device/primitives/gemm_finish.hpp"
#include "instructions.hpp"

namespace reprosum::detail::cuda::hopper {

// The tensor cores give each quad of lanes its own lines, and each of its lanes a quarter of their
// k.
REPROSUM_DEVICE_FUNCTION int own_quad() { return static_cast<int>(threadIdx.x % 32 / 4); }
REPROSUM_DEVICE_FUNCTION int own_quarter() { return static_cast<int>(threadIdx.x % 4); }
REPROSUM_DEVICE_FUNCTION int own_warp() { return static_cast<int>(threadIdx.x / 32); }

// Gives all four lanes of a line the combination of their values.
template <class Value, class Combine>
REPROSUM_DEVICE_FUNCTION Value across_quarters(Value value, Combine combine) {
  value = combine(value, __shfl_xor_sync(all_lanes, value, 1));
  return combine(value, __shfl_xor_sync(all_lanes, value, 2));
}

REPROSUM_DEVICE_FUNCTION void* exact_shared_memory() {
  extern __shared__ uint4 reprosum_shared_memory[];
  return reprosum_shared_memory;
}

// A stage's vectors have four floats or halves, or two doubles.
REPROSUM_FUNCTION constexpr int vector_width(std::size_t held_bytes) {
  return held_bytes == 8 ? 2 : 4;
}

// Only a lane that reads four lines can undo the transposition.
REPROSUM_FUNCTION constexpr bool may_transpose(std::size_t held_bytes, int tile_lines) {
  return held_bytes < 8 && tile_lines >= 32;
}

struct factor_reading {
  bool along_k;
  bool has_vectors;

  // For a tile with that many lines, which holds numbers of that many bytes.
  factor_reading(const matrix::factor& it, number_type type, u64 lines, int tile_lines,
                 std::size_t held_bytes)
      : along_k(it.lies_along_k(lines)) {
    const i64 pitch = !along_k ? it.k_step : lines > 1 ? it.line_step : 0;
    const u64 offsets = reinterpret_cast<std::uintptr_t>(it.data) |
                        static_cast<u64>(pitch | it.batch_step) * held_bytes;
    has_vectors =
        held_bytes == size_of(type) && offsets % (vector_width(held_bytes) * held_bytes) == 0 &&
        (along_k ? it.k_step == 1 : it.line_step == 1 && may_transpose(held_bytes, tile_lines));
  }

  [[nodiscard]] REPROSUM_FUNCTION bool transposes() const { return has_vectors && !along_k; }
};

struct exact_arguments {
  kernels::exact_plan plan;
  factor_reading a;
  factor_reading b;
};

// One thread's vectors of one factor. Neighbouring threads read neighbouring elements, whichever
// way those lie.
template <class Held, int lines, int depth, int threads>
class factor_copier {
  static constexpr int width = vector_width(sizeof(Held));
  static constexpr int vector_bytes = width * sizeof(Held);
  static constexpr int line_vectors = depth / width;
  static constexpr int count = lines * line_vectors / threads;
  static_assert(count * threads == lines * line_vectors);
  // From one of the thread's vectors to its next, if the factor lies along k, and if it does not.
  static constexpr int line_jump = threads / line_vectors;
  static constexpr int k_jump = threads / lines * width;

 public:
  // A lane reads so many neighbouring lines. A spare vector after them keeps lanes in different
  // banks.
  static constexpr int own_lines = may_transpose(sizeof(Held), lines) ? 4 : 1;
  static_assert(line_jump % own_lines == 0);

  REPROSUM_FUNCTION static constexpr int start_of(int line) {
    return line * depth + line / own_lines * width;
  }

  REPROSUM_DEVICE_FUNCTION factor_copier(const matrix::factor& from, const factor_reading& how,
                                         number_type type, u64 batch, u64 first_line, int inside,
                                         u64 first_k)
      : from_(from), along_k_(how.along_k), has_vectors_(how.has_vectors), type_(type) {
    const auto thread = static_cast<int>(threadIdx.x);
    int line = along_k_ ? thread / line_vectors : thread % lines;
    k_ = (along_k_ ? thread % line_vectors : thread / lines) * width;
    place_ = start_of(line) + k_;
    if (how.transposes()) {
      line = thread % (lines / 4) * 4;
      k_ = thread / (lines / 4);
      place_ = start_of(line + k_ % 4) + k_ / 4 * 4;
    }
    lines_left_ = inside - line;
    next_ = static_cast<const char*>(from.data) +
            from.at(batch, first_line + line, first_k + k_) * bytes();
    jump_ = (along_k_ ? line_jump * from.line_step : k_jump * from.k_step) * bytes();
  }

  // Starts on the next stage, where the factor has vectors and all of the stage exists.
  REPROSUM_DEVICE_FUNCTION void copy_whole(Held* stage) {
    REPROSUM_UNROLL
    for (int i = 0; i < count; ++i)
      start_copy<vector_bytes>(address_of(place(stage, i)), next_ + i * jump_, vector_bytes);
    advance();
  }

  // Starts on the next stage, of which `reach` steps of k exist. What does not exist becomes zero.
  REPROSUM_DEVICE_FUNCTION void copy(Held* stage, int reach) {
    const int steps_left = reach - k_;
    if (has_vectors_) {
      const u32 present =
          min(max(along_k_ ? steps_left : lines_left_, 0), width) * u32{sizeof(Held)};
      const int vectors =
          along_k_ ? (lines_left_ + line_jump - 1) / line_jump : (steps_left + k_jump - 1) / k_jump;
      REPROSUM_UNROLL
      for (int i = 0; i < count; ++i) {
        start_copy<vector_bytes>(address_of(place(stage, i)), next_ + i * jump_,
                                 i < vectors ? present : 0);
      }
    } else {
      copy_elements(stage, steps_left);
    }
    advance();
  }

 private:
  REPROSUM_DEVICE_FUNCTION void advance() { next_ += from_.k_step * depth * bytes(); }

  // Only a stage of doubles may be wider than the factor.
  REPROSUM_DEVICE_FUNCTION i64 bytes() const {
    return static_cast<i64>(sizeof(Held) == 8 ? size_of(type_) : sizeof(Held));
  }

  REPROSUM_DEVICE_FUNCTION static u32 address_of(const Held* shared) {
    return static_cast<u32>(__cvta_generic_to_shared(shared));
  }

  REPROSUM_DEVICE_FUNCTION Held* place(Held* stage, int i) const {
    return stage + place_ + i * (along_k_ ? start_of(line_jump) : k_jump);
  }

  REPROSUM_DEVICE_FUNCTION void copy_elements(Held* stage, int steps_left) const {
    const auto for_each = [&](auto use) REPROSUM_LAMBDA {
      REPROSUM_UNROLL
      for (int i = 0; i < count; ++i) {
        const bool has_line = (along_k_ ? i * line_jump : 0) < lines_left_;
        const int steps = has_line ? steps_left - (along_k_ ? 0 : i * k_jump) : 0;
        REPROSUM_UNROLL
        for (int j = 0; j < width; ++j)
          use(i * width + j, place(stage, i) + j, next_ + i * jump_ + j * from_.k_step * bytes(),
              j < steps);
      }
    };
    if constexpr (sizeof(Held) > 2) {
      if (sizeof(Held) == 4 || type_ == number_type::f64) {
        return for_each([](int /*n*/, Held* to, const char* from, bool is_there) REPROSUM_LAMBDA {
          start_copy<sizeof(Held)>(address_of(to), from, is_there ? u32{sizeof(Held)} : 0);
        });
      }
    }
    // There is no such copy for one half, nor one that widens.
    Held values[count * width] = {};
    for_each([&](int n, Held* /*to*/, const char* from, bool is_there) REPROSUM_LAMBDA {
      if constexpr (sizeof(Held) == 8) {
        if (is_there) values[n] = load_widened<double>(type_, from, 0);
      } else {
        if (is_there) values[n] = *reinterpret_cast<const Held*>(from);
      }
    });
    for_each([&](int n, Held* to, const char* /*from*/, bool /*is_there*/)
                 REPROSUM_LAMBDA { *to = values[n]; });
  }

  const matrix::factor& from_;
  bool along_k_;
  bool has_vectors_;
  number_type type_;
  int k_;
  int lines_left_;
  int place_;
  const char* next_;
  i64 jump_;
};

template <class Held, int rows, int columns, int depth, int threads, int stages>
struct exact_stages {
  using a_copier = factor_copier<Held, rows, depth, threads>;
  using b_copier = factor_copier<Held, columns, depth, threads>;
  static constexpr int a_size = a_copier::start_of(rows);
  static constexpr int stage_size = a_size + b_copier::start_of(columns);
  static constexpr std::size_t bytes = stages * stage_size * sizeof(Held);

  // Calls use(rows, columns, reach) for each stage. It ends with a barrier.
  template <class Use>
  REPROSUM_DEVICE_FUNCTION static void for_each(const exact_arguments& given,
                                                const kernels::exact_task& task, Use use) {
    const matrix::gemm_problem& problem = given.plan.problem;
    auto* shared = static_cast<Held*>(exact_shared_memory());
    const matrix::tile& it = task.it;
    a_copier a(problem.a, given.a, problem.factor_type, it.batch, it.first_row, it.rows,
               task.first_k);
    b_copier b(problem.b, given.b, problem.factor_type, it.batch, it.first_column, it.columns,
               task.first_k);
    const auto all = static_cast<i64>(task.end_k - task.first_k);
    const auto reach_of = [](i64 left)
                              REPROSUM_LAMBDA { return static_cast<int>(min(left, i64{depth})); };
    const bool is_whole =
        given.a.has_vectors && given.b.has_vectors && it.rows == rows && it.columns == columns;
    // The first turns only copy, and the last only use.
    constexpr int lead = (stages - 1) * depth;
    int writing = 0;
    REPROSUM_NO_UNROLL
    for (i64 left = all; left > -lead; left -= depth) {
      const bool uses = left + lead <= all;
      if (uses) {
        wait_for_copies<stages - 2>();
        __syncthreads();
      }
      if (is_whole && left >= depth) {
        a.copy_whole(shared + writing);
        b.copy_whole(shared + writing + a_size);
      } else if (left > 0) {
        a.copy(shared + writing, reach_of(left));
        b.copy(shared + writing + a_size, reach_of(left));
      }
      commit_copies();
      writing = writing == (stages - 1) * stage_size ? 0 : writing + stage_size;
      if (uses) use(shared + writing, shared + writing + a_size, reach_of(left + lead));
    }
    __syncthreads();
  }
};

template <class Tiles>
__global__ void __launch_bounds__(Tiles::threads, Tiles::resident_groups)
    exact_kernel(const __grid_constant__ exact_arguments given) {
#if __CUDA_ARCH__ == 900
  group<1> group{{exact_shared_memory()}};
  Tiles tiles;
  kernels::for_each_task(given.plan, blockIdx.x,
                         [&](const kernels::exact_task& task)
                             REPROSUM_LAMBDA { tiles.run(group, given, task); });
#else
  static_cast<void>(given);
#endif
}

}  // namespace reprosum::detail::cuda::hopper
