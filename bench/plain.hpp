// The CPU baselines: ordinary sums, on the same instruction set and the same threads as ours.
#pragma once

#include <cstdint>
#include <cstring>
#include <numeric>
#include <vector>

#include <reprosum/reprosum.hpp>

namespace bench {

// The sum of x, or of x * y.
template <class T, int bytes, bool of_products>
inline __attribute__((always_inline)) T sum_in_vectors(const T* x, const T* y, std::uint64_t n) {
  // NOLINTNEXTLINE(modernize-use-using): GCC drops the attribute from a dependent alias
  typedef T vector __attribute__((vector_size(bytes)));
  constexpr std::uint64_t lanes = bytes / sizeof(T);
  constexpr std::uint64_t chains = 8;
  vector sums[chains] = {};
  std::uint64_t i = 0;
  for (; i + chains * lanes <= n; i += chains * lanes) {
#pragma GCC unroll 8
    for (std::uint64_t chain = 0; chain < chains; ++chain) {
      vector terms;
      vector factors;
      std::memcpy(&terms, x + i + chain * lanes, bytes);
      if (of_products) std::memcpy(&factors, y + i + chain * lanes, bytes);
      sums[chain] += of_products ? terms * factors : terms;
    }
  }
  T total{};
  for (; i < n; ++i) total += of_products ? x[i] * y[i] : x[i];
  for (std::uint64_t chain = 1; chain < chains; ++chain) sums[0] += sums[chain];
  for (std::uint64_t lane = 0; lane < lanes; ++lane) total += sums[0][lane];
  return total;
}

#ifdef __x86_64__
template <class Work>
__attribute__((target("avx2,fma"), flatten)) void with_avx2(const Work& work) {
  work(std::integral_constant<int, 32>{});
}

template <class Work>
__attribute__((target("avx512f"), flatten)) void with_avx512(const Work& work) {
  work(std::integral_constant<int, 64>{});
}
#endif

// Calls work(vector bytes), compiled for an instruction set.
template <class Work>
void with_vectors([[maybe_unused]] reprosum::isa set, const Work& work) {
#ifdef __x86_64__
  if (set == reprosum::isa::avx512) return with_avx512(work);
  if (set == reprosum::isa::avx2) return with_avx2(work);
#endif
  work(std::integral_constant<int, 16>{});
}

template <class T>
T vector_sum(reprosum::isa set, const T* x, std::uint64_t n) {
  T total{};
  with_vectors(set, [&](auto bytes) { total = sum_in_vectors<T, bytes, false>(x, x, n); });
  return total;
}

inline int all_cores() { return reprosum::detail::cpu::affinity::of_this_thread().cores(); }

// Calls work(part, begin, size) for `threads` equal parts of n, each on a thread of its own.
template <class Work>
void for_parts(int threads, std::uint64_t n, const Work& work) {
  namespace cpu = reprosum::detail::cpu;
  const std::uint64_t size = (n / static_cast<std::uint64_t>(threads) / 64 + 1) * 64;
  cpu::run_shared(reprosum::on_cpu(threads), n, {1, size}, [&](cpu::task_queue& tasks) {
    for (auto task = tasks.claim(); task.size != 0; task = tasks.claim()) {
      work(task.begin / size, task.begin, task.size);
    }
  });
}

template <class T>
std::vector<T> part_sums(const reprosum::on_cpu& where, const T* x, std::uint64_t n) {
  std::vector<T> sums(static_cast<std::size_t>(where.threads()));
  for_parts(where.threads(), n, [&](std::uint64_t part, std::uint64_t begin, std::uint64_t size) {
    sums[part] = vector_sum(where.instruction_set(), x + begin, size);
  });
  return sums;
}

template <class T>
T plain_sum(const reprosum::on_cpu& where, const T* x, std::uint64_t n) {
  const std::vector<T> sums = part_sums(where, x, n);
  return std::accumulate(sums.begin(), sums.end(), T{});
}

template <class T>
void two_pass_scan(const reprosum::on_cpu& where, const T* x, T* out, std::uint64_t n) {
  std::vector<T> starts = part_sums(where, x, n);
  std::exclusive_scan(starts.begin(), starts.end(), starts.begin(), T{});
  for_parts(where.threads(), n, [&](std::uint64_t part, std::uint64_t begin, std::uint64_t size) {
    std::inclusive_scan(x + begin, x + begin + size, out + begin, std::plus<>(), starts[part]);
  });
}

}  // namespace bench
