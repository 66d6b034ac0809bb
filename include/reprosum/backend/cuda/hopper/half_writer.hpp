// Takes a warp's sums from the tensor cores' order to rows of C, or of a plane of partials.
#pragma once

#include "../../../problem/gemm/partials.hpp"
#include "slabs.hpp"

namespace reprosum::detail::cuda::hopper {

// A warp has 16 rows of the tile. They pass through shared memory 64 columns at a time.
class half_writer {
 public:
  static constexpr int piece_columns = 64;
  static constexpr int piece_bytes = 16 * piece_columns * sizeof(float);

  // Whether this can write C. Otherwise matrix::fold_planes must.
  REPROSUM_FUNCTION static bool suits(const matrix::gemm_problem& problem) {
    return problem.depth <= matrix::slot<float>::most_planes * matrix::chunk_length &&
           problem.c.type != number_type::f64 &&
           (!problem.has_bias() || problem.bias.row_step == 0);
  }

  // Whether C is a product of one chunk, in halves, and it and its bias suit write_halves. If so,
  // `map` describes it. The copy engine writes whole vectors, also past the end of a row.
  static bool has_a_short_way(const matrix::gemm_problem& problem, CUtensorMap& map) {
    const auto& bias = problem.bias;
    const u64 offsets =
        reinterpret_cast<std::uintptr_t>(bias.data) / 2 | static_cast<u64>(bias.batch_step);
    const bool has_pairs = bias.type == problem.c.type && bias.column_step == 1 && offsets % 2 == 0;
    const matrix::result& c = problem.c;
    return suits(problem) && problem.chunks() == 1 && !problem.scales() && !problem.reads_c() &&
           size_of(c.type) == 2 && problem.columns % 8 == 0 && (!problem.has_bias() || has_pairs) &&
           describe<slabs<bfloat16, 64, true>>(map,
                                               {c.data, c.batch_step, c.row_step, c.column_step},
                                               problem.rows, problem.columns, problem.batches, 16);
  }

  // The short way rounds first, and leaves the rest to the copy engine while the warp goes on.
  template <class T, int count>
  REPROSUM_DEVICE_FUNCTION static void write_halves(const matrix::gemm_problem& problem,
                                                    const CUtensorMap& map, const matrix::tile& it,
                                                    int first_row, float* piece,
                                                    float (&sums)[count]) {
    if (first_row >= it.rows) return;
    if (problem.has_bias()) {
      const auto* pairs = static_cast<const u32*>(problem.bias.data) +
                          problem.bias.at(it.batch, 0, it.first_column) / 2 + lane() % 4;
      REPROSUM_UNROLL
      for (int i = 0; i < count; i += 4) {
        const auto two =
            bit_cast<neighbours<std::uint16_t, 2>>(2 * i < it.columns ? __ldg(pairs + i) : 0);
        REPROSUM_UNROLL
        for (int j = 0; j < 4; ++j)
          sums[i + j] = add(sums[i + j], as_real<T, float>(two.at[j % 2]));
      }
    }
    constexpr int pieces = 2 * count / piece_columns;
    REPROSUM_UNROLL
    for (int number = 0; number < pieces; ++number) {
      // The two halves of the memory take the pieces in turn.
      auto* box = reinterpret_cast<uint4*>(piece) + number % 2 * 128;
      if (lane() == 0) wait_for_boxes<min(pieces - 1, 1)>();
      __syncwarp();
      REPROSUM_UNROLL
      for (int i = 0; i < 4; ++i) {
        float eight[8];
        REPROSUM_UNROLL
        for (int j = 0; j < 8; ++j) eight[j] = sums[32 * number + 8 * i + j];
        store_matrices(box + lane() % 16 * 8 + ((2 * i + lane() / 16) ^ lane() % 8),
                       rounded<T>(eight));
      }
      publish_to_copies();
      __syncwarp();
      if (lane() == 0) {
        store_box(&map, static_cast<int>(it.first_column) + number * piece_columns,
                  static_cast<int>(it.first_row) + first_row, static_cast<int>(it.batch), box);
      }
    }
  }

