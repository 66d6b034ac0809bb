// Picks and launches the kernel of a chained product of halves.
#pragma once

#include <limits>

#include "half_kernel.hpp"
#include "launcher.hpp"

namespace reprosum::detail::cuda::hopper {

// Copies a factor's rows, as they lie in memory, to where the copy engine can read them.
struct align_factor_kernel {
  static constexpr int resident_items = 1536;

  const std::uint16_t* from;
  i64 steps[3];    // of elements, rows and batches
  u64 extents[3];  // likewise
  vector<std::uint16_t>* to;

  [[nodiscard]] REPROSUM_FUNCTION u64 row_vectors() const { return divide_up(extents[0], u64{8}); }
  [[nodiscard]] REPROSUM_FUNCTION u64 vectors() const {
    return row_vectors() * extents[1] * extents[2];
  }

  template <class Group>
  REPROSUM_FUNCTION void operator()(Group& group) const {
    kernels::for_each_index(group, vectors(), [&](u64 i) REPROSUM_LAMBDA {
      const u64 row = i / row_vectors();
      const u64 first = i % row_vectors() * 8;
      const std::uint16_t* start = from + static_cast<i64>(row / extents[1]) * steps[2] +
                                   static_cast<i64>(row % extents[1]) * steps[1];
      vector<std::uint16_t> eight;
      REPROSUM_UNROLL
      for (u64 j = 0; j < 8; ++j)
        eight.at[j] = first + j < extents[0] ? start[static_cast<i64>(first + j) * steps[0]] : 0;
      to[i] = eight;
    });
  }
};

// One factor, as the kernel reads it.
template <class Queue>
class half_factor {
 public:
  CUtensorMap map;
  bool along_k;
  u32 box_rows;

  half_factor(const matrix::gemm_problem& problem, const matrix::factor& it, u64 lines)
      : problem_(problem), it_(it), lines_(lines) {
    along_k = problem.depth == 1 ? lines == 1 || it.line_step != 1 : it.lies_along_k(lines);
    box_rows = along_k ? static_cast<u32>(min(divide_up(lines, u64{8}) * 8, u64{64})) : 64;
    is_described_ = try_to_describe();
  }

  // Views that repeat their elements could need far more memory than they have.
  [[nodiscard]] bool can_be_read() const {
    if (is_described_) return true;
    const align_factor_kernel copy = copier();
    double span = 1;
    double elements = 1;
    for (int i = 0; i < 3; ++i) {
      if (copy.extents[i] > longest_extent) return false;
      span += static_cast<double>(magnitude_of(copy.steps[i])) *
              static_cast<double>(copy.extents[i] - 1);
      elements *= static_cast<double>(copy.extents[i]);
    }
    return elements <= max(span, 0x1p26);
  }

  void align(Queue& own, dispatch::temporary use) {
    if (is_described_) return;
    align_factor_kernel copy = copier();
    copy.to = dispatch::temporary_array<vector<std::uint16_t>>(own, use, copy.vectors());
    own.launch(copy, dispatch::shape_for_items(own, copy.vectors()));
    const auto pitch = static_cast<i64>(copy.row_vectors() * 8);
    it_ = {copy.to, it_.batch_step != 0 ? pitch * static_cast<i64>(copy.extents[1]) : 0,
           along_k ? pitch : 1, along_k ? 1 : pitch};
    if (!try_to_describe()) check(cudaErrorInvalidValue, "describe a matrix to the copy engine");
  }

 private:
  bool try_to_describe() {
    return along_k ? describe<half_slabs<64, true>>(map, it_, lines_, problem_.depth,
                                                    problem_.batches, box_rows)
                   : describe<half_slabs<64, false>>(map, it_, lines_, problem_.depth,
                                                     problem_.batches);
  }

