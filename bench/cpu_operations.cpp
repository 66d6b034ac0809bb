// The CPU benchmarks of all but the plain sum and cumulative sum.
#include <benchmark/benchmark.h>

#include <algorithm>

#include "host_arrays.hpp"

namespace bench {
namespace {

using reprosum::array_view;
using reprosum::on_cpu;
using u64 = std::uint64_t;

constexpr u64 n = large_sizes[0];

template <class T>
T plain_dot(const on_cpu& where, const T* x, const T* y) {
  std::vector<T> sums(static_cast<std::size_t>(where.threads()));
  for_parts(where.threads(), n, [&](u64 part, u64 begin, u64 size) {
    with_vectors(where.instruction_set(), [&](auto bytes) {
      sums[part] = sum_in_vectors<T, bytes, true>(x + begin, y + begin, size);
    });
  });
  return std::accumulate(sums.begin(), sums.end(), T{});
}

template <class T>
void plain_row_sums(const on_cpu& where, const T* x, matrix shape, T* out) {
  for_parts(where.threads(), shape.rows, [&](u64 /*part*/, u64 begin, u64 size) {
    with_vectors(where.instruction_set(), [&](auto bytes) {
      if (shape.columns == 3) {
        for (u64 i = begin; i < begin + size; ++i) out[i] = x[3 * i] + x[3 * i + 1] + x[3 * i + 2];
        return;
      }
      for (u64 i = begin; i < begin + size; ++i) {
        out[i] = sum_in_vectors<T, bytes, false>(x + i * shape.columns, x, shape.columns);
      }
    });
  });
}

// A narrow matrix counts as a wider one, so that its loop vectorises too.
template <class T>
void plain_column_sums(const on_cpu& where, const T* x, matrix shape, T* out) {
  const u64 width = shape.columns * (shape.columns < 64 ? 64 : 1);
  std::vector<std::vector<T>> parts(static_cast<std::size_t>(where.threads()));
  for_parts(where.threads(), shape.rows, [&](u64 part, u64 begin, u64 size) {
    std::vector<T> sums(width);
    with_vectors(where.instruction_set(), [&](auto /*bytes*/) {
      const u64 end = (begin + size) * shape.columns;
      for (u64 line = begin * shape.columns; line < end; line += width) {
        for (u64 i = 0; i < std::min(width, end - line); ++i) sums[i] += x[line + i];
      }
    });
    parts[part] = std::move(sums);
  });
  std::fill_n(out, shape.columns, T{});
  for (const auto& sums : parts) {
    for (u64 i = 0; i < sums.size(); ++i) out[i < shape.columns ? i : i % shape.columns] += sums[i];
  }
}

const std::int32_t* keys_for(u64 groups) {
  static std::vector<std::int32_t> keys;
  for (u64 i = keys.size(); i < n; ++i) keys.push_back(key(i, groups));
  return keys.data();
}

template <class T>
void add_rows() {
  const auto add_row = [](const on_cpu& where, const std::string& operation,
                          const char* baseline_name, double target, auto ours, auto baseline) {
    const std::string types = name_of_types<T, reprosum::default_method>();
    add_host_row<T>({name_of(where) + "/" + operation + "/" + types + "/uniform",
                     n,
                     baseline_name,
                     target,
                     9,
                     {}},
                    data::uniform, ours, baseline);
  };

  const on_cpu core = one_core();
  add_row(
      core, "exact-sum", "plain vector sum", 0.5,
      [=](const T* x, T*) { benchmark::DoNotOptimize(sum(core, x, n, reprosum::exact{})); },
      [=](const T* x, T*) { benchmark::DoNotOptimize(plain_sum(core, x, n)); });
  add_row(
      core, "exact-cumsum", "std::inclusive_scan", 0,
      [=](const T* x, T* out) { cumsum(core, x, out, n, reprosum::exact{}); },
      [](const T* x, T* out) { std::inclusive_scan(x, x + n, out); });
  constexpr u64 groups = 10'000;
  add_row(
      core, "group-sum-10000", "out[key] += x", 0.35,
      [=](const T* x, T* out) { group_sum(core, x, n, keys_for(groups), groups, out); },
      [](const T* x, T* out) {
        const std::int32_t* keys = keys_for(groups);
        std::fill_n(out, groups, T{});
        for (u64 i = 0; i < n; ++i) out[keys[i]] += x[i];
      });

  const on_cpu cores(all_cores());
  add_row(
      cores, "dot", "plain vector loop", 0.8,
      [=](const T* x, T* y) { benchmark::DoNotOptimize(dot(cores, x, y, n)); },
      [=](const T* x, T* y) { benchmark::DoNotOptimize(plain_dot<T>(cores, x, y)); });
  for (const matrix shape : matrices) {
    for (const int axis : {0, 1}) {
      add_row(
          cores, std::string("axis") + std::to_string(axis) + "-" + shape.name, "plain vector loop",
          0.8,
          [=](const T* x, T* out) {
            sum(cores, array_view(x, {shape.rows, shape.columns}), axis,
                array_view(out, axis == 0 ? shape.columns : shape.rows));
          },
          [=](const T* x, T* out) {
            (axis == 0 ? plain_column_sums<T> : plain_row_sums<T>)(cores, x, shape, out);
          });
    }
  }
}

}  // namespace

void add_cpu_operations() {
  add_rows<double>();
  add_rows<float>();
}

}  // namespace bench