  // To C, with the `earlier` planes before this one, if it `is_final`. Otherwise to the plane.
  REPROSUM_DEVICE_FUNCTION half_writer(const matrix::gemm_plan& plan, const matrix::tile& it,
                                       float* plane, bool is_final, int earlier, int first_row,
                                       float* piece)
      : problem_(plan.problem),
        piece_(piece),
        rows_(min(it.rows - first_row, 16)),
        columns_(is_final ? it.columns : plan.shape.columns),
        is_final_(is_final),
        earlier_(is_final ? earlier : 0),
        own_plane_(plane + first_row * plan.shape.columns),
        shape_(plan.shape) {
    const matrix::result& c = problem_.c;
    to_ = is_final_ ? c : matrix::result{plane, number_type::f32, 0, plan.shape.columns, 1};
    corner_ = is_final_ ? c.at(it.batch, it.first_row + first_row, it.first_column)
                        : first_row * plan.shape.columns;
    bias_corner_ = problem_.bias.at(it.batch, 0, it.first_column);
    const auto bytes = static_cast<u64>(size_of(to_.type));
    const u64 offsets =
        reinterpret_cast<std::uintptr_t>(to_.data) + static_cast<u64>(corner_) * bytes;
    has_vectors_ =
        to_.column_step == 1 && columns_ % 4 == 0 &&
        ((offsets | static_cast<u64>(rows_ > 1 ? to_.row_step : 0) * bytes) & (4 * bytes - 1)) == 0;
  }

  template <int count>
  REPROSUM_DEVICE_FUNCTION void write(const float (&sums)[count]) const {
    if (rows_ <= 0) return;
    // The loop stays rolled, which keeps one copy of the long part.
    REPROSUM_NO_UNROLL
    for (int first = 0; first < columns_; first += piece_columns) {
      REPROSUM_UNROLL
      for (int i = 0; i < count; i += piece_columns / 2) {
        if (2 * i == first) put(sums + i);
      }
      __syncwarp();
      if (earlier_ != 0) add_earlier_planes(first);
      with_type_within<float>(to_.type, [&](auto type) REPROSUM_LAMBDA {
        using T = typename decltype(type)::type;
        has_vectors_ ? write_piece<T, 4>(first) : write_piece<T, 1>(first);
      });
      __syncwarp();
    }
  }

 private:
  REPROSUM_DEVICE_FUNCTION static int lane() { return static_cast<int>(threadIdx.x % 32); }

  // Neighbouring rows start in different banks.
  REPROSUM_DEVICE_FUNCTION float* place(int row, int column) const {
    return piece_ + row * piece_columns + (column ^ row % 4 * 8);
  }

  REPROSUM_DEVICE_FUNCTION void put(const float* sums) const {
    REPROSUM_UNROLL
    for (int i = 0; i < piece_columns / 2; i += 2) {
      *reinterpret_cast<float2*>(place(lane() / 4, i / 4 * 8 + lane() % 4 * 2) +
                                 i % 4 * 4 * piece_columns) = {sums[i], sums[i + 1]};
    }
  }

  REPROSUM_DEVICE_FUNCTION void add_earlier_planes(int first) const {
    constexpr int most = matrix::slot<float>::most_planes;
    constexpr int batch = 4;
    const int column = lane() % 16 * 4;
    REPROSUM_NO_UNROLL
    for (int row = lane() / 16; row < rows_; row += 2 * batch) {
      vector<u32> planes[batch][most] = {};
      REPROSUM_UNROLL
      for (int i = 0; i < batch * most; ++i) {
        const int own_row = row + i / most * 2;
        const int back = i % most;
        const float* from =
            back == 0
                ? place(own_row, column)
                : own_plane_ + (own_row - back * shape_.rows) * shape_.columns + first + column;
        if (back <= earlier_ && own_row < rows_)
          planes[i / most][back] = bit_cast<vector<u32>>(*reinterpret_cast<const uint4*>(from));
      }
      REPROSUM_UNROLL
      for (int i = 0; i < batch * 4; ++i) {
        matrix::element_partials<float> partials;
        REPROSUM_UNROLL
        for (int back = 0; back < most; ++back)
          partials.newest[back] = planes[i / 4][back].at[i % 4];
        place(row + i / 4 * 2, column)[i % 4] = matrix::value_of(partials);
      }
    }
    __syncwarp();
  }

