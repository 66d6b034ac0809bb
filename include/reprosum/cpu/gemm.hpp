// Matrix products on the CPU. Each thread packs the panels of its own tiles.
#pragma once

#include "../problem/gemm/worker.hpp"
#include "loops/loops.hpp"
#include "threads/kept_memory.hpp"
#include "threads/sharing.hpp"

namespace reprosum::detail::cpu {

// A block of a factor that is to be packed next, as runs of neighbouring elements.
template <class T>
class coming_block {
 public:
  coming_block(const matrix::factor& it, i64 origin, int lines, int steps)
      : address_(reinterpret_cast<std::uintptr_t>(it.data) +
                 static_cast<std::size_t>(origin) * sizeof(T)),
        pitch_(static_cast<std::size_t>(it.k_step == 1 ? it.line_step : it.k_step) * sizeof(T)),
        bytes_(static_cast<std::size_t>(it.k_step == 1 ? steps : lines) * sizeof(T)),
        runs_(steps == 0          ? 0
              : it.k_step == 1    ? lines
              : it.line_step == 1 ? steps
                                  : 0) {}

  [[nodiscard]] bool has_runs() const { return runs_ != 0; }

  // With none left, it fetches what is in the cache already.
  fetch_run take_run() {
    if (runs_ == 0) return {reinterpret_cast<std::uintptr_t>(this), 0};
    --runs_;
    address_ += pitch_;
    return {address_ - pitch_, divide_up(bytes_ + cache_line, std::size_t{packed_depth})};
  }

 private:
  std::uintptr_t address_;
  std::size_t pitch_;
  std::size_t bytes_;
  int runs_;
};

// The Multiplier, and the Group, of problem/gemm/worker.hpp.
template <class T>
class panel_multiplier {
 public:
  static constexpr int band_rows = 8 * gemm_rows;

  static u64 bytes_for(const matrix::gemm_plan<T>& plan) {
    const u64 depth = min(plan.problem.depth, u64{packed_depth});
    const u64 elements = band_rows * packed_pitch<T> + static_cast<u64>(plan.shape.columns) * depth;
    return divide_up(elements * sizeof(T), u64{cache_line}) * cache_line;
  }

  panel_multiplier(const matrix::gemm_plan<T>& plan, gemm_loop<T> loop, char* memory)
      : problem_(plan.problem),
        loop_(loop),
        pitch_(plan.shape.columns),
        rows_(reinterpret_cast<T*>(memory)),
        columns_(rows_ + band_rows * packed_pitch<T>) {}

  static int item() { return 0; }
  static int size() { return 1; }
  static void barrier() {}
  static void start(const matrix::tile& /*it*/, u64 /*first_k*/, u64 /*depth*/) {}

  // A block of B stays in the second-level cache, and a panel of A in the first.
  bool multiply(const matrix::tile& it, u64 first_k, int depth, T* plane) {
    const auto a_at = [&](int row, int k) {
      return problem_.a.at(it.batch, it.first_row + static_cast<u64>(row),
                           first_k + static_cast<u64>(k));
    };
    const auto b_at = [&](int k) {
      return problem_.b.at(it.batch, it.first_column, first_k + static_cast<u64>(k));
    };
    const auto steps_at = [&](int k) { return min(int{packed_depth}, depth - k); };
    const auto rows_at = [&](int row) { return min(int{band_rows}, it.rows - row); };
    int k = 0;
    do {
      const int steps = steps_at(k);
      if (steps != 0) pack_columns(b_at(k), it.columns, steps);
      coming_block<T> next_columns(problem_.b, b_at(k + steps), it.columns, steps_at(k + steps));
      for (int band = 0; band < it.rows; band += band_rows) {
        if (steps != 0) pack_rows(a_at(band, k), rows_at(band), steps);
        const int next_band = band + band_rows < it.rows ? band + band_rows : 0;
        const int next_k = next_band != 0 ? k : k + steps;
        coming_block<T> next_rows(problem_.a, a_at(next_band, next_k), rows_at(next_band),
                                  steps_at(next_k));
        for (int row = 0; row < rows_at(band); row += gemm_rows) {
          T* sums = plane + (band + row) * pitch_;
          for (int column = 0; column < it.columns; column += loop_.panel_columns) {
            const fetch_run next_sums{
                reinterpret_cast<std::uintptr_t>(sums) +
                    static_cast<std::size_t>(gemm_rows * (pitch_ + column)) * sizeof(T),
                divide_up(static_cast<std::size_t>(gemm_rows * loop_.panel_columns) * sizeof(T),
                          std::size_t{packed_depth})};
            loop_.multiply(rows_ + row * packed_pitch<T>, columns_ + column * steps, steps,
                           sums + column, pitch_, k == 0, next_sums,
                           (next_rows.has_runs() ? next_rows : next_columns).take_run());
          }
        }
      }
      k += steps;
    } while (k < depth);
    return false;
  }

