// The row kernels in CUDA. A part of a warp, or a whole block, does a row. Each thread keeps its
// items in shared memory, so a row that fits there is read once.
#include "cuda_strips.hpp"
#include "rows.hpp"

namespace reprosum::layers::cuda {
namespace {

constexpr int largest_block = 1024;

REPROSUM_DEVICE i32 from_partner(i32 value, int distance) {
  return __shfl_xor_sync(~0U, value, distance);
}

REPROSUM_DEVICE i128 from_partner(i128 value, int distance) {
  const u64 low = __shfl_xor_sync(~0U, static_cast<u64>(value), distance);
  const u64 high = __shfl_xor_sync(~0U, static_cast<u64>(value >> 64), distance);
  return static_cast<i128>(u128{high} << 64 | low);
}

// Gives every lane the join of the first `count` values of all lanes. All threads of the block must
// call it, and only once for each type. More lanes than a warp's are the whole block.
template <int count, class T, class Join>
REPROSUM_DEVICE two<T> joined(two<T> own, int lanes, Join join) {
  const auto join_in_warp = [&](int width) REPROSUM_LAMBDA {
#pragma unroll 1
    for (int distance = width / 2; distance > 0; distance /= 2) {
      own.first = join(own.first, from_partner(own.first, distance));
      if (count == 2) own.second = join(own.second, from_partner(own.second, distance));
    }
  };
  join_in_warp(min(lanes, int{warp_size}));
  if (lanes <= warp_size) return own;
  __shared__ two<T> of_warps[largest_block / warp_size];
  if (threadIdx.x % warp_size == 0) of_warps[threadIdx.x / warp_size] = own;
  __syncthreads();
  const int warps = lanes / warp_size;
  own = of_warps[threadIdx.x & (warps - 1)];
  join_in_warp(warps);
  return own;
}

using strip_items = item[strip_size];

// A thread's items of its first turns. Neighbouring threads have neighbouring quads.
template <int kept>
struct item_cache {
  using quad = several<float, 4>;
  static constexpr std::size_t bytes_per_strip = kept * strip_size * sizeof(float);

  REPROSUM_DEVICE static quad& quad_at(int turn, int part, int half) {
    extern __shared__ several<float, 4> cached_quads[];
    return cached_quads[((turn * kept + part) * 2 + half) * blockDim.x + threadIdx.x];
  }

  REPROSUM_DEVICE static void put(int turn, const strip_items& items) {
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      const item* it = items + 4 * half;
      quad_at(turn, 0, half) = {{it[0].first, it[1].first, it[2].first, it[3].first}};
      if (kept == 2)
        quad_at(turn, 1, half) = {{it[0].second, it[1].second, it[2].second, it[3].second}};
    }
  }

  REPROSUM_DEVICE static void get(int turn, strip_items& items) {
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      const quad firsts = quad_at(turn, 0, half);
      const quad seconds = quad_at(turn, kept - 1, half);
#pragma unroll
      for (int j = 0; j < 4; ++j) items[4 * half + j] = {firsts.of[j], seconds.of[j]};
    }
  }
};