  [[nodiscard]] align_factor_kernel copier() const {
    return {static_cast<const std::uint16_t*>(it_.data),
            {along_k ? it_.k_step : it_.line_step, along_k ? it_.line_step : it_.k_step,
             it_.batch_step},
            {along_k ? problem_.depth : lines_, along_k ? lines_ : problem_.depth,
             it_.batch_step != 0 ? problem_.batches : 1},
            nullptr};
  }

  const matrix::gemm_problem& problem_;
  matrix::factor it_;
  u64 lines_;
  bool is_described_;
};

template <int rows, int columns, class Queue>
bool launch_half_tiles(Queue& own, const matrix::gemm_problem& problem, gemm_tuning tuning) {
  cluster_shape& cluster = tuning.cluster;
  using tiles = half_tiles<rows, columns>;
  using launcher = hopper::launcher<half_kernel<tiles>, tiles::threads, tiles::shared_bytes>;
  if (!launcher::is_usable()) return false;
  half_factor<Queue> a(problem, problem.a, problem.rows);
  half_factor<Queue> b(problem, problem.b, problem.columns);
  if (!a.can_be_read() || !b.can_be_read()) return false;
  // A short product would not repay its cluster's barriers.
  if (cluster.rows == 0)
    cluster = {problem.depth > 1024 && has_pairs(own, problem.rows, rows) ? 2 : 1, 1};
  const matrix::chained_plan<float> whole(launcher::plan(own, problem, {rows, columns}, tuning),
                                          problem.chunks() > 1 || !half_writer::suits(problem));
  a.align(own, dispatch::temporary::aligned_x);
  b.align(own, dispatch::temporary::aligned_y);
  dispatch::run_gemm(own, whole, [&](const matrix::chained_plan<float>& plan) {
    half_arguments given{{a.map, b.map},
                         {},
                         {a.along_k, b.along_k},
                         (rows / 64 * a.box_rows + columns / 64 * b.box_rows) * 128,
                         false,
                         plan};
    given.has_a_short_way = half_writer::has_a_short_way(problem, given.c_map);
    launcher::launch(own, plan, given, true);
  });
  return true;
}

// Returns false if the portable kernel must do it.
template <class Queue>
bool launch_halves(Queue& own, matrix::gemm_problem problem) {
  if (problem.depth == 0) return false;
  gemm_tuning tuning = own.tuning().gemm;
  if (!problem.has_rows_along_memory()) {
    problem = problem.transposed();
    std::swap(tuning.cluster.rows, tuning.cluster.columns);
  }
  // The fastest way, by the cycles that a tile, each of its steps of k, and a merge take on an
  // H200.
  const u64 units = dispatch::limit_groups(own.limits().compute_units, own.tuning());
  const auto depth = static_cast<double>(min(problem.depth, u64{matrix::chunk_length}));
  const schedule given = tuning.schedule;
  double least = std::numeric_limits<double>::max();
  bool (*fastest)(Queue&, const matrix::gemm_problem&, gemm_tuning) = nullptr;
  const auto consider = [&](auto launch, matrix::tile_shape shape, double of_tile, double of_step) {
    for (const schedule kind :
         {given == schedule::automatic ? schedule::data_parallel : given, given}) {
      const bool merges = kind != schedule::data_parallel && problem.chunks() > 1;
      const double cycles =
          longest_share(problem, shape, {kind, tuning.grid}, units) * (of_tile + of_step * depth) +
          (merges ? 25000 : 0);
      if (cycles >= least) continue;
      least = cycles;
      fastest = launch;
      tuning.schedule = kind;
    }
  };
  consider(launch_half_tiles<128, 256, Queue>, {128, 256}, 3000, 16);
  consider(launch_half_tiles<128, 128, Queue>, {128, 128}, 2000, 8.5);
  consider(launch_half_tiles<64, 64, Queue>, {64, 64}, 1500, 5);
  return fastest(own, problem, tuning);
}

}  // namespace reprosum::detail::cuda::hopper
