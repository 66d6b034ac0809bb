// Exact products with double factors or results, on the double tensor cores.
//
// Each 16 elements of a line are split into high parts on one grid, and the low parts that are
// left. The tensor cores sum the high parts' products exactly, and the other products are so small
// that a plain sum will do. That is the scheme of Ozaki, Ogita, Oishi and Rump, "Error-free
// transformations of matrix multiplication by using fast routines of matrix multiplication and its
// applications" (2012). Its bound comes from the lines' norms. Where those say too little, as they
// do of exact zeros and of badly scaled factors, the tile is done again in chains on the ordinary
// cores.
#pragma once

#include "exact_stages.hpp"

namespace reprosum::detail::cuda::hopper {

// Each warp has 32 x 16 elements, as 2 x 2 tiles of the instruction.
class exact_doubles {
 public:
  static constexpr int threads = 128;
  static constexpr int rows = 64;
  static constexpr int columns = 32;
  static constexpr int resident_groups = 2;

 private:
  using stages = exact_stages<double, rows, columns, 16, threads, 4>;
  static constexpr int pitch = stages::a_copier::start_of(1);
  static constexpr int own_elements = rows * columns / threads;

  // In shared memory, each thread's own.
  struct results {
    detail::estimate sums[own_elements][threads];
    u32 specials[own_elements][threads];

    REPROSUM_DEVICE_FUNCTION static int element(int i) {
      return (first_row() + own_quad() + 8 * row_of(i)) * columns + first_column() +
             2 * own_quarter() + column_of(i);
    }
    REPROSUM_DEVICE_FUNCTION kernels::element_estimate estimate(int i) const {
      return {sums[i][threadIdx.x], specials[i][threadIdx.x]};
    }
    REPROSUM_DEVICE_FUNCTION void set(int i, const kernels::element_estimate& it) {
      sums[i][threadIdx.x] = it.sum;
      specials[i][threadIdx.x] = it.special;
    }
  };

 public:
  static constexpr std::size_t shared_bytes = max(stages::bytes, sizeof(results));

  static std::size_t held_bytes(number_type /*factors*/) { return sizeof(double); }

  REPROSUM_DEVICE_FUNCTION void run(group<1>& group, const exact_arguments& given,
                                    const kernels::exact_task& task) {
    const kernels::exact_plan& plan = given.plan;
    auto& own = *static_cast<results*>(exact_shared_memory());
    const kernels::tile_finisher finisher(group, plan, task, own);
    const auto depth = static_cast<i64>(task.end_k - task.first_k);
    u32 open = (1U << own_elements) - 1;
    // A part of a tile cannot tell whether its bound will do.
    bool takes_chains = task.slot != nullptr || wary_ != 0;
    wary_ = max(wary_ - 1, 0);
    for (;; takes_chains = true) {
      takes_chains ? multiply_by<chains>(given, task, own) : multiply_by<splits>(given, task, own);
      open = finisher.take(open);
      // Redoing about a hundred long elements one by one takes as long as the chains do.
      if (takes_chains || __syncthreads_count(open != 0) * (depth + 1024) <= 100 * depth) break;
      if (threadIdx.x == 0) count_slow_path(plan.counts.whole_tiles);
      wary_ = 3;
    }
    finisher.redo(open);
  }

 private:
  REPROSUM_DEVICE_FUNCTION static int first_row() { return own_warp() / 2 * 32; }
  REPROSUM_DEVICE_FUNCTION static int first_column() { return own_warp() % 2 * 16; }

  // Element i is sum i % 4 of the instruction's tile (i / 8, i / 4 % 2). These give its row among
  // the lane's four, and its column past the lane's first.
  REPROSUM_DEVICE_FUNCTION static int row_of(int i) { return i / 8 * 2 + i / 2 % 2; }
  REPROSUM_DEVICE_FUNCTION static int column_of(int i) { return i / 4 % 2 * 8 + i % 2; }

  // The lane's four of one line in each eight, as every `apart`-th value.
  template <int apart>
  REPROSUM_DEVICE_FUNCTION static void read(const double* first, int line, double* values) {
    const auto* at = reinterpret_cast<const vector<double>*>(
        first + (8 * line + own_quad()) * pitch + 4 * own_quarter());
    REPROSUM_UNROLL
    for (int i = 0; i < 2; ++i) {
      const vector<double> two = at[i];
      values[2 * i * apart] = two.at[0];
      values[(2 * i + 1) * apart] = two.at[1];
    }
  }

  // A lane reads other columns than those of its sums.
  REPROSUM_DEVICE_FUNCTION static double of_own_column(const double (&of_lines)[2], int i) {
    return __shfl_sync(all_lanes, of_lines[i / 4 % 2], 4 * (2 * own_quarter() + i % 2));
  }

