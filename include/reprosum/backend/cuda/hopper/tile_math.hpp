// What the 256 threads of a group do with one stage of A and B. A Math has:
//
//   number, rows, columns     the type, and the tile's shape
//   a_slabs, b_slabs          how each factor lies in the stage
//   add(stage)                goes on with its chains of fused multiply-adds, which start at +0
//   for_each(visit)           over the thread's sums
//   store(to, pitch)          writes the tile row by row, in rows that are aligned to 16 bytes
#pragma once

#include "../../../core/scalar_lanes.hpp"
#include "slabs.hpp"

namespace reprosum::detail::cuda::hopper {

inline constexpr int group_threads = 256;
inline constexpr int group_warps = group_threads / 32;

template <class Value>
REPROSUM_DEVICE_FUNCTION Value read(const char* stage, u32 place) {
  return *reinterpret_cast<const Value*>(stage + place);
}

// Small tiles are slower, but a product has more of them to fill the device with.
enum class tile_size { large, small };

// Doubles on the tensor cores. Each warp has 64 x 32 elements, or 32 x 32 of a small tile.
template <tile_size size, bool a_along_k, bool b_along_k>
class tensor_math {
 public:
  using number = double;
  static constexpr int rows = size == tile_size::large ? 128 : 64;
  static constexpr int columns = 128;
  using a_slabs = slabs<double, rows, a_along_k>;
  using b_slabs = slabs<double, columns, b_along_k>;

  REPROSUM_DEVICE_FUNCTION void add(const char* stage) {
    const char* a_part = stage + first_row() / 16 * a_slabs::slab_bytes;
    const char* b_part = stage + a_slabs::bytes + first_column() / 16 * b_slabs::slab_bytes;
    double b[4][4];
    REPROSUM_UNROLL
    for (int j = 0; j < 4; ++j) {
      REPROSUM_UNROLL
      for (int k = 0; k < 4; ++k) b[j][k] = operand<b_slabs>(b_part, j / 2, j % 2, k);
    }
    REPROSUM_UNROLL
    for (int i = 0; i < own_slabs; ++i) {
      double a[8];
      REPROSUM_UNROLL
      for (int k = 0; k < 8; ++k) a[k] = operand<a_slabs>(a_part, i, k % 2, k / 2);
      REPROSUM_UNROLL
      for (int j = 0; j < 4; ++j) multiply_add_tiles(sums_[i][j], a, b[j]);
    }
  }

  template <class Visit>
  REPROSUM_DEVICE_FUNCTION void for_each(Visit visit) const {
    REPROSUM_UNROLL
    for (int i = 0; i < 16 * own_slabs; ++i) visit(sums_[i / 16][i / 4 % 4][i % 4]);
  }

  REPROSUM_DEVICE_FUNCTION void store(double* to, i64 pitch) const {
    const u32 quad = threadIdx.x % 32 / 4;
    const u32 pair = threadIdx.x % 4 * 2;
    double* corner = to + (first_row() + line_of<a_slabs>(quad, 0)) * pitch + first_column() +
                     line_of<b_slabs>(pair, 0);
    REPROSUM_UNROLL
    for (int i = 0; i < 2 * own_slabs; ++i) {
      REPROSUM_UNROLL
      for (int j = 0; j < 4; ++j) {
        // Neighbouring columns are in one instruction's tile, or in the two tiles of a slab.
        const auto& tiles = sums_[i / 2];
        const int at = i % 2 * 2;
        const vector<double> two =
            b_along_k ? vector<double>{{tiles[j & 2][at + j % 2], tiles[j | 1][at + j % 2]}}
                      : vector<double>{{tiles[j][at], tiles[j][at + 1]}};
        const u32 row = i / 2 * 16 + line_of<a_slabs>(0, i % 2);
        *reinterpret_cast<vector<double>*>(corner + row * pitch + j / 2 * 16 +
                                           j % 2 * (b_along_k ? 2 : 4)) = two;
      }
    }
  }

 private:
  static constexpr int own_slabs = a_slabs::count / 2;

