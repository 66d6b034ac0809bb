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

template <class T, class Ours, class Baseline>
void add_row(const on_cpu& where, const std::string& operation, data kind,
             const char* baseline_name, double target, Ours ours, Baseline baseline,
             u64 terms = n) {
  const std::string types = name_of_types<T, reprosum::default_method>();
  add_host_row<T>({name_of(where) + "/" + operation + "/" + types + "/" + name_of(kind),
                   terms,
                   baseline_name,
                   target,
                   kind == data::whole_range ? 3 : 9,
                   {}},
                  kind, ours, baseline);
}

template <class T>
void add_exact_rows(data kind) {
  const bool is_ordinary = kind == data::normal || kind == data::prices;
  const auto target = [=](double ordinary, double wide) {
    return is_ordinary ? ordinary : kind == data::whole_range ? 0 : wide;
  };
  for (const on_cpu& where : {one_core(), on_cpu(all_cores())}) {
    const bool is_alone = where.threads() == 1;
    add_row<T>(
        where, "exact-sum", kind, "plain vector sum", is_alone ? target(0.85, 0.5) : target(1, 0.8),
        [=](const T* x, T*) { benchmark::DoNotOptimize(sum(where, x, n, reprosum::exact{})); },
        [=](const T* x, T*) { benchmark::DoNotOptimize(plain_sum(where, x, n)); });
    add_row<T>(
        where, "exact-cumsum", kind, is_alone ? "std::inclusive_scan" : "plain two-pass scan",
        is_alone ? target(0.8, 0.5) : target(1, 0.8),
        [=](const T* x, T* out) { cumsum(where, x, out, n, reprosum::exact{}); },
        [=](const T* x, T* out) {
          is_alone ? static_cast<void>(std::inclusive_scan(x, x + n, out))
                   : two_pass_scan(where, x, out, n);
        });
  }
}

// Many calls on terms that stay in the cache, a million terms in all.
template <class T>
void add_short_rows() {
  constexpr u64 terms = 1'000'000;
  const on_cpu core = one_core();
  for (const auto& [length, target] : {std::pair{u64{8}, 0.1}, {64, 0.5}, {1000, 1.5}}) {
    const auto repeated = [count = length](auto call) {
      return [=](const T* x, T*) {
        for (u64 i = 0; i < terms / count; ++i) benchmark::DoNotOptimize(call(x + i % 64, count));
      };
    };
    add_row<T>(
        core, "exact-sum-of-" + std::to_string(length), data::normal, "std::accumulate", target,
        repeated([=](const T* x, u64 count) { return sum(core, x, count, reprosum::exact{}); }),
        repeated([](const T* x, u64 count) { return std::accumulate(x, x + count, T{}); }), terms);
  }
}

template <class T, class Method>
void add_layout_rows(const std::string& prefix) {
  const on_cpu core = one_core();
  constexpr u64 groups = 10'000;
  add_row<T>(
      core, prefix + "group-sum-10000", data::uniform, "out[key] += x", 0.35,
      [=](const T* x, T* out) { group_sum(core, x, n, keys_for(groups), groups, out, Method{}); },
      [](const T* x, T* out) {
        const std::int32_t* keys = keys_for(groups);
        std::fill_n(out, groups, T{});
        for (u64 i = 0; i < n; ++i) out[keys[i]] += x[i];
      });

  const on_cpu cores(all_cores());
  add_row<T>(
      cores, prefix + "dot", data::uniform, "plain vector loop", 0.8,
      [=](const T* x, T* y) { benchmark::DoNotOptimize(dot(cores, x, y, n, Method{})); },
      [=](const T* x, T* y) { benchmark::DoNotOptimize(plain_dot<T>(cores, x, y)); });
  for (const matrix shape : matrices) {
    for (const int axis : {0, 1}) {
      add_row<T>(
          cores, prefix + "axis" + std::to_string(axis) + "-" + shape.name, data::uniform,
          "plain vector loop", 0.8,
          [=](const T* x, T* out) {
            sum(cores, array_view(x, {shape.rows, shape.columns}), axis,
                array_view(out, axis == 0 ? shape.columns : shape.rows), Method{});
          },
          [=](const T* x, T* out) {
            (axis == 0 ? plain_column_sums<T> : plain_row_sums<T>)(cores, x, shape, out);
          });
    }
  }
}

template <class T>
void add_rows() {
  add_layout_rows<T, reprosum::binned<>>("");
  add_layout_rows<T, reprosum::exact>("exact-");
  for (const data kind :
       {data::normal, data::prices, data::log_normal, data::decaying, data::whole_range}) {
    add_exact_rows<T>(kind);
  }
  add_short_rows<T>();
}

}  // namespace

void add_cpu_operations() {
  add_rows<double>();
  add_rows<float>();
}

}  // namespace bench
