// An exact matrix product for any device: in square tiles, or read in place for a few columns. The
// merge of the tiles that a schedule splits is a launch of its own, so no group waits for another,
// and any grid is safe.
#pragma once

#include "../primitives/gemm_finish.hpp"
#include "../primitives/gemm_slabs.hpp"

namespace reprosum::detail::kernels {

// The group is a square of `side` work-items, each with a square of the tile's elements.
template <bool is_plain>
struct exact_gemm_kernel {
  static constexpr int resident_items = 256;
  static constexpr int own_lines = is_plain ? 4 : 2;
  static constexpr int longest_side = 16;

  using slabs = gemm_slabs<double>;

  exact_plan plan;

  // The slabs and the lines' units.
  static constexpr std::size_t shared_bytes(int side) {
    const int lines = own_lines * side;
    return max(slabs::bytes(lines) + 2 * static_cast<std::size_t>(lines) * sizeof(double),
               redo_bytes(side * side));
  }

  template <class Group>
  REPROSUM_FUNCTION void operator()(Group& group) const {
    for_each_task(plan, static_cast<u64>(group.index()),
                  [&](const exact_task& task) REPROSUM_LAMBDA {
                    const int side = plan.shape.rows / own_lines;
                    // Merging the slabs' sums into a pair loses far less than one more addition
                    // would.
                    own_square own{side,
                                   group.item() / side,
                                   group.item() % side,
                                   is_plain ? product_bound::of_plain_sum(slabs::step + 1)
                                            : product_bound::of_pair(task.end_k - task.first_k),
                                   {}};
                    multiply(group, task, own);
                    const tile_finisher finisher(group, plan, task, own);
                    finisher.redo(finisher.take((1U << own_lines * own_lines) - 1));
                  });
  }

 private:
  // Its rows and its columns lie `side` apart.
  struct own_square {
    int side;
    int row;
    int column;
    product_bound bound;
    element_sums sums[own_lines * own_lines];

    [[nodiscard]] REPROSUM_FUNCTION int element(int i) const {
      return (row + i / own_lines * side) * own_lines * side + column + i % own_lines * side;
    }
    [[nodiscard]] REPROSUM_FUNCTION element_estimate estimate(int i) const {
      return sums[i].within(bound);
    }
  };

  template <class Group>
  REPROSUM_FUNCTION void multiply(Group& group, const exact_task& task, own_square& square) const {
    const matrix::tile& it = task.it;
    const slabs held(group.shared(), plan.shape.rows);
    const int lines = held.lines;
    const int side = square.side;
    const int row = square.row;
    const int column = square.column;
    // Those of the rows, and then those of the columns.
    double* units = held.columns + slabs::step * held.pitch();
    for (int i = group.item(); i < 2 * lines; i += group.size()) units[i] = no_unit;

    element_sums own[own_lines][own_lines] = {};
    for (u64 k = task.first_k; k < task.end_k; k += slabs::step) {
      const auto steps = static_cast<int>(min(task.end_k - k, u64{slabs::step}));
      held.load(group, plan.problem, it, k, steps);
      for (int i = group.item(); i < 2 * lines; i += group.size()) {
        const double* line = i < lines ? held.rows + i : held.columns + (i - lines);
        double unit = units[i];
        for (int at = 0; at < steps; ++at) unit = smaller(unit, unit_of(line[at * held.pitch()]));
        units[i] = unit;
      }
      REPROSUM_UNROLL
      for (int i = 0; i < own_lines; ++i) {
        if (row + i * side >= it.rows || column >= it.columns) continue;
        add_slab(own[i], held.rows + row + i * side, held.columns + column, side, held.pitch(),
                 steps);
      }
      group.barrier();
    }
    group.barrier();
    REPROSUM_UNROLL
    for (int i = 0; i < own_lines; ++i) {
      REPROSUM_UNROLL
      for (int j = 0; j < own_lines; ++j) {
        own[i][j].unit = detail::multiply(units[row + i * side], units[lines + column + j * side]);
        square.sums[i * own_lines + j] = own[i][j];
      }
    }
  }

