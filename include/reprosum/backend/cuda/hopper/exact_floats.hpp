// Exact products of floats and halves on the double tensor cores.
//
// Each element is one plain sum of doubles. Beside it, the far faster bfloat16 tensor cores sum the
// products' magnitudes into its weight, and after each block of k the weight also takes the sum's
// own magnitude. No addition in a block has a result above what the weight took for that block, so
// the error is that of a plain sum one block long, with the weight for its M. That bound does not
// depend on how the factors are scaled or where their zeros lie.
#pragma once

#include "exact_stages.hpp"

namespace reprosum::detail::cuda::hopper {

// Each warp has 32 x 32 elements, or 32 x 8. Where that leaves warps over, they share k. `depth` is
// that of a stage, and `groups` share a multiprocessor, so that one multiplies while another
// finishes.
template <int tile_rows, int tile_columns, int warps, int depth, int ring, int groups>
class exact_floats {
  template <class T>
  using stages = exact_stages<bits_t<T>, tile_rows, tile_columns, depth, 32 * warps, ring>;
  static constexpr int warp_rows = 32;
  static constexpr int warp_columns = min(tile_columns, 32);
  static constexpr int warps_across = tile_columns / warp_columns;
  static constexpr int warps_each = tile_rows / warp_rows * warps_across;
  static constexpr int ways = warps / warps_each;
  static constexpr int own_steps = depth / 16 / ways;  // of a stage
  static constexpr int block_steps = 8;
  static constexpr int own_elements = tile_rows * tile_columns / (32 * warps);

  // What the warps leave in shared memory, with the lines in the order of the lanes.
  struct results {
    static constexpr int pitch = tile_columns + 8;

    double sums[ways][tile_rows][pitch];
    float weights[ways][tile_rows][pitch];
    double units[ways][tile_rows + tile_columns];
  };

 public:
  static constexpr int threads = 32 * warps;
  static constexpr int rows = tile_rows;
  static constexpr int columns = tile_columns;
  static constexpr int resident_groups = groups;
  static constexpr std::size_t shared_bytes = max(stages<float>::bytes, sizeof(results));
  static_assert(shared_bytes >= kernels::redo_bytes(threads));

  static std::size_t held_bytes(number_type factors) { return size_of(factors); }

  REPROSUM_DEVICE_FUNCTION static void run(group<1>& group, const exact_arguments& given,
                                           const kernels::exact_task& task) {
    const kernels::exact_plan& plan = given.plan;
    auto& all = *static_cast<results*>(exact_shared_memory());
    warp_sums sums;
    with_type_within<float>(plan.problem.factor_type, [&](auto type) REPROSUM_LAMBDA {
      using T = typename decltype(type)::type;
      int steps = 0;
      stages<T>::for_each(given, task,
                          [&](const bits_t<T>* a, const bits_t<T>* b, int reach) REPROSUM_LAMBDA {
                            sums.template add_stage<T>(given, a, b, reach);
                            if ((steps += own_steps) % block_steps == 0) sums.end_block();
                          });
    });
    sums.finish(all);
    group.barrier();

    // A weight is cut to a float in each step, which may be subnormal.
    const own_elements_of own{
        all, multiply(static_cast<double>(static_cast<i64>(task.end_k - task.first_k)), 0x1p-148)};
    const kernels::tile_finisher finisher(group, plan, task, own);
    finisher.redo(finisher.take(write_the_clear(plan.problem, task, own)));
  }

