// The arrays of the CPU benchmarks.
#pragma once

#include <unistd.h>

#include <memory>
#include <stdexcept>

#include "comparison.hpp"
#include "data.hpp"
#include "plain.hpp"

namespace bench {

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

inline arrays host_arrays;

// Adds a row whose contestants are called with the input and the output.
template <class T, class Ours, class Baseline>
void add_host_row(comparison row, data kind, Ours ours, Baseline baseline) {
  row.prepare = [=, n = row.n] {
    const auto pointers = host_arrays.get<T>(kind, n);
    const auto timed = [pointers](auto work) -> timed_run {
      return [=] { return wall_seconds([&] { work(pointers.first, pointers.second); }); };
    };
    return contestants{timed(ours), timed(baseline)};
  };
  add(row);
}

inline reprosum::on_cpu one_core() {
  using reprosum::isa;
  return reprosum::on_cpu(1, is_supported(isa::avx2) ? isa::avx2 : isa::best);
}

inline std::string name_of(const reprosum::on_cpu& where) {
  return std::to_string(where.threads()) + "x" + name_of(where.instruction_set());
}

}  // namespace bench