  REPROSUM_DEVICE_FUNCTION static u32 first_row() { return threadIdx.x / 128 * (rows / 2); }
  REPROSUM_DEVICE_FUNCTION static u32 first_column() { return threadIdx.x / 32 % 4 * 32; }

  // Which line of a slab stands for a line of the instruction, in each half of it. The order of k
  // is fixed, but that of the lines is free, and this one has no bank conflicts.
  template <class Slabs>
  REPROSUM_DEVICE_FUNCTION static u32 line_of(u32 line, u32 half) {
    return Slabs::along_k ? 2 * line + half : line % 2 + (line & 2) * 4 + line / 4 * 2 + 4 * half;
  }

  template <class Slabs>
  REPROSUM_DEVICE_FUNCTION static double operand(const char* part, int slab, int half,
                                                 int quarter) {
    const u32 first = Slabs::place(line_of<Slabs>(threadIdx.x % 32 / 4, 0), threadIdx.x % 4);
    // The bits that change are clear in `first`, but for those that the swizzle mixes.
    const u32 change = Slabs::place(line_of<Slabs>(0, half), 4 * quarter);
    return read<double>(part + (first ^ change % 128),
                        slab * Slabs::slab_bytes + change / 128 * 128);
  }

  double sums_[own_slabs][4][4] = {};
};

// Floats on the ordinary cores. Each warp has 64 x 64 elements, and each thread 8 x 16; or, of a
// small tile, half as many each way.
template <tile_size size, bool a_along_k, bool b_along_k>
class float_math {
 public:
  using number = float;
  static constexpr int rows = size == tile_size::large ? 128 : 64;
  static constexpr int columns = 2 * rows;
  using a_slabs = slabs<float, rows, a_along_k>;
  using b_slabs = slabs<float, columns, b_along_k>;

  REPROSUM_DEVICE_FUNCTION void add(const char* stage) {
    const char* a_part = stage + first_row() * 128;
    const char* b_part = stage + a_slabs::bytes + first_column() * 128;
#pragma unroll 4
    for (u32 first_k = 0; first_k < a_slabs::side; first_k += 4) {
      float a[own_rows][4];
      float b[own_columns][4];
      load<a_slabs>(a_part, row_lane(), first_k, a);
      load<b_slabs>(b_part, column_lane(), first_k, b);
      REPROSUM_UNROLL
      for (int k = 0; k < 4; ++k) {
        REPROSUM_UNROLL
        for (int i = 0; i < own_rows; ++i) {
          REPROSUM_UNROLL
          for (int j = 0; j < own_columns; ++j)
            sums_[i][j] = multiply_add(a[i][k], b[j][k], sums_[i][j]);
        }
      }
    }
  }

  template <class Visit>
  REPROSUM_DEVICE_FUNCTION void for_each(Visit visit) const {
    REPROSUM_UNROLL
    for (int i = 0; i < own_rows * own_columns; ++i) visit(sums_[i / own_columns][i % own_columns]);
  }

  REPROSUM_DEVICE_FUNCTION void store(float* to, i64 pitch) const {
    float* corner = to + (first_row() + line_of<a_slabs, own_rows>(row_lane(), 0)) * pitch +
                    first_column() + line_of<b_slabs, own_columns>(column_lane(), 0);
    REPROSUM_UNROLL
    for (int i = 0; i < own_rows; ++i) {
      REPROSUM_UNROLL
      for (int j = 0; j < own_columns; ++j) {
        float* own =
            corner + line_of<a_slabs, own_rows>(0, i) * pitch + line_of<b_slabs, own_columns>(0, j);
        if constexpr (b_along_k) {
          *own = sums_[i][j];
        } else if (j % 4 == 0) {
          *reinterpret_cast<vector<float>*>(own) = {
              {sums_[i][j], sums_[i][j | 1], sums_[i][j | 2], sums_[i][j | 3]}};
        }
      }
    }
  }

 private:
  static constexpr int warp_lines = rows / 2;
  static constexpr int own_rows = warp_lines / 8;
  static constexpr int own_columns = warp_lines / 4;