 private:
  // The orders of k and of the lines are free, so in each step of 16 a lane takes a square of four
  // neighbouring lines and four neighbouring k.
  class warp_sums {
   public:
    template <class T>
    REPROSUM_DEVICE_FUNCTION void add_stage(const exact_arguments& given, const bits_t<T>* a,
                                            const bits_t<T>* b, int reach) {
      a += stages<T>::a_copier::start_of(first_row() + 4 * own_quad()) + 8 * own_quarter();
      b += stages<T>::b_copier::start_of(first_column() + across * own_quad()) + 8 * own_quarter();
      REPROSUM_NO_UNROLL
      for (int i = 0; i < own_steps; ++i) {
        const int step = way() + i * ways;
        if (i >= 2 && i % 2 == 0 && step / 2 * 32 >= reach) break;
        const int k = step / 2 * 32 + step % 2 * 4;
        float rows[4][4];
        float columns[across][4];
        read<T>(a + k, given.a.transposes(), rows);
        read<T>(b + k, given.b.transposes(), columns);
        add_step(rows, columns);
      }
    }

    // The factor makes up for what the tensor cores cut from a weight in a block: under 2^-20 of it
    // in each step.
    REPROSUM_DEVICE_FUNCTION void end_block() {
      REPROSUM_UNROLL
      for (int i = 0; i < 4 * down * across; ++i) {
        float& weight = weights_[i / 4 / across][i / 4 % across][i % 4];
        const double sum = sums_[i / 4 / across][i / 4 % across][i % 4];
        weight = multiply_add(weight, 1 + 0x1p-16F, convert<float>(magnitude_of_real(sum)));
      }
    }

    REPROSUM_DEVICE_FUNCTION void finish(results& all) {
      add_products(waiting_);
      REPROSUM_UNROLL
      for (int i = 0; i < 2 * down; ++i) {
        const int row = first_row() + 8 * i + own_quad();
        REPROSUM_UNROLL
        for (int j = 0; j < across; ++j) {
          const int column = first_column() + 8 * j + 2 * own_quarter();
          const int at = i % 2 * 2;
          *reinterpret_cast<double2*>(&all.sums[way()][row][column]) = {sums_[i / 2][j][at],
                                                                        sums_[i / 2][j][at + 1]};
          *reinterpret_cast<float2*>(&all.weights[way()][row][column]) = {
              weights_[i / 2][j][at], weights_[i / 2][j][at + 1]};
        }
      }
      if (first_column() == 0) of_rows_.store(all.units[way()] + first_row());
      if (first_row() == 0) of_columns_.store(all.units[way()] + tile_rows + first_column());
    }

   private:
    static constexpr int down = warp_rows / 16;
    static constexpr int across = warp_columns / 8;

    template <class T, int count>
    REPROSUM_DEVICE_FUNCTION static void read(const bits_t<T>* first, bool is_transposed,
                                              float (&lines)[count][4]) {
      float stored[count][4];
      REPROSUM_UNROLL
      for (int i = 0; i < count; ++i) {
        const auto four = bit_cast<neighbours<bits_t<T>, 4>>(
            *reinterpret_cast<const access_t<4 * sizeof(T)>*>(first + i * depth));
        REPROSUM_UNROLL
        for (int j = 0; j < 4; ++j) stored[i][j] = as_real<T, float>(four.at[j]);
      }
      REPROSUM_UNROLL
      for (int i = 0; i < count; ++i) {
        REPROSUM_UNROLL
        for (int j = 0; j < 4; ++j)
          lines[i][j] = count == 4 && is_transposed ? stored[j % count][i] : stored[i][j];
      }
    }

    // Makes the magnitudes of a factor's lines, and keeps what their common_unit needs.
    template <int count>
    class line_reader {
     public:
      REPROSUM_DEVICE_FUNCTION line_reader() {
        REPROSUM_UNROLL
        for (u32& it : least_) it = ~0U;
      }

      // Sets every `apart`-th word to two magnitudes, rounded up to bfloat16.
      template <int apart>
      REPROSUM_DEVICE_FUNCTION void take(const float (&lines)[count][4], int line,
                                         u32* magnitudes) {
        REPROSUM_UNROLL
        for (int i = 0; i < 4; i += 2) {
          const auto low = bit_cast<u32>(lines[line][i]);
          const auto high = bit_cast<u32>(lines[line][i + 1]);
          const u32 two = __byte_perm(low + 0xFFFF, high + 0xFFFF, 0x7632) & 0x7FFF7FFF;
          magnitudes[i / 2 * apart] = two;
          least_[line] = __viaddmin_u16x2(two, ~0U, least_[line]);
          all_bits_ |= low | high;
        }
      }