 private:
  static const char* address(const matrix::factor& it, i64 at) {
    return static_cast<const char*>(it.data) + at * i64{sizeof(T)};
  }

  // Lines past the edge are zeros, since stray subnormal numbers would be slow.
  void pack_rows(i64 origin, int rows, int steps) {
    const matrix::factor a = problem_.a;
    const auto bytes = static_cast<std::size_t>(steps) * sizeof(T);
    for (int row = rows; row % gemm_rows != 0; ++row)
      std::memset(rows_ + row * packed_pitch<T>, 0, bytes);
    if (a.k_step == 1) {
      for (int row = 0; row < rows; ++row) {
        std::memcpy(rows_ + row * packed_pitch<T>, address(a, origin + row * a.line_step), bytes);
      }
      return;
    }
    for (int k = 0; k < steps; ++k) {
      for (int row = 0; row < rows; ++row) {
        rows_[row * packed_pitch<T> + k] =
            load_element<T>(a.data, origin + row * a.line_step + k * a.k_step);
      }
    }
  }

  void pack_columns(i64 origin, int columns, int steps) {
    const matrix::factor b = problem_.b;
    const int width = loop_.panel_columns;
    const int whole = b.line_step == 1 ? columns / width : 0;
    if (whole != 0) loop_.pack(address(b, origin), b.k_step, steps, whole, columns_);
    constexpr int together = 8;
    for (int first = whole * width; first < columns; first += width) {
      T* panel = columns_ + first * steps;
      const int own = min(width, columns - first);
      if (own < width) std::memset(panel, 0, static_cast<std::size_t>(width * steps) * sizeof(T));
      for (int part = 0; part < own; part += together) {
        const int end = min(part + together, own);
        for (int k = 0; k < steps; ++k) {
          for (int j = part; j < end; ++j) {
            panel[k * width + j] =
                load_element<T>(b.data, origin + (first + j) * b.line_step + k * b.k_step);
          }
        }
      }
    }
  }

