#pragma once

#include <string>

#include "../checks.hpp"

namespace reprosum {

/// How a matrix product's (tile, chunk) pairs are shared among groups or threads.
enum class schedule {
  automatic,      ///< whole tiles while each group can have one, and Stream-K for the rest
  data_parallel,  ///< whole tiles only
  stream_k,       ///< an even share of all pairs
};

/// Groups on `rows` neighbouring row tiles share one load of B, and groups on `columns`
/// neighbouring column tiles share one load of A.
struct cluster_shape {
  int rows = 0;
  int columns = 0;
};

/// Changes a matrix product's speed, never its bits. A zero leaves the choice to the library.
struct gemm_tuning {
  reprosum::schedule schedule = reprosum::schedule::automatic;
  /// The groups of the persistent grid, which is rounded up to whole clusters.
  int grid = 0;
  /// Powers of two with a product of up to 8. Only NVIDIA's Hopper GPUs use it.
  cluster_shape cluster = {};
};

namespace detail::matrix {

inline void check_tuning(const gemm_tuning& tuning) {
  constexpr int most_groups = 1 << 16;
  if (tuning.schedule < schedule::automatic || tuning.schedule > schedule::stream_k) {
    refuse_argument("there is no schedule " + std::to_string(static_cast<int>(tuning.schedule)));
  }
  if (tuning.grid < 0 || tuning.grid > most_groups) {
    refuse_argument("the tuning's grid is " + std::to_string(tuning.grid) + ", not 0 to " +
                    std::to_string(most_groups));
  }
  const auto [rows, columns] = tuning.cluster;
  const auto is_legal = [](int side) { return side == 1 || side == 2 || side == 4 || side == 8; };
  if ((rows == 0 && columns == 0) || (is_legal(rows) && is_legal(columns) && rows * columns <= 8))
    return;
  refuse_argument("the cluster shape (" + std::to_string(rows) + ", " + std::to_string(columns) +
                  ") is illegal: it needs powers of two with a product of up to 8");
}

}  // namespace detail::matrix
}  // namespace reprosum
