// A few steps of k of a tile's rows and columns, in shared memory.
#pragma once

#include "../../problem/gemm/plan.hpp"

namespace reprosum::detail::kernels {

// The factors are held as Held. The tile has `lines` rows and as many columns.
template <class Held>
struct gemm_slabs {
  static constexpr int step = 16;  // of k

  Held* rows;
  Held* columns;
  int lines;

  REPROSUM_FUNCTION gemm_slabs(void* shared, int tile_lines)
      : rows(static_cast<Held*>(shared)),
        columns(rows + step * (tile_lines + 1)),
        lines(tile_lines) {}

  REPROSUM_FUNCTION static constexpr std::size_t bytes(int tile_lines) {
    return 2 * step * static_cast<std::size_t>(tile_lines + 1) * sizeof(Held);
  }

  // From one k to the next. A spare element keeps them in different banks.
  [[nodiscard]] REPROSUM_FUNCTION int pitch() const { return lines + 1; }

  // What lies outside the tile, or past `steps`, becomes zero. All work-items call this.
  template <class Group>
  REPROSUM_FUNCTION void load(Group& group, const matrix::gemm_problem& problem,
                              const matrix::tile& it, u64 k, int steps) const {
    const number_type type = problem.factor_type;
    load(group, type, problem.a, problem.a.at(it.batch, it.first_row, k), it.rows, steps, rows);
    load(group, type, problem.b, problem.b.at(it.batch, it.first_column, k), it.columns, steps,
         columns);
    group.barrier();
  }

 private:
  // Neighbouring work-items read neighbouring elements, whichever way those lie.
  template <class Group>
  REPROSUM_FUNCTION void load(Group& group, number_type type, const matrix::factor& from,
                              i64 origin, int own, int steps, Held* to) const {
    const bool along_k = from.lies_along_k(static_cast<u64>(own));
    for (int i = group.item(); i < step * lines; i += group.size()) {
      const int line = along_k ? i / step : i % lines;
      const int k = along_k ? i % step : i / lines;
      to[k * pitch() + line] =
          line < own && k < steps
              ? load_widened<Held>(type, from.data,
                                   origin + line * from.line_step + k * from.k_step)
              : Held{0};
    }
  }
};

}  // namespace reprosum::detail::kernels