  // For one row, and columns that lie `side` apart.
  REPROSUM_FUNCTION void add_slab(element_sums (&own)[own_lines], const double* row,
                                  const double* columns, int side, int pitch, int steps) const {
    double magnitudes[own_lines] = {};
    double chains[own_lines][2] = {};
    for (int at = 0; at < steps * pitch; at += pitch) {
      REPROSUM_UNROLL
      for (int j = 0; j < own_lines; ++j) {
        const double b = columns[at + j * side];
        magnitudes[j] =
            multiply_add(magnitude_of_real(row[at]), magnitude_of_real(b), magnitudes[j]);
        if constexpr (is_plain) chains[j][0] = multiply_add(row[at], b, chains[j][0]);
      }
    }
    if constexpr (!is_plain) {
      REPROSUM_UNROLL
      for (int j = 0; j < own_lines; ++j) chains[j][0] = offset_for(magnitudes[j]);
      for (int at = 0; at < steps * pitch; at += pitch) {
        REPROSUM_UNROLL
        for (int j = 0; j < own_lines; ++j)
          add_to_chain(chains[j], row[at], columns[at + j * side]);
      }
      REPROSUM_UNROLL
      for (int j = 0; j < own_lines; ++j)
        chains[j][0] = subtract(chains[j][0], offset_for(magnitudes[j]));
    }
    REPROSUM_UNROLL
    for (int j = 0; j < own_lines; ++j) {
      merge_pairs(own[j].pair, chains[j]);
      own[j].magnitude = add(own[j].magnitude, magnitudes[j]);
    }
  }
};

struct one_element {
  int place;
  element_estimate found;

  [[nodiscard]] REPROSUM_FUNCTION int element(int /*i*/) const { return place; }
  [[nodiscard]] REPROSUM_FUNCTION element_estimate estimate(int /*i*/) const { return found; }
};

// A tile is some rows of one column, and has no more rows than the group has work-items.
struct exact_gemv_kernel {
  static constexpr int resident_items = 768;

  exact_plan plan;

  template <class Group>
  REPROSUM_FUNCTION void operator()(Group& group) const {
    for_each_task(
        plan, static_cast<u64>(group.index()), [&](const exact_task& task) REPROSUM_LAMBDA {
          auto* sums = static_cast<element_sums*>(group.shared());
          const gemm_dots dots{task.it.index_of(0, 0), plan.shape.rows, task.it.rows, task.first_k,
                               task.end_k};
          const product_bound bound = dots.multiply<true>(group, plan.problem, sums);
          const bool has_row = group.item() < task.it.rows;
          const one_element own{group.item(),
                                has_row ? sums[group.item()].within(bound) : element_estimate{}};
          const tile_finisher finisher(group, plan, task, own);
          finisher.redo(finisher.take(has_row ? 1 : 0));
        });
  }
};

// Each group of the product's launch has `stretches` groups here, for the tile that it left open.
// Together they have a work-item for each element.
struct merge_estimates_kernel {
  static constexpr int resident_items = 768;

  exact_plan plan;
  int stretches;

  template <class Group>
  REPROSUM_FUNCTION void operator()(Group& group) const {
    const auto worker = static_cast<u64>(group.index() / stretches);
    const u64 block = plan.work.block_left_open_by(worker);
    if (block == plan.work.blocks) return;
    const exact_task task{plan.tile_of(block, 0), 0, plan.problem.depth, nullptr};
    one_element own{group.index() % stretches * group.size() + group.item(), {}};
    const bool is_inside = own.place / plan.shape.columns < task.it.rows &&
                           own.place % plan.shape.columns < task.it.columns;
    if (is_inside) {
      plan.work.for_each_part(worker, block,
                              [&](u64 owner, const matrix::segment& part) REPROSUM_LAMBDA {
                                own.found.merge(plan.slot_of(owner, part.slot)[own.place]);
                              });
    }
    const tile_finisher finisher(group, plan, task, own);
    finisher.redo(finisher.take(is_inside ? 1 : 0));
  }
};

}  // namespace reprosum::detail::kernels
