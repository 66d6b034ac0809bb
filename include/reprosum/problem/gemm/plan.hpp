// A product cut into tiles, with its schedule and its workspace. Nothing here can change a bit.
#pragma once

#include "problem.hpp"
#include "schedule.hpp"

namespace reprosum::detail::matrix {

struct tile_shape {
  int rows;
  int columns;
};

// The part of a tile that lies inside C, which for a cluster's member may be nothing.
struct tile {
  u64 batch;
  u64 first_row;
  u64 first_column;
  int rows;
  int columns;

  [[nodiscard]] REPROSUM_FUNCTION element_index index_of(int row, int column) const {
    return {batch, first_row + static_cast<u64>(row), first_column + static_cast<u64>(column)};
  }
};

// Each method's plan adds what a slot holds.
struct gemm_plan {
  gemm_problem problem;
  tile_shape shape;
  cluster_shape cluster;
  u64 row_blocks;
  u64 column_blocks;
  work_schedule work;
  u64 slot_bytes = 0;
  u64 slots_each;
  char* workspace = nullptr;

  // `resident` is how many workers run at once.
  gemm_plan(const gemm_problem& given, tile_shape tiles, cluster_shape members, u64 resident,
            const gemm_tuning& tuning)
      : problem(given),
        shape(tiles),
        cluster(members),
        row_blocks(divide_up(problem.rows, static_cast<u64>(i64{shape.rows} * cluster.rows))),
        column_blocks(
            divide_up(problem.columns, static_cast<u64>(i64{shape.columns} * cluster.columns))) {
    const u64 blocks = problem.batches * row_blocks * column_blocks;
    const u64 units = tuning.schedule == schedule::data_parallel
                          ? blocks
                          : checked_product(blocks, problem.chunks(), "chunks");
    const u64 workers = tuning.grid != 0 ? static_cast<u64>(divide_up(tuning.grid, cluster_size()))
                                         : min(resident, units);
    work = work_schedule(blocks, problem.chunks(), workers, tuning.schedule);
    slots_each = work.may_split() ? 2 : 1;
  }

  [[nodiscard]] REPROSUM_FUNCTION int cluster_size() const {
    return cluster.rows * cluster.columns;
  }
  [[nodiscard]] REPROSUM_FUNCTION int tile_elements() const { return shape.rows * shape.columns; }
  [[nodiscard]] u64 groups() const { return work.workers * static_cast<u64>(cluster_size()); }
  [[nodiscard]] u64 workspace_bytes() const { return groups() * slots_each * slot_bytes; }

  [[nodiscard]] REPROSUM_FUNCTION u64 slot_offset(u64 worker, int member, int which) const {
    const u64 group = worker * static_cast<u64>(cluster_size()) + static_cast<u64>(member);
    return (group * slots_each + min(static_cast<u64>(which), slots_each - 1)) * slot_bytes;
  }

  // Blocks go down bands of a few rows, so that those in flight share their lines in the cache.
  // Members count along a cluster's rows first.
  [[nodiscard]] REPROSUM_FUNCTION tile tile_of(u64 block, int member) const {
    // Dividing takes a device long, so the usual cases do without.
    const auto divide = [](u64& rest, u64 divisor) {
      const u64 quotient = rest < divisor ? 0 : rest / divisor;
      rest -= quotient * divisor;
      return quotient;
    };
    const int cluster_shift = bit_length(static_cast<u64>(cluster.rows)) - 1;
    const int band_shift = 4 - cluster_shift;
    const u64 batch = divide(block, row_blocks * column_blocks);
    const u64 band_start = divide(block, column_blocks << band_shift) << band_shift;
    const u64 height = min(u64{1} << band_shift, row_blocks - band_start);
    u64 column_block = block >> band_shift;
    if (height >> band_shift != 0) {
      block &= height - 1;
    } else {
      column_block = divide(block, height);
    }
    const auto first = [](u64 index, int side, int own, int lines) {
      return (index * static_cast<u32>(side) + static_cast<u32>(own)) * static_cast<u32>(lines);
    };
    const u64 row =
        first(band_start + block, cluster.rows, member & (cluster.rows - 1), shape.rows);
    const u64 column = first(column_block, cluster.columns, member >> cluster_shift, shape.columns);
    tile found{batch, row, column, 0, 0};
    if (row < problem.rows && column < problem.columns) {
      found.rows = static_cast<int>(min(problem.rows - row, static_cast<u64>(shape.rows)));
      found.columns =
          static_cast<int>(min(problem.columns - column, static_cast<u64>(shape.columns)));
    }
    return found;
  }
};

}  // namespace reprosum::detail::matrix