  const matrix::gemm_problem<T>& problem_;
  gemm_loop<T> loop_;
  int pitch_;
  T* rows_;
  T* columns_;
};

// Large tiles pack less, and small ones share the work more evenly.
template <class T>
matrix::tile_shape tile_shape_for(const matrix::gemm_problem<T>& problem, u64 threads,
                                  int panel_columns) {
  constexpr u64 most_rows = 1026;
  constexpr u64 most_columns = 2048 / sizeof(T);
  constexpr double packing_cost = 200.0 / sizeof(T);  // of one element, in multiply-adds
  const auto side = [](u64 lines, u64 parts, int step) {
    return divide_up(divide_up(lines, parts), static_cast<u64>(step)) * static_cast<u64>(step);
  };
  const u64 tries = min(threads, u64{16});
  matrix::tile_shape best{};
  double least_time = 0;
  for (u64 i = 0; i < tries * tries; ++i) {
    const u64 rows = side(problem.rows, divide_up(problem.rows, most_rows) + i / tries, gemm_rows);
    const u64 columns =
        side(problem.columns, divide_up(problem.columns, most_columns) + i % tries, panel_columns);
    const u64 tiles =
        problem.batches * divide_up(problem.rows, rows) * divide_up(problem.columns, columns);
    // Cores are rarely equally fast, so the others wait for about half of the last turn.
    const double turns =
        static_cast<double>(divide_up(tiles * problem.chunks(), threads)) + (threads > 1 ? 0.5 : 0);
    const double time = turns * (static_cast<double>(rows * columns) +
                                 packing_cost * static_cast<double>(rows + columns));
    if (i != 0 && time >= least_time) continue;
    least_time = time;
    best = {static_cast<int>(rows), static_cast<int>(columns)};
  }
  return best;
}

template <class T>
void solve(const on_cpu& where, matrix::gemm_problem<T> problem) {
  // The plan's estimates are in floating point too.
  const default_float_mode mode;
  const auto loop = loop_for<gemm_loop<T>>(where.instruction_set());
  const auto width = static_cast<u64>(loop.panel_columns);
  const bool is_narrow = min(problem.rows, problem.columns) < width / 2;
  if (is_narrow ? problem.rows > problem.columns : !problem.has_rows_along_memory())
    problem = problem.transposed();

  // A multiply-add takes about a sixteenth of the time of a sum's term.
  const u64 terms = problem.batches * max(problem.rows, u64{gemm_rows}) * problem.columns *
                    (problem.depth / 16 + 1);
  const int threads = thread_count(where, terms, tuned(where, {1 << 17, 1}));
  gemm_tuning tuning = where.tuning().gemm;
  const auto workers = static_cast<u64>(tuning.grid != 0 ? tuning.grid : threads);
  const matrix::tile_shape shape = tile_shape_for(problem, workers, loop.panel_columns);
  matrix::gemm_plan<T> plan(problem, shape, {1, 1}, workers, tuning);
  // With tiles to spare, each is a worker of its own, and a faster thread takes more of them.
  const bool takes_tiles = tuning.schedule == schedule::automatic && tuning.grid == 0 &&
                           (plan.work.blocks >= 3 * workers || problem.chunks() == 1);
  if (takes_tiles) {
    tuning.schedule = schedule::data_parallel;
    plan = matrix::gemm_plan<T>(problem, shape, {1, 1}, plan.work.blocks, tuning);
  }

  // All memory comes first, so that a failure leaves C as it was.
  const u64 packed_bytes = panel_multiplier<T>::bytes_for(plan);
  const u64 slots_bytes =
      takes_tiles ? static_cast<u64>(threads) * plan.slot_bytes : plan.workspace_bytes();
  const kept_memory memory(static_cast<u64>(threads) * packed_bytes + slots_bytes);
  plan.workspace = memory.get() + static_cast<u64>(threads) * packed_bytes;
  std::atomic<u64> threads_started{0};
  run_jobs(threads, plan.work.workers, divide_up(plan.work.workers, u64{1024} * workers),
           [&](task_queue& tasks) {
             const u64 thread = threads_started++;
             panel_multiplier<T> own(plan, loop, memory.get() + thread * packed_bytes);
             tasks.for_each([&](u64 worker) {
               matrix::work_through(plan, worker, 0, takes_tiles ? thread : worker, own, own);
             });
           });
  if (!plan.work.may_split()) return;

  const auto tile_rows = static_cast<u64>(plan.shape.rows);
  run_jobs(threads, plan.work.workers * tile_rows, gemm_rows, [&](task_queue& tasks) {
    tasks.for_each([&](u64 job) {
      const u64 block = plan.work.block_left_open_by(job / tile_rows);
      if (block == plan.work.blocks) return;
      const matrix::tile it = plan.tile_of(block, 0);
      matrix::tile_walk walk(plan, it, static_cast<int>(job % tile_rows) * it.columns, 1);
      for (int left = it.columns; left > 0 && walk.is_inside(); --left, walk.advance()) {
        matrix::merge_parts(plan, job / tile_rows, block, 0, walk.element, walk.place);
      }
    });
  });
}

}  // namespace reprosum::detail::cpu