  template <class Sums>
  REPROSUM_DEVICE_FUNCTION static void multiply_by(const exact_arguments& given,
                                                   const kernels::exact_task& task, results& own) {
    Sums sums;
    stages::for_each(given, task,
                     [&](const double* a, const double* b, int /*reach*/) REPROSUM_LAMBDA {
                       sums.add_step(a + first_row() * pitch, b + first_column() * pitch);
                     });
    sums.store(own, task.end_k - task.first_k);
  }

  // With m a power of two above a line's 16 elements, a row's grid is 2^-24 m and a column's 2^-25
  // m. The high parts' products add up to 2^53 of the two grids' product at most, so their sum is
  // exact. The low parts have a norm of up to twice their grid. A column's go through 32 roundings
  // in the tensor cores and a row's through 16, and both through up to 5 more until the pair is
  // made normal. The pair's own rests lose under 64 u^2 M in each step. Cauchy and Schwarz's
  // inequality takes all that from the steps to the whole lines.
  class splits {
   public:
    REPROSUM_DEVICE_FUNCTION void add_step(const double* first_a, const double* first_b) {
      double b_high[2][4];
      double b_low[2][4];
      REPROSUM_UNROLL
      for (int j = 0; j < 2; ++j) {
        double b[4];
        read<1>(first_b, j, b);
        columns_[j].split<25, 1>(b, b_high[j], b_low[j]);
      }
      REPROSUM_UNROLL
      for (int i = 0; i < 2; ++i) {
        double a[8];
        double a_high[8];
        double a_low[8];
        REPROSUM_UNROLL
        for (int half = 0; half < 2; ++half) {
          read<2>(first_a, 2 * i + half, a + half);
          rows_[2 * i + half].split<24, 2>(a + half, a_high + half, a_low + half);
        }
        REPROSUM_UNROLL
        for (int j = 0; j < 2; ++j) {
          double high[4] = {};
          double low[4];
          auto* pairs = pairs_ + 8 * i + 4 * j;
          multiply_add_tiles(high, a_high, b_high[j]);
          REPROSUM_UNROLL
          for (int at = 0; at < 4; ++at)
            pairs[at][0] = add_in_order(pairs[at][0], high[at], low[at]);
          multiply_add_tiles(low, a, b_low[j]);
          multiply_add_tiles(low, a_low, b_high[j]);
          REPROSUM_UNROLL
          for (int at = 0; at < 4; ++at) pairs[at][1] = add(pairs[at][1], low[at]);
        }
      }
      if (++steps_ % 4 != 0) return;
      REPROSUM_UNROLL
      for (double* pair : pairs_) pair[0] = add_in_order(pair[0], pair[1], pair[1]);
    }

    REPROSUM_DEVICE_FUNCTION void store(results& own, u64 depth) {
      const double of_pairs = multiply(static_cast<double>(static_cast<i64>(depth + 16)), 0x1p-104);
      double row_norms[4];
      double row_grids[4];
      double column_norms[2];
      double column_grids[2];
      REPROSUM_UNROLL
      for (int i = 0; i < 4; ++i) rows_[i].finish(row_norms[i], row_grids[i]);
      REPROSUM_UNROLL
      for (int j = 0; j < 2; ++j) columns_[j].finish(column_norms[j], column_grids[j]);
      REPROSUM_UNROLL
      for (int i = 0; i < own_elements; ++i) {
        const double norm = row_norms[row_of(i)];
        const double of_row =
            multiply_add(row_grids[row_of(i)], 22 * 0x1p-53, multiply(norm, of_pairs));
        const double lost =
            multiply_add(multiply(norm, 38 * 0x1p-53), of_own_column(column_grids, i),
                         multiply(of_row, of_own_column(column_norms, i)));
        own.set(i, {{{pairs_[i][0], pairs_[i][1]}, lost}, all_finite});
      }
    }

   private:
    // Dekker's two-sum. Doubles' additions share their unit with the tensor cores, so it pays to
    // find the larger term in integers.
    REPROSUM_DEVICE_FUNCTION static double add_in_order(double a, double b, double& rest) {
      const bool is_a =
          static_cast<u32>(__double2hiint(a)) << 1 > static_cast<u32>(__double2hiint(b)) << 1;
      const double sum = add(a, b);
      rest = subtract(is_a ? b : a, subtract(sum, is_a ? a : b));
      return sum;
    }

    // m is at least 2^-450, which leaves underflows far below the bound. What is too large, or not
    // finite, makes the norm so.
    class line_splitter {
     public:
      template <int bits, int apart>
      REPROSUM_DEVICE_FUNCTION void split(const double* values, double* high, double* low) {
        constexpr int one = 1 << 20;  // in the exponent of a double's upper word
        int largest = (1023 - 451) * one;
        REPROSUM_UNROLL
        for (int i = 0; i < 4; ++i) {
          largest = max(largest, __double2hiint(values[i * apart]) & 0x7FF * one);
          squares_ = multiply_add(values[i * apart], values[i * apart], squares_);
        }
        const int word =
            across_quarters(largest, [](int a, int b) { return max(a, b); }) + (1 - bits) * one;
        const double grid = __hiloint2double(word, 0);
        grid_squares_ = multiply_add(grid, grid, grid_squares_);
        const double offset =
            __hiloint2double(static_cast<int>(static_cast<u32>(word) + 52 * one + one / 2), 0);
        REPROSUM_UNROLL
        for (int i = 0; i < 4; ++i) {
          high[i * apart] = subtract(add(values[i * apart], offset), offset);
          low[i * apart] = subtract(values[i * apart], high[i * apart]);
        }
      }

