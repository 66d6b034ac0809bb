#include <benchmark/benchmark.h>

#include <numeric>

#include "host_arrays.hpp"

namespace bench {
namespace {

using reprosum::on_cpu;

template <class T, class Method>
void add_rows(data kind, std::uint64_t n) {
  const auto add_row = [&](const std::string& name, const char* baseline_name, double target,
                           auto ours, auto baseline) {
    const bool has_target = kind == data::uniform || kind == data::spread;
    add_host_row<T>({name + "/" + name_of_types<T, Method>() + "/" + name_of(kind),
                     n,
                     baseline_name,
                     has_target ? target : 0,
                     n > large_sizes[0] ? 3 : 9,
                     {}},
                    kind, ours, baseline);
  };
  const auto our_sum = [n](on_cpu where) {
    return [=](const T* x, T*) { benchmark::DoNotOptimize(sum(where, x, n, Method{})); };
  };
  const auto our_scan = [n](on_cpu where) {
    return [=](const T* x, T* out) { cumsum(where, x, out, n, Method{}); };
  };
  const auto their_sum = [n](on_cpu where) {
    return [=](const T* x, T*) { benchmark::DoNotOptimize(plain_sum(where, x, n)); };
  };

  const on_cpu cores(all_cores());
  const std::string cores_name = name_of(cores);
  add_row(cores_name + "/sum", "plain vector sum", 0.9, our_sum(cores), their_sum(cores));
  add_row(cores_name + "/cumsum", "plain two-pass scan", 0.7, our_scan(cores),
          [=](const T* x, T* out) { two_pass_scan(cores, x, out, n); });

  const on_cpu core = one_core();
  const std::string core_name = name_of(core);
  if (sizeof(T) == sizeof(typename Method::bins_type)) {
    add_row(core_name + "/sum", "plain vector sum", 0.7, our_sum(core), their_sum(core));
  } else {
    add_row(core_name + "/sum", "std::accumulate", 1.2, our_sum(core),
            [n](const T* x, T*) { benchmark::DoNotOptimize(std::accumulate(x, x + n, T{})); });
  }
  add_row(core_name + "/cumsum", "std::inclusive_scan", 0.6, our_scan(core),
          [n](const T* x, T* out) { std::inclusive_scan(x, x + n, out); });
}

}  // namespace

void add_cpu_comparisons() {
  for (const std::uint64_t n : large_sizes) {
    for (const data kind : all_data) {
      add_rows<double, reprosum::binned<double>>(kind, n);
      add_rows<float, reprosum::binned<double>>(kind, n);
      add_rows<float, reprosum::binned<float>>(kind, n);
    }
  }
}

}  // namespace bench
