// A matrix product for any device, and the merge of the tiles that a schedule splits. The merge
// is a launch of its own, so no group waits for another, and any grid is safe.
#pragma once

#include "../../problem/gemm/worker.hpp"

namespace reprosum::detail::kernels {

// The group is a square of `side` work-items, each with 4 x 4 elements of the tile.
template <class T>
struct gemm_kernel {
  static constexpr int resident_items = 512;
  static constexpr int own_lines = 4;
  static constexpr int step = 16;  // of k
  static constexpr int longest_side = 16;

  matrix::gemm_plan<T> plan;

  // A spare element keeps consecutive k in different banks.
  static constexpr std::size_t shared_bytes(int side) {
    return 2 * step * static_cast<std::size_t>(own_lines * side + 1) * sizeof(T);
  }

  template <class Group>
  REPROSUM_FUNCTION void operator()(Group& group) const {
    multiplier<Group> own{plan.problem, group, plan.shape.rows / own_lines};
    const auto worker = static_cast<u64>(group.index());
    matrix::work_through(plan, worker, 0, worker, group, own);
  }

 private:
  template <class Group>
  struct multiplier {
    const matrix::gemm_problem<T>& problem;
    Group& group;
    int side;

    REPROSUM_FUNCTION void start(const matrix::tile& /*it*/, u64 /*first_k*/, u64 /*depth*/) const {
    }

    REPROSUM_FUNCTION bool multiply(const matrix::tile& it, u64 first_k, int depth,
                                    T* plane) const {
      const int lines = own_lines * side;
      T* rows = static_cast<T*>(group.shared());
      T* columns = rows + step * (lines + 1);
      const int row = group.item() / side;
      const int column = group.item() % side;
      T sums[own_lines][own_lines] = {};
      for (int done = 0; done < depth; done += step) {
        const u64 k = first_k + static_cast<u64>(done);
        const int steps = min(int{step}, depth - done);
        load(problem.a, problem.a.at(it.batch, it.first_row, k), it.rows, steps, rows);
        load(problem.b, problem.b.at(it.batch, it.first_column, k), it.columns, steps, columns);
        group.barrier();
        for (int at = 0; at < steps * (lines + 1); at += lines + 1) {
          REPROSUM_UNROLL
          for (int i = 0; i < own_lines; ++i) {
            REPROSUM_UNROLL
            for (int j = 0; j < own_lines; ++j) {
              sums[i][j] = multiply_add(rows[at + row + i * side], columns[at + column + j * side],
                                        sums[i][j]);
            }
          }
        }
        group.barrier();
      }
      REPROSUM_UNROLL
      for (int i = 0; i < own_lines; ++i) {
        REPROSUM_UNROLL
        for (int j = 0; j < own_lines; ++j)
          plane[(row + i * side) * lines + column + j * side] = sums[i][j];
      }
      return false;
    }

    // Neighbouring work-items read neighbouring elements, whichever way those lie.
    REPROSUM_FUNCTION void load(const matrix::factor& from, i64 origin, int own, int steps,
                                T* to) const {
      const int lines = own_lines * side;
      const bool along_k = magnitude_of(from.k_step) <= magnitude_of(from.line_step);
      for (int i = group.item(); i < step * lines; i += group.size()) {
        const int line = along_k ? i / step : i % lines;
        const int k = along_k ? i % step : i / lines;
        to[k * (lines + 1) + line] =
            line < own && k < steps
                ? load_element<T>(from.data, origin + line * from.line_step + k * from.k_step)
                : T{0};
      }
    }
  };
};

// Each group of the product's launch has `stretches` groups here, for the tile that it left open.
template <class T>
struct merge_tiles_kernel {
  static constexpr int resident_items = 1024;

  matrix::gemm_plan<T> plan;
  int stretches;

  template <class Group>
  REPROSUM_FUNCTION void operator()(Group& group) const {
    const int opener = group.index() / stretches;
    const auto worker = static_cast<u64>(opener / plan.cluster_size());
    const int member = opener % plan.cluster_size();
    const u64 block = plan.work.block_left_open_by(worker);
    if (block == plan.work.blocks) return;
    const matrix::tile it = plan.tile_of(block, member);
    matrix::tile_walk walk(plan, it, group.index() % stretches * group.size() + group.item(),
                           stretches * group.size());
    for (; walk.is_inside(); walk.advance()) {
      matrix::merge_parts(plan, worker, block, member, walk.element, walk.place);
    }
  }
};

}  // namespace reprosum::detail::kernels
