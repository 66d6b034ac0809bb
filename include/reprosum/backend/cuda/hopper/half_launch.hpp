// Picks and launches the kernel of a chained product of halves.
#pragma once

#include <limits>

#include "half_factor.hpp"

namespace reprosum::detail::cuda::hopper {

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
  // H200. Those of the two smaller tiles are estimates.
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
