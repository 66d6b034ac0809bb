#include <benchmark/benchmark.h>
#include <unistd.h>

#include <memory>
#include <numeric>
#include <stdexcept>

#include "comparison.hpp"
#include "data.hpp"
#include "plain.hpp"

namespace bench {
namespace {

using reprosum::on_cpu;

// One input and one output are kept between comparisons, since making them takes the most time.
class arrays {
 public:
  template <class T>
  std::pair<const T*, T*> get(data kind, std::uint64_t n) {
    const std::uint64_t bytes = n * sizeof(T);
    if (bytes > capacity_) {
      const auto memory = static_cast<double>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
      if (2.5 * static_cast<double>(bytes) > memory) throw std::runtime_error("too little memory");
      capacity_ = 0;
      memory_.reset();
      memory_.reset(new double[(2 * bytes) / sizeof(double) + 2 * gap]);
      capacity_ = bytes;
    }
    auto* in = reinterpret_cast<T*>(memory_.get());
    T* out = in + n + gap;
    const std::string wanted = name_of(kind) + std::to_string(n) + "*" + std::to_string(sizeof(T));
    if (wanted != held_) {
      for_parts(all_cores(), n, [&](std::uint64_t, std::uint64_t begin, std::uint64_t size) {
        for (std::uint64_t i = begin; i < begin + size; ++i)
          in[i] = out[i] = element<T>(kind, i, n);
      });
      held_ = wanted;
    }
    return {in, out};
  }

 private:
  // Keeps the output from aliasing the input in the cache.
  static constexpr std::uint64_t gap = 272;

  std::unique_ptr<double[]> memory_;
  std::uint64_t capacity_ = 0;
  std::string held_;
};

arrays host_arrays;

template <class T, class Method>
void add_rows(data kind, std::uint64_t n) {
  const auto add_row = [&](const std::string& name, const char* baseline_name, double target,
                           auto ours, auto baseline) {
    const auto prepare = [=] {
      const auto pointers = host_arrays.get<T>(kind, n);
      const auto timed = [pointers](auto work) -> timed_run {
        return [=] { return wall_seconds([&] { work(pointers.first, pointers.second); }); };
      };
      return contestants{timed(ours), timed(baseline)};
    };
    const bool has_target = kind == data::uniform || kind == data::spread;
    add({name + "/" + name_of_types<T, Method>() + "/" + name_of(kind), n, baseline_name,
         has_target ? target : 0, n > large_sizes[0] ? 3 : 9, prepare});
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

  const on_cpu team(all_cores());
  const std::string team_name =
      std::to_string(team.threads()) + "x" + name_of(team.instruction_set());
  add_row(team_name + "/sum", "plain vector sum", 0.9, our_sum(team), their_sum(team));
  add_row(team_name + "/cumsum", "plain two-pass scan", 0.7, our_scan(team),
          [=](const T* x, T* out) { two_pass_scan(team, x, out, n); });

  const on_cpu core(1,
                    is_supported(reprosum::isa::avx2) ? reprosum::isa::avx2 : reprosum::isa::best);
  const std::string core_name = std::string("1x") + name_of(core.instruction_set());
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