  // The hardware's one NaN is the largest signed integer, and all else is below the format's NaN.
  template <class T, int width>
  REPROSUM_DEVICE_FUNCTION static access_t<width * sizeof(T)> rounded(
      const float (&values)[width]) {
    constexpr auto nan = static_cast<u32>(sizeof(T) == 4                   ? 0x7FC00000
                                          : type_of<T> == number_type::f16 ? 0x7E007E00
                                                                           : 0x7FC07FC0);
    constexpr int each = 4 / sizeof(T);
    neighbours<u32, divide_up(width, each)> words;
    REPROSUM_UNROLL
    for (int i = 0; i < width; i += each) {
      u32& word = words.at[i / each];
      if constexpr (sizeof(T) == 4) {
        word = static_cast<u32>(min(bit_cast<i32>(values[i]), static_cast<i32>(nan)));
      } else {
        if constexpr (type_of<T> == number_type::f16) {
          asm("cvt.rn.f16x2.f32 %0, %1, %2;"
              : "=r"(word)
              : "f"(values[(i + 1) % width]), "f"(values[i]));
        } else {
          asm("cvt.rn.bf16x2.f32 %0, %1, %2;"
              : "=r"(word)
              : "f"(values[(i + 1) % width]), "f"(values[i]));
        }
        word = __vmins2(word, nan);
      }
      // The compiler would move all this into a branch round each store, and the rows could not
      // overlap.
      asm volatile("" : "+r"(word));
    }
    if constexpr (width < each) {
      return static_cast<bits_t<T>>(words.at[0]);
    } else {
      return bit_cast<access_t<width * sizeof(T)>>(words);
    }
  }

  // Each lane takes `width` neighbours of a row at a time. The tensor cores give no -0, so a single
  // partial is its own binned sum.
  template <class T, int width>
  REPROSUM_DEVICE_FUNCTION void write_piece(int first) const {
    using stored = access_t<width * sizeof(T)>;
    constexpr int row_lanes = min(piece_columns / width, 32);
    constexpr int row_jump = 32 / row_lanes;
    constexpr int batch = 8;
    const float alpha = is_final_ ? convert<float>(problem_.alpha) : 1;
    const bool reads_c = is_final_ && problem_.reads_c();
    const i64 jump = row_jump * to_.row_step;
    REPROSUM_NO_UNROLL
    for (int column = lane() % row_lanes * width; column < min(columns_ - first, piece_columns);
         column += row_lanes * width) {
      float bias[width];
      REPROSUM_UNROLL
      for (float& it : bias) it = -0.0F;
      if (is_final_ && problem_.has_bias()) {
        with_type_within<float>(problem_.bias.type, [&](auto type) REPROSUM_LAMBDA {
          REPROSUM_UNROLL
          for (int j = 0; j < width; ++j) {
            bias[j] = load_widened<typename decltype(type)::type, float>(
                problem_.bias.data,
                bias_corner_ + (first + column + j) * problem_.bias.column_step);
          }
        });
      }
      REPROSUM_NO_UNROLL
      for (int row = lane() / row_lanes; row < rows_; row += batch * row_jump) {
        auto* to = static_cast<bits_t<T>*>(to_.data) + corner_ + row * to_.row_step +
                   (first + column) * to_.column_step;
        const auto write_rows = [&](bool with_old) REPROSUM_LAMBDA {
          stored old[batch] = {};
          REPROSUM_UNROLL
          for (int i = 0; i < batch; ++i) {
            if (with_old && row + i * row_jump < rows_)
              old[i] = *reinterpret_cast<const stored*>(to + i * jump);
          }
          REPROSUM_UNROLL
          for (int i = 0; i < batch; ++i) {
            auto values = bit_cast<neighbours<float, width>>(
                *reinterpret_cast<const access_t<width * sizeof(float)>*>(
                    place(row + i * row_jump, column)));
            const auto before = bit_cast<neighbours<bits_t<T>, width>>(old[i]);
            REPROSUM_UNROLL
            for (int j = 0; j < width; ++j) {
              values.at[j] = add(matrix::scaled(true, alpha, values.at[j],
                                                with_old ? convert<float>(problem_.beta) : 0,
                                                as_real<T, float>(before.at[j])),
                                 bias[j]);
            }
            const stored bits = rounded<T>(values.at);
            if (row + i * row_jump < rows_) *reinterpret_cast<stored*>(to + i * jump) = bits;
          }
        };
        reads_c ? write_rows(true) : write_rows(false);
      }
    }
  }

  const matrix::gemm_problem& problem_;
  float* piece_;
  int rows_;
  int columns_;
  bool is_final_;
  int earlier_;
  const float* own_plane_;
  matrix::tile_shape shape_;
  bool has_vectors_;
  matrix::result to_;
  i64 corner_;
  i64 bias_corner_;
};

}  // namespace reprosum::detail::cuda::hopper
