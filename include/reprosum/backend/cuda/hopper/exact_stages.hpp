// Brings the factors of an exact product to shared memory, a stage at a time.
//
// They pass through registers, which widens them and lays each line along k. So one kernel serves
// every type, layout and alignment.
#pragma once

#include "../../../device/primitives/gemm_finish.hpp"
#include "instructions.hpp"

namespace reprosum::detail::cuda::hopper {

// Two or more such groups share a multiprocessor, so that one multiplies while another finishes.
inline constexpr int exact_threads = 128;
inline constexpr int exact_warps = exact_threads / 32;

// The tensor cores give each lane the lines `quad` and `quad + 8`, and a quarter of their k.
REPROSUM_DEVICE_FUNCTION int own_quad() { return static_cast<int>(threadIdx.x % 32 / 4); }
REPROSUM_DEVICE_FUNCTION int own_quarter() { return static_cast<int>(threadIdx.x % 4); }
REPROSUM_DEVICE_FUNCTION int own_warp() { return static_cast<int>(threadIdx.x / 32); }

// Gives all four lanes of a line the combination of their values.
template <class Value, class Combine>
REPROSUM_DEVICE_FUNCTION Value across_quarters(Value value, Combine combine) {
  value = combine(value, __shfl_xor_sync(all_lanes, value, 1));
  return combine(value, __shfl_xor_sync(all_lanes, value, 2));
}

// A spare vector after each line keeps neighbouring lines in different banks.
template <class Held, int depth>
inline constexpr int line_pitch = depth + vector<Held>::size;

REPROSUM_DEVICE_FUNCTION void* exact_shared_memory() {
  extern __shared__ uint4 reprosum_shared_memory[];
  return reprosum_shared_memory;
}

struct factor_reading {
  bool along_k;
  bool has_vectors;

  // For a kernel that holds numbers of that many bytes.
  factor_reading(const matrix::factor& it, number_type type, u64 lines, std::size_t held_bytes)
      : along_k(it.lies_along_k(lines)) {
    const u64 steps = static_cast<u64>((lines > 1 ? it.line_step : 0) | it.batch_step);
    const u64 offsets = reinterpret_cast<std::uintptr_t>(it.data) | steps * size_of(type);
    has_vectors = along_k && it.k_step == 1 && offsets % (16 / held_bytes * size_of(type)) == 0 &&
                  (held_bytes == sizeof(float) || type == number_type::f64);
  }
};

struct exact_arguments {
  kernels::exact_plan plan;
  factor_reading a;
  factor_reading b;
};

// One thread's vectors of one factor.
template <class Held, int lines, int depth>
class factor_loader {
  static constexpr int width = vector<Held>::size;
  static constexpr int line_vectors = depth / width;
  static constexpr int count = lines * line_vectors / exact_threads;

 public:
  REPROSUM_DEVICE_FUNCTION factor_loader(const matrix::factor& from, const factor_reading& how,
                                         number_type type, u64 batch, u64 first_line, int inside,
                                         u64 first_k)
      : from_(from), type_(type), along_k_(how.along_k), has_vectors_(how.has_vectors) {
    // Neighbouring threads read neighbouring elements, whichever way those lie.
    const auto thread = static_cast<int>(threadIdx.x);
    const int line = along_k_ ? thread / line_vectors : thread % lines;
    k_ = (along_k_ ? thread % line_vectors : thread / lines) * width;
    lines_left_ = inside - line;
    place_ = line * line_pitch<Held, depth> + k_;
    next_ = static_cast<const char*>(from.data) +
            from.at(batch, first_line + line, first_k + k_) * static_cast<i64>(size_of(type));
  }

  // Starts the loads of the next stage, of which `reach` steps of k exist.
  REPROSUM_DEVICE_FUNCTION void load(int reach) {
    if (has_vectors_ && reach % width == 0) {
      is_packed(reach) ? load_vectors<8>(reach) : load_vectors<16>(reach);
    } else if (type_ == type_of<Held>) {
      load_elements<bits_t<Held>>(reach);
    } else if (sizeof(Held) == sizeof(double) && type_ == number_type::f32) {
      load_elements<u32>(reach);
    } else {
      load_elements<std::uint16_t>(reach);
    }
  }

  // Only this waits for the loads.
  REPROSUM_DEVICE_FUNCTION void store(Held* stage, int reach) const {
    const int jump = along_k_ ? line_jump * line_pitch<Held, depth> : k_jump;
    with_type_within<Held>(type_, [&](auto type) REPROSUM_LAMBDA {
      using T = typename decltype(type)::type;
      REPROSUM_UNROLL
      for (int i = 0; i < count; ++i) {
        vector<Held> values;
        REPROSUM_UNROLL
        for (int j = 0; j < width; ++j) {
          const auto bits = sizeof(T) == 2 && is_packed(reach) ? raw_[i].at[j / 2] >> j % 2 * 16 : raw_[i].at[j];
          values.at[j] = as_real<T, Held>(static_cast<bits_t<T>>(bits));
        }
        *reinterpret_cast<vector<Held>*>(stage + place_ + i * jump) = values;
      }
    });
  }