      // Each lane of a quad writes one of its lines.
      REPROSUM_DEVICE_FUNCTION void store(double* units) const {
        u32 least = 0;
        REPROSUM_UNROLL
        for (int i = 0; i < count; ++i) {
          const u32 both = across_quarters(least_[i], [](u32 a, u32 b) { return __vminu2(a, b); });
          if (i == own_quarter()) least = min(both >> 16, both & 0xFFFF);
        }
        const common_unit<float> unit{
            least == 0xFFFF ? ~0U : least << 17,
            across_quarters(all_bits_, [](u32 a, u32 b) { return a | b; })};
        if (own_quarter() < count) units[8 * own_quarter() + own_quad()] = unit.value();
      }

     private:
      u32 least_[count];
      u32 all_bits_ = 0;
    };

    REPROSUM_DEVICE_FUNCTION static int way() { return ways == 1 ? 0 : own_warp() / warps_each; }
    REPROSUM_DEVICE_FUNCTION static int first_row() {
      return own_warp() % warps_each / warps_across * warp_rows;
    }
    REPROSUM_DEVICE_FUNCTION static int first_column() {
      return own_warp() % warps_across * warp_columns;
    }

    // Half a step's factors.
    struct operands {
      double a[down][4];
      double b[across][2];

      REPROSUM_DEVICE_FUNCTION void set(const float (&rows)[4][4],
                                        const float (&columns)[across][4], int k) {
        REPROSUM_UNROLL
        for (int i = 0; i < 4 * down; ++i)
          a[i / 4][i % 4] = convert<double>(rows[i / 4 * 2 + i % 2][k + i / 2 % 2]);
        REPROSUM_UNROLL
        for (int i = 0; i < 2 * across; ++i)
          b[i / 2][i % 2] = convert<double>(columns[i / 2][k + i % 2]);
      }
    };

    REPROSUM_DEVICE_FUNCTION void add_products(const operands& it) {
      REPROSUM_UNROLL
      for (int i = 0; i < down * across; ++i)
        multiply_add_tiles(sums_[i / across][i % across], it.a[i / across], it.b[i % across]);
    }

    // The products stay half a step behind, so that the tensor cores have work while the next
    // factors are read and widened.
    REPROSUM_DEVICE_FUNCTION void add_step(const float (&rows)[4][4],
                                           const float (&columns)[across][4]) {
      add_products(waiting_);
      operands first;
      first.set(rows, columns, 0);
      u32 a[down][4];
      u32 b[across][2];
      REPROSUM_UNROLL
      for (int i = 0; i < 2 * down; ++i) of_rows_.template take<2>(rows, i, a[i / 2] + i % 2);
      REPROSUM_UNROLL
      for (int j = 0; j < across; ++j) of_columns_.template take<1>(columns, j, b[j]);
      add_products(first);
      waiting_.set(rows, columns, 2);
      REPROSUM_UNROLL
      for (int i = 0; i < down * across; ++i)
        multiply_add_tiles(weights_[i / across][i % across], a[i / across], b[i % across]);
    }

    operands waiting_ = {};
    double sums_[down][across][4] = {};
    float weights_[down][across][4] = {};
    line_reader<2 * down> of_rows_;
    line_reader<across> of_columns_;
  };

  // A thread's elements lie in one column.
  struct own_elements_of {
    const results& all;
    double underflow;

    REPROSUM_DEVICE_FUNCTION static int element(int i) {
      return static_cast<int>(threadIdx.x) + i * threads;
    }
    REPROSUM_DEVICE_FUNCTION static int row(int i) {
      return static_cast<int>(threadIdx.x / tile_columns) + i * (threads / tile_columns);
    }
    REPROSUM_DEVICE_FUNCTION static int column() {
      return static_cast<int>(threadIdx.x % tile_columns);
    }

