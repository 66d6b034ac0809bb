// How CUDA's threads reach their operands, whose types and strides are known only at run time.
#pragma once

#include <reprosum/backend/cuda/runtime.hpp>

#include "elements.hpp"
#include "layers.hpp"

#define REPROSUM_DEVICE __device__ __forceinline__

namespace reprosum::layers::cuda {

using detail::cuda::check;

inline constexpr int warp_size = 32;
inline constexpr int strip_size = 8;

template <class T, int count>
struct alignas(count == 4 ? 4 * sizeof(T) : sizeof(T)) several {
  T of[count];
};

using strip_values = several<float, strip_size>;

// How a group of threads, its lanes, shares a row. In each turn it takes strip_size columns for
// each lane. If the output can be written in quads, which are aligned vectors of four, a lane takes
// two quads. Otherwise neighbouring lanes take neighbouring columns.
struct sharing {
  sharing(const layout& all, int lane_count) : lanes(lane_count), log_lanes(__builtin_ctz(lanes)) {
    for (int k = 0; k <= all.inputs; ++k) {
      const operand& x = all.operands[k];
      const std::uintptr_t quad = x.type == REPROSUM_FLOAT32 ? 16 : x.type == REPROSUM_BOOL ? 4 : 8;
      bool fits = (is_float(x.type) || x.type == REPROSUM_BOOL) && x.strides[0] == 1 &&
                  reinterpret_cast<std::uintptr_t>(x.data) % quad == 0;
      for (int axis = 1; axis < all.axes; ++axis) fits = fits && x.strides[axis] % 4 == 0;
      if (fits && (k == 0 || has_quads(0))) operands_with_quads |= 1U << k;
    }
    turns = divide_up<i64>(all.columns(), columns_per_turn());
  }

  [[nodiscard]] REPROSUM_FUNCTION bool has_quads(int k) const {
    return (operands_with_quads >> k & 1) != 0;
  }
  [[nodiscard]] REPROSUM_FUNCTION int columns_per_turn() const { return strip_size * lanes; }

  int lanes;  // a power of two
  int log_lanes;
  u32 operands_with_quads = 0;
  i64 turns = 0;
};

// The fewest lanes that have no more than `each` columns, but at most `most`.
inline int lanes_for(i64 columns, int each, int most) {
  int lanes = 1;
  while (lanes < most && i64{lanes} * each < columns) lanes *= 2;
  return lanes;
}

// A lane's columns in one turn, as far as they are before `end`.
struct strip {
  REPROSUM_DEVICE strip(const sharing& plan, i64 turn, i64 end) {
    const int lane = static_cast<int>(threadIdx.x) & (plan.lanes - 1);
    first = turn * plan.columns_per_turn() + (plan.has_quads(0) ? 4 * lane : lane);
    near = plan.has_quads(0) ? 1 : plan.lanes;
    far = 4 * plan.lanes;
    reach = static_cast<int>(clamped<i64>(end - first, 0, plan.columns_per_turn()));
  }

  // From the first column to column j.
  [[nodiscard]] REPROSUM_DEVICE int distance(int j) const { return j % 4 * near + j / 4 * far; }
  [[nodiscard]] REPROSUM_DEVICE bool has(int j) const { return distance(j) < reach; }
  [[nodiscard]] REPROSUM_DEVICE bool cuts_no_quad() const { return reach % 4 == 0; }