 private:
  // From one of the thread's vectors to its next, if the factor lies along k, and if it does not.
  static constexpr int line_jump = exact_threads / line_vectors;
  static constexpr int k_jump = exact_threads / lines * width;

  // Whether the stage's halves come two to a word.
  REPROSUM_DEVICE_FUNCTION bool is_packed(int reach) const {
    return sizeof(Held) == sizeof(float) && type_ != number_type::f32 && has_vectors_ && reach % width == 0;
  }

  template <int bytes>
  REPROSUM_DEVICE_FUNCTION void load_vectors(int reach) {
    constexpr int element_bytes = bytes / width;
    const int own_lines = k_ < reach ? lines_left_ : 0;
    REPROSUM_UNROLL
    for (int i = 0; i < count; ++i) {
      const char* at = next_ + from_.line_step * (i * line_jump * element_bytes);
      raw_[i] = {};
      if (i * line_jump >= own_lines) continue;
      if constexpr (bytes == 16) {
        raw_[i] = bit_cast<vector<bits_t<Held>>>(__ldg(reinterpret_cast<const uint4*>(at)));
      } else if constexpr (bytes == 8) {
        const uint2 pairs = __ldg(reinterpret_cast<const uint2*>(at));
        raw_[i].at[0] = pairs.x;
        raw_[i].at[1] = pairs.y;
      }
    }
    next_ += depth * element_bytes;
  }

  template <class Bits>
  REPROSUM_DEVICE_FUNCTION void load_elements(int reach) {
    const i64 jump = along_k_ ? line_jump * from_.line_step : k_jump * from_.k_step;
    const auto* at = reinterpret_cast<const Bits*>(next_);
    REPROSUM_UNROLL
    for (int i = 0; i < count; ++i, at += jump) {
      const bool has_line = (along_k_ ? i * line_jump : 0) < lines_left_;
      const int steps = has_line ? reach - k_ - (along_k_ ? 0 : i * k_jump) : 0;
      REPROSUM_UNROLL
      for (int j = 0; j < width; ++j) raw_[i].at[j] = j < steps ? __ldg(at + j * from_.k_step) : 0;
    }
    next_ += from_.k_step * i64{depth * sizeof(Bits)};
  }

  const matrix::factor& from_;
  number_type type_;
  bool along_k_;
  bool has_vectors_;
  int k_;
  int lines_left_;
  int place_;
  const char* next_;
  vector<bits_t<Held>> raw_[count];
};

template <class Held, int rows, int columns, int depth>
struct exact_stages {
  static constexpr int pitch = line_pitch<Held, depth>;
  static constexpr int stage_size = (rows + columns) * pitch;
  static constexpr std::size_t bytes = 2 * stage_size * sizeof(Held);

  // Calls use(rows, columns, reach) for each stage. What lies outside the task is zero. It ends with
  // a barrier.
  template <class Use>
  REPROSUM_DEVICE_FUNCTION static void for_each(const exact_arguments& given,
                                                const kernels::exact_task& task, Use use) {
    const matrix::gemm_problem& problem = given.plan.problem;
    auto* shared = static_cast<Held*>(exact_shared_memory());
    const matrix::tile& it = task.it;
    factor_loader<Held, rows, depth> a(problem.a, given.a, problem.factor_type, it.batch, it.first_row,
                                       it.rows, task.first_k);
    factor_loader<Held, columns, depth> b(problem.b, given.b, problem.factor_type, it.batch, it.first_column,
                                          it.columns, task.first_k);
    u64 left = task.end_k - task.first_k;
    int held = 0;
    // Each turn starts the loads of one stage, and uses the stage before.
    REPROSUM_NO_UNROLL
    for (int turn = 0;; turn ^= 1) {
      Held* stage = shared + turn * stage_size;
      const auto loading = static_cast<int>(min(left, u64{depth}));
      left -= static_cast<u64>(loading);
      if (loading != 0) {
        a.load(loading);
        b.load(loading);
      }
      if (held != 0) use(stage, stage + rows * pitch, held);
      if (loading == 0) break;
      Held* next = shared + (turn ^ 1) * stage_size;
      a.store(next, loading);
      b.store(next + rows * pitch, loading);
      held = loading;
      __syncthreads();
    }
    __syncthreads();
  }
};

template <class Tiles>
__global__ void __launch_bounds__(exact_threads, Tiles::resident_groups)
    exact_kernel(const __grid_constant__ exact_arguments given) {
#if __CUDA_ARCH__ == 900
  group<1> group{{exact_shared_memory()}};
  Tiles tiles;
  kernels::for_each_task(given.plan, blockIdx.x, [&](const kernels::exact_task& task) REPROSUM_LAMBDA {
    tiles.run(group, given, task);
  });
#else
  static_cast<void>(given);
#endif
}

}  // namespace reprosum::detail::cuda::hopper