      // The norms of the line, or of its high parts if that is larger, and of its steps' grids.
      REPROSUM_DEVICE_FUNCTION void finish(double& norm, double& grids) const {
        grids = rough_root(grid_squares_);
        norm = multiply_add(
            grids, 3.0,
            rough_root(across_quarters(squares_, [](double a, double b) { return add(a, b); })));
      }

     private:
      double squares_ = 0;
      double grid_squares_ = 0;
    };

    double pairs_[own_elements][2] = {};
    line_splitter rows_[4];
    line_splitter columns_[2];
    int steps_ = 0;
  };

  // The steps of product_steps.inc, with each chain's M from the tensor cores.
  class chains {
   public:
    REPROSUM_DEVICE_FUNCTION void add_step(const double* first_a, const double* first_b) {
      double b[2][4];
      REPROSUM_UNROLL
      for (int j = 0; j < 2; ++j) read_magnitudes<1>(first_b, j, b[j], column_units_[j]);
      REPROSUM_UNROLL
      for (int i = 0; i < 2; ++i) {
        double a[8];
        read_magnitudes<2>(first_a, 2 * i, a, row_units_[2 * i]);
        read_magnitudes<2>(first_a, 2 * i + 1, a + 1, row_units_[2 * i + 1]);
        double offsets[2][4] = {};
        double sums[8][2];
        REPROSUM_UNROLL
        for (int j = 0; j < 2; ++j) multiply_add_tiles(offsets[j], a, b[j]);
        REPROSUM_UNROLL
        for (int at = 0; at < 8; ++at) {
          double& offset = offsets[at / 4][at % 4];
          magnitudes_[8 * i + at] = add(magnitudes_[8 * i + at], offset);
          sums[at][0] = offset = offset_for(offset);
          sums[at][1] = 0;
        }
        add_products(first_a + (16 * i + own_quad()) * pitch, first_b + 2 * own_quarter() * pitch,
                     sums);
        REPROSUM_UNROLL
        for (int at = 0; at < 8; ++at) {
          sums[at][0] = subtract(sums[at][0], offsets[at / 4][at % 4]);
          merge_pairs(pairs_[8 * i + at], sums[at]);
        }
      }
    }

    REPROSUM_DEVICE_FUNCTION void store(results& own, u64 depth) {
      const auto least = [](double a, double b) { return smaller(a, b); };
      REPROSUM_UNROLL
      for (double& it : row_units_) it = across_quarters(it, least);
      REPROSUM_UNROLL
      for (double& it : column_units_) it = across_quarters(it, least);
      REPROSUM_UNROLL
      for (int i = 0; i < own_elements; ++i) {
        const kernels::element_sums sums{
            {pairs_[i][0], pairs_[i][1]},
            magnitudes_[i],
            multiply(row_units_[row_of(i)], of_own_column(column_units_, i))};
        own.set(i, sums.within(product_bound::of_pair(depth)));
      }
    }

   private:
    template <int apart>
    REPROSUM_DEVICE_FUNCTION static void read_magnitudes(const double* first, int line,
                                                         double* values, double& unit) {
      read<apart>(first, line, values);
      REPROSUM_UNROLL
      for (int i = 0; i < 4; ++i) {
        values[i * apart] = magnitude_of_real(values[i * apart]);
        unit = smaller(unit, unit_of(values[i * apart]));
      }
    }

    REPROSUM_DEVICE_FUNCTION static void add_products(const double* a, const double* b,
                                                      double (&sums)[8][2]) {
#pragma unroll 2
      for (int k = 0; k < 16; k += 2) {
        REPROSUM_UNROLL
        for (int at = 0; at < 8; ++at) {
          const auto x = *reinterpret_cast<const vector<double>*>(a + 8 * row_of(at) * pitch + k);
          const auto y = *reinterpret_cast<const vector<double>*>(b + column_of(at) * pitch + k);
          add_to_chain(sums[at], x.at[0], y.at[0]);
          add_to_chain(sums[at], x.at[1], y.at[1]);
        }
      }
    }

    double pairs_[own_elements][2] = {};
    double magnitudes_[own_elements] = {};
    double row_units_[4] = {no_unit, no_unit, no_unit, no_unit};
    double column_units_[2] = {no_unit, no_unit};
  };

  // After a tile that needed the chains, so many more start with them.
  int wary_ = 0;
};

}  // namespace reprosum::detail::cuda::hopper