  i64 first;
  int near;
  int far;
  int reach;
};

// These two are out of line, which keeps the kernels short and quick to compile. A strip to load
// must not be empty.
static __device__ __noinline__ strip_values load_singly(const void* data, reprosum_type type,
                                                        i64 at, i64 stride, strip columns) {
  strip_values values{};
  if (stride == 0) {
    const float value = load_number(type, data, at);
#pragma unroll
    for (float& each : values.of) each = value;
  } else if (is_float(type)) {
    with_float_element(type, [&](auto element) REPROSUM_LAMBDA {
      using stored = typename decltype(element)::stored;
      const stored* from = static_cast<const stored*>(data) + at;
      stored loaded[strip_size];
#pragma unroll
      for (int j = 0; j < strip_size; ++j)
        loaded[j] = columns.has(j) ? from[columns.distance(j) * stride] : 0;
#pragma unroll
      for (int j = 0; j < strip_size; ++j) values.of[j] = element.widen(loaded[j]);
    });
  } else {
    // Shifting the values along keeps them in registers.
#pragma unroll 1
    for (int j = 0; j < strip_size; ++j) {
#pragma unroll
      for (int i = 1; i < strip_size; ++i) values.of[i - 1] = values.of[i];
      values.of[strip_size - 1] =
          columns.has(j) ? load_number(type, data, at + columns.distance(j) * stride) : 0;
    }
  }
  return values;
}

static __device__ __noinline__ void store_singly(void* data, reprosum_type type, i64 at, i64 stride,
                                                 strip columns, strip_values values) {
  with_float_element(type, [&](auto element) REPROSUM_LAMBDA {
    auto* to = static_cast<typename decltype(element)::stored*>(data) + at;
#pragma unroll
    for (int j = 0; j < strip_size; ++j) {
      if (columns.has(j)) to[columns.distance(j) * stride] = element.round(values.of[j]);
    }
  });
}

// Of operand k, whose row starts at `start`. What the strip lacks has any value.
REPROSUM_DEVICE strip_values load(const layout& all, const sharing& plan, int k, i64 start,
                                  const strip& columns) {
  const operand& x = all.operands[k];
  strip_values values;
  if (x.data == nullptr || !columns.has(0)) {
#pragma unroll
    for (float& each : values.of) each = x.constant;
    return values;
  }
  if (!plan.has_quads(k) || !columns.cuts_no_quad())
    return load_singly(x.data, x.type, start + columns.first * x.strides[0], x.strides[0], columns);
  const auto load_quads = [&](auto element) REPROSUM_LAMBDA {
    using stored = typename decltype(element)::stored;
    using quad = several<stored, 4>;
    const stored* from = static_cast<const stored*>(x.data) + start + columns.first;
    const quad quads[] = {
        *reinterpret_cast<const quad*>(from),
        *reinterpret_cast<const quad*>(from + (columns.has(4) ? columns.far : 0))};
#pragma unroll
    for (int j = 0; j < strip_size; ++j) values.of[j] = element.widen(quads[j / 4].of[j % 4]);
  };
  if (x.type == REPROSUM_BOOL) {
    load_quads(plain_element<std::uint8_t>{});
  } else {
    with_float_element(x.type, load_quads);
  }
  return values;
}

REPROSUM_DEVICE void store(const layout& all, const sharing& plan, i64 start, const strip& columns,
                           const strip_values& values) {
  const operand& out = all.operands[0];
  if (!plan.has_quads(0) || !columns.cuts_no_quad()) {
    return store_singly(out.data, out.type, start + columns.first * out.strides[0], out.strides[0],
                        columns, values);
  }
  with_float_element(out.type, [&](auto element) REPROSUM_LAMBDA {
    using stored = typename decltype(element)::stored;
    using quad = several<stored, 4>;
    stored* to = static_cast<stored*>(out.data) + start + columns.first;
    quad quads[2];
#pragma unroll
    for (int j = 0; j < strip_size; ++j) quads[j / 4].of[j % 4] = element.round(values.of[j]);
    if (columns.has(0)) *reinterpret_cast<quad*>(to) = quads[0];
    if (columns.has(4)) *reinterpret_cast<quad*>(to + columns.far) = quads[1];
  });
}

REPROSUM_DEVICE i64 thread_in_grid() { return i64{blockIdx.x} * blockDim.x + threadIdx.x; }

template <class... Parameters>
void launch(void (*kernel)(Parameters...), i64 threads, int block, std::size_t shared_bytes,
            void* stream, const Parameters&... arguments) {
  const i64 blocks = divide_up<i64>(threads, block);
  if (blocks > 0x7FFFFFFF)
    detail::refuse_argument("a tensor has too many rows for one launch; split it");
  const void* addresses[] = {&arguments...};
  check(cudaLaunchKernel(kernel, dim3(static_cast<unsigned>(blocks)),
                         dim3(static_cast<unsigned>(block)), const_cast<void**>(addresses),
                         shared_bytes, static_cast<cudaStream_t>(stream)),
        "start a layer's kernel");
}

}  // namespace reprosum::layers::cuda
