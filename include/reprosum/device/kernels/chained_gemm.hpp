// A chained matrix product for any device, and the merge of the tiles that a schedule splits. The
// merge is a launch of its own, so no group waits for another, and any grid is safe.
#pragma once

#include "../../core/half_step.hpp"
#include "../../problem/gemm/worker.hpp"
#include "../primitives/gemm_slabs.hpp"

namespace reprosum::detail::kernels {

// The group is a square of `side` work-items, each with 4 x 4 elements of the tile. Either
// kind of half for T serves both.
template <class T>
struct chained_gemm_kernel {
  static constexpr int resident_items = 512;
  static constexpr int own_lines = 4;
  static constexpr int longest_side = 16;

  using partial = matrix::partial_t<T>;
  using slabs = gemm_slabs<partial>;
  static_assert(slabs::step == half_step::length);

  matrix::chained_plan<partial> plan;

  static constexpr std::size_t shared_bytes(int side) { return slabs::bytes(own_lines * side); }

  template <class Group>
  REPROSUM_FUNCTION void operator()(Group& group) const {
    multiplier<Group> own{plan.problem, group, plan.shape.rows / own_lines};
    const auto worker = static_cast<u64>(group.index());
    matrix::work_through(plan, worker, 0, worker, group, own);
  }

 private:
  template <class Group>
  struct multiplier {
    const matrix::gemm_problem& problem;
    Group& group;
    int side;

    REPROSUM_FUNCTION void start(const matrix::tile& /*it*/, u64 /*first_k*/, u64 /*depth*/) const {
    }

    REPROSUM_FUNCTION bool multiply(const matrix::tile& it, u64 first_k, int depth,
                                    partial* plane) const {
      const slabs held(group.shared(), own_lines * side);
      const int row = group.item() / side;
      const int column = group.item() % side;
      const partial* rows = held.rows + row;
      const partial* columns = held.columns + column;
      partial sums[own_lines][own_lines] = {};
      for (int done = 0; done < depth; done += slabs::step) {
        const int steps = min(int{slabs::step}, depth - done);
        held.load(group, problem, it, first_k + static_cast<u64>(done), steps);
        if constexpr (is_half<T>) {
          REPROSUM_NO_UNROLL
          for (int own = 0; own < own_lines * own_lines; ++own) {
            const int i = own / own_lines;
            const int j = own % own_lines;
            if (row + i * side >= it.rows || column + j * side >= it.columns) continue;
            sums[i][j] = half_step::of(problem.factor_type, rows + i * side, held.pitch(),
                                       columns + j * side, held.pitch(), steps, sums[i][j]);
          }
        } else {
          for (int at = 0; at < steps * held.pitch(); at += held.pitch()) {
            REPROSUM_UNROLL
            for (int i = 0; i < own_lines; ++i) {
              REPROSUM_UNROLL
              for (int j = 0; j < own_lines; ++j)
                sums[i][j] = multiply_add(rows[at + i * side], columns[at + j * side], sums[i][j]);
            }
          }
        }
        group.barrier();
      }
      REPROSUM_UNROLL
      for (int i = 0; i < own_lines; ++i) {
        REPROSUM_UNROLL
        for (int j = 0; j < own_lines; ++j)
          plane[(row + i * side) * held.lines + column + j * side] = sums[i][j];
      }
      return false;
    }
  };
};

// Each group of the product's launch has `stretches` groups here, for the tile that it left open.
template <class T>
struct merge_tiles_kernel {
  static constexpr int resident_items = 1024;

  matrix::chained_plan<T> plan;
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
    const matrix::chained_epilogue<T> epilogue(plan, it);
    for (; walk.is_inside(); walk.advance()) {
      matrix::merge_parts(plan, worker, block, member, epilogue, walk.element, walk.place);
    }
  }
};

}  // namespace reprosum::detail::kernels