template <class Row>
__global__ void __launch_bounds__(largest_block)
    row_kernel(const __grid_constant__ layout all, const sharing plan,
               const typename Row::call call, const int cached_turns) {
  using cache = item_cache<Row::kept>;
  // Lanes past the last row have no columns, but take part in their warp's shuffles.
  const i64 group = thread_in_grid() >> plan.log_lanes;
  const bool has_row = group < all.rows;
  const i64 index = has_row ? group : 0;
  Row row(call, index, all.columns());
  const i64 visible = has_row ? row.visible() : 0;
  const auto visible_turns =
      static_cast<int>((divide_up<i64>(visible, strip_size) + plan.lanes - 1) >> plan.log_lanes);
  const row_starts<1 + Row::early_inputs + Row::late_inputs> starts(all, index);

  const auto input = [&](int k, const strip& columns) REPROSUM_LAMBDA {
    return load(all, plan, k + 1, starts.of[k + 1], columns);
  };
  const auto read = [&](int turn, strip_items& items) REPROSUM_LAMBDA {
    // Whole quads load faster.
    const strip columns(plan, turn, min((visible + 3) & ~i64{3}, all.columns()));
    strip_values in[3] = {};
#pragma unroll
    for (int k = 0; k < Row::early_inputs; ++k) in[k] = input(k, columns);
#pragma unroll
    for (int j = 0; j < strip_size; ++j) items[j] = row.read(in[0].of[j], in[1].of[j], in[2].of[j]);
  };

  two<i32> largest{lowest_key, lowest_key};
#pragma unroll 1
  for (int turn = 0; turn < visible_turns; ++turn) {
    strip_items items;
    read(turn, items);
    if (turn < cached_turns) cache::put(turn, items);
    const strip shown(plan, turn, visible);
#pragma unroll
    for (int j = 0; j < strip_size; ++j) {
      const two<i32> keys = row.keys(items[j]);
      if (shown.has(j))
        largest = {max(largest.first, keys.first), max(largest.second, keys.second)};
    }
  }
  row.set_largest(joined<Row::sums>(largest, plan.lanes, [](i32 a, i32 b) { return max(a, b); }));

  two<i128> totals{0, 0};
#pragma unroll 1
  for (int turn = 0; turn < visible_turns; ++turn) {
    strip_items items;
    if (turn < cached_turns) {
      cache::get(turn, items);
    } else {
      read(turn, items);
    }
    const strip shown(plan, turn, visible);
    two<u64> sums{0, 0};
#pragma unroll
    for (int j = 0; j < strip_size; ++j) {
      const two<u64> counts = row.count(items[j]);
      if (shown.has(j)) sums = {sums.first + counts.first, sums.second + counts.second};
    }
    totals.first += static_cast<i64>(sums.first);
    totals.second += static_cast<i64>(sums.second);
    if (Row::count_changes_item && turn < cached_turns) cache::put(turn, items);
  }
  row.set_totals(joined<Row::sums>(totals, plan.lanes, [](i128 a, i128 b) { return a + b; }));
  if (!has_row) return;

#pragma unroll 1
  for (int turn = 0; turn < plan.turns; ++turn) {
    strip_items items = {};
    if (turn < min(cached_turns, visible_turns)) {
      cache::get(turn, items);
    } else if (turn < visible_turns) {
      read(turn, items);
#pragma unroll
      for (item& it : items) static_cast<void>(row.count(it));
    }
    const strip columns(plan, turn, all.columns());
    const strip shown(plan, turn, visible);
    strip_values late[2] = {};
    if constexpr (Row::late_inputs == 2) {
      late[0] = input(Row::early_inputs, columns);
      late[1] = input(Row::early_inputs + 1, columns);
    }
    strip_values results;
#pragma unroll
    for (int j = 0; j < strip_size; ++j) {
      results.of[j] =
          shown.has(j) ? row.result(items[j], late[0].of[j], late[1].of[j]) : row.hidden_result();
    }
    store(all, plan, starts.of[0], columns, results);
  }
  if ((threadIdx.x & (plan.lanes - 1)) == 0) row.finish();
}

// Four turns repay the cost of joining the lanes, but a few rows need more threads to fill the
// device, and fewer than 16 lanes waste a part of each cache line.
int lanes_for_rows(const layout& all) {
  constexpr i64 threads_of_device = i64{1} << 17;
  const int for_one_turn = lanes_for(all.columns(), strip_size, largest_block);
  int lanes = max(lanes_for(all.columns(), 4 * strip_size, largest_block), min(for_one_turn, 16));
  while (lanes < for_one_turn && 2 * lanes * all.rows <= threads_of_device) lanes *= 2;
  return lanes;
}

// The shared memory that the kernel's cache may have, after asking for more if it wants that.
template <class Kernel>
std::size_t room_for_cache(Kernel* kernel, std::size_t wanted) {
  constexpr int for_joining = 2048;
  constexpr std::size_t without_asking = 48 * 1024 - for_joining;
  if (wanted <= without_asking) return without_asking;
  int most = 0;
  check(cudaDeviceGetAttribute(&most, cudaDevAttrMaxSharedMemoryPerBlockOptin,
                               detail::cuda::current_device()),
        "ask for its shared memory");
  check(
      cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, most - for_joining),
      "reserve shared memory");
  return static_cast<std::size_t>(most - for_joining);
}

}  // namespace

void transform_rows(void* stream, const row_call& call, const layout& all) {
  const sharing plan(all, lanes_for_rows(all));
  const int block = plan.lanes > warp_size ? plan.lanes : 4 * warp_size;
  with_row_class(call, [&](auto row_class, const auto& own_call) {
    using Row = typename decltype(row_class)::type;
    const std::size_t per_turn = item_cache<Row::kept>::bytes_per_strip * block;
    const std::size_t wanted = per_turn * plan.turns;
    const auto cached_turns =
        static_cast<int>(min(wanted, room_for_cache(row_kernel<Row>, wanted)) / per_turn);
    launch(row_kernel<Row>, all.rows * plan.lanes, block, per_turn * cached_turns, stream, all,
           plan, own_call, cached_turns);
  });
}

}  // namespace reprosum::layers::cuda