  REPROSUM_DEVICE_FUNCTION static u32 first_row() { return threadIdx.x / 128 * warp_lines; }
  REPROSUM_DEVICE_FUNCTION static u32 first_column() { return threadIdx.x / 32 % 4 * warp_lines; }

  // Lanes that read one address differ in bit 0 or in bit 1, which halves the cost of a wide read.
  REPROSUM_DEVICE_FUNCTION static u32 row_lane() {
    return threadIdx.x / 2 % 4 + threadIdx.x / 16 % 2 * 4;
  }
  REPROSUM_DEVICE_FUNCTION static u32 column_lane() {
    return threadIdx.x % 2 + threadIdx.x / 8 % 2 * 2;
  }

  // A thread's line among the warp's.
  template <class Slabs, int own_lines>
  REPROSUM_DEVICE_FUNCTION static u32 line_of(u32 lane, u32 own) {
    constexpr u32 lanes = warp_lines / own_lines;
    return Slabs::along_k ? lane + lanes * own : 4 * lane + own / 4 * 4 * lanes + own % 4;
  }

  template <class Slabs, int own_lines>
  REPROSUM_DEVICE_FUNCTION static void load(const char* part, u32 lane, u32 first_k,
                                            float (&values)[own_lines][4]) {
    const u32 first = Slabs::place(line_of<Slabs, own_lines>(lane, 0), first_k);
    REPROSUM_UNROLL
    for (int i = 0; i < own_lines; ++i) {
      const u32 change = Slabs::along_k ? Slabs::place(line_of<Slabs, own_lines>(0, i), 0)
                                        : Slabs::place(line_of<Slabs, own_lines>(0, i & ~3), i % 4);
      const auto four = Slabs::along_k
                            ? read<vector<float>>(part + (first ^ change % 128), change / 128 * 128)
                            : read<vector<float>>(part + first, change);
      REPROSUM_UNROLL
      for (int j = 0; j < 4; ++j)
        (Slabs::along_k ? values[i][j] : values[(i & ~3) + j][i % 4]) = four.at[j];
    }
  }

  float sums_[own_rows][own_columns] = {};
};

// A matrix times a few vectors, which memory limits. Each thread has one row.
template <class T, bool a_along_k>
class narrow_math {
 public:
  using number = T;
  static constexpr int rows = group_threads;
  static constexpr int columns = 4;
  using a_slabs = slabs<T, rows, a_along_k>;
  using b_slabs = slabs<T, columns, true>;

  REPROSUM_DEVICE_FUNCTION void add(const char* stage) {
    REPROSUM_UNROLL
    for (u32 k = 0; k < a_slabs::side; k += vector<T>::size) {
      vector<T> a;
      if constexpr (a_along_k) {
        a = read<vector<T>>(stage, a_slabs::place(threadIdx.x, k));
      } else {
        REPROSUM_UNROLL
        for (int i = 0; i < a.size; ++i)
          a.at[i] = read<T>(stage, a_slabs::place(threadIdx.x, k + i));
      }
      REPROSUM_UNROLL
      for (int j = 0; j < columns; ++j) {
        const auto b = read<vector<T>>(stage + a_slabs::bytes, b_slabs::place(j, k));
        REPROSUM_UNROLL
        for (int i = 0; i < a.size; ++i) sums_[j] = multiply_add(a.at[i], b.at[i], sums_[j]);
      }
    }
  }

  template <class Visit>
  REPROSUM_DEVICE_FUNCTION void for_each(Visit visit) const {
    REPROSUM_UNROLL
    for (int i = 0; i < columns; ++i) visit(sums_[i]);
  }

  REPROSUM_DEVICE_FUNCTION void store(T* to, i64 pitch) const {
    REPROSUM_UNROLL
    for (int j = 0; j < columns; ++j) to[threadIdx.x * pitch + j] = sums_[j];
  }

 private:
  T sums_[columns] = {};
};

}  // namespace reprosum::detail::cuda::hopper