    REPROSUM_DEVICE_FUNCTION static int place_of(int line) {
      return (line & ~31) | (line & 3) << 3 | (line >> 2 & 7);
    }

    REPROSUM_DEVICE_FUNCTION kernels::element_estimate estimate(int i) const {
      double sum = 0;
      double weight = underflow;
      double unit = 0;
      const int own_row = place_of(row(i));
      const int own_column = warp_columns == 32 ? place_of(column()) : column();
      REPROSUM_UNROLL
      for (int way = 0; way < ways; ++way) {
        const double own_sum = all.sums[way][own_row][own_column];
        const double own_unit =
            multiply(all.units[way][own_row], all.units[way][tile_rows + own_column]);
        sum = way == 0 ? own_sum : add(sum, own_sum);
        unit = way == 0 ? own_unit : smaller(unit, own_unit);
        // A product with a subnormal factor loses under 2^-13 of itself, and the last block the
        // rest.
        weight = multiply_add(convert<double>(all.weights[way][own_row][own_column]), 1 + 0x1p-12,
                              weight);
      }
      // Sums of such products cannot overflow, so what is not finite is that of the true sum.
      return {
          {{sum, 0}, loss_of(product_bound::of_plain_sum(16 * block_steps + ways), weight, unit)},
          special_of(format_of<double>(), bit_cast<u64>(sum))};
    }
  };

  // The usual elements, in a loop with no branches. Returns the mask of those that it leaves.
  REPROSUM_DEVICE_FUNCTION static u32 write_the_clear(const matrix::gemm_problem& problem,
                                                      const kernels::exact_task& task,
                                                      const own_elements_of& own) {
    const int inside = divide_up(max(task.it.rows - own.row(0), 0), threads / tile_columns);
    if (own.column() >= task.it.columns || inside == 0) return 0;
    if (task.slot != nullptr || problem.reads_c() ||
        (problem.has_bias() && problem.bias.row_step != 0))
      return ~0U >> (32 - inside);
    const matrix::element_index first = task.it.index_of(own.row(0), own.column());
    const double bias = problem.bias_at(first);
    const double twice_alpha = multiply(magnitude_of_real(problem.alpha), 2.0);
    // For the rounding of the value and of its two bounds. A zero still passes a NaN on.
    const double rounding = problem.is_plain() ? 0 : 0x1p-51;
    u32 open = 0;
    with_type_within<float>(problem.c.type, [&](auto type) REPROSUM_LAMBDA {
      using T = typename decltype(type)::type;
      auto* to = static_cast<bits_t<T>*>(problem.c.data) +
                 problem.c.at(first.batch, first.row, first.column);
      constexpr int batch = min(own_elements, max(8 / ways, 1));
      REPROSUM_NO_UNROLL
      for (int done = 0; done < inside; done += batch) {
        u32 bits[batch];
        bool is_clear[batch];
        REPROSUM_UNROLL
        for (int i = 0; i < batch; ++i) {
          const detail::estimate sum = own.estimate(done + i).sum;
          const double value = multiply_add(problem.alpha, sum.pair[0], bias);
          const double margin =
              multiply_add(rounding, magnitude_of_real(value), multiply(twice_alpha, sum.lost));
          bits[i] = nearest_in(type_of<T>, add(value, margin));
          is_clear[i] =
              (bits[i] == nearest_in(type_of<T>, subtract(value, margin))) & is_finite(margin);
        }
        REPROSUM_UNROLL
        for (int i = 0; i < batch; ++i, to += threads / tile_columns * problem.c.row_step) {
          if (is_clear[i] && done + i < inside) *to = static_cast<bits_t<T>>(bits[i]);
          open |= (is_clear[i] ? 0U : 1U) << (done + i);
        }
      }
    });
    return open & ~0U >> (32 - inside);
  }
};

}  // namespace reprosum::detail::cuda::hopper
