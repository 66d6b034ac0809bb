#include <benchmark/benchmark.h>

#include <cstdio>
#include <memory>
#include <numeric>
#include <repro_sum.hpp>

#include "comparison.hpp"
#include "data.hpp"

namespace bench {
namespace {

template <class T>
struct arrays {
  arrays(sycl::queue own_queue, data kind, std::uint64_t count)
      : queue(std::move(own_queue)),
        n(count),
        host_in(n),
        host_out(n),
        in(allocate(n)),
        out(allocate(n)) {
    for (std::uint64_t i = 0; i < n; ++i) host_in[i] = element<T>(kind, i, n);
    queue.copy(host_in.data(), in.get(), n).wait();
  }

  std::shared_ptr<T> allocate(std::uint64_t count) {
    T* memory = sycl::malloc_device<T>(count, queue);
    if (memory == nullptr) throw std::runtime_error("too little device memory");
    return {memory, [owner = queue](T* it) { sycl::free(it, owner); }};
  }

  void plain_sum() {
    const T* x = in.get();
    const sycl::property_list from_zero{sycl::property::reduction::initialize_to_identity()};
    queue
        .parallel_for(sycl::range<1>(n), sycl::reduction(out.get(), sycl::plus<T>(), from_zero),
                      [=](sycl::id<1> i, auto& sum) { sum += x[i]; })
        .wait();
  }

  void plain_scan() { std::inclusive_scan(host_in.begin(), host_in.end(), host_out.begin()); }

  [[nodiscard]] reprosum::on_sycl by_kernels() const {
    return reprosum::on_sycl(queue, {}, {/*force_kernels=*/true});
  }

  sycl::queue queue;
  std::uint64_t n;
  std::vector<T> host_in;
  std::vector<T> host_out;
  std::shared_ptr<T> in;
  std::shared_ptr<T> out;
};

template <class T>
void add_rows(const sycl::queue& queue, data kind, std::uint64_t n) {
  using method = reprosum::binned<T>;
  const bool is_latency = n < large_sizes[0];
  const auto add_row = [&](const std::string& name, const char* baseline_name, double target,
                           void (*ours)(arrays<T>&), void (arrays<T>::*baseline)()) {
    const auto prepare = [=] {
      const auto held = std::make_shared<arrays<T>>(queue, kind, n);
      return contestants{[=] { return wall_seconds([&] { ours(*held); }); },
                         [=] { return wall_seconds([&] { ((*held).*baseline)(); }); }};
    };
    const bool has_target = !is_latency && (kind == data::uniform || kind == data::spread);
    add({name + "/" + name_of_types<T, method>() + "/" + name_of(kind), n, baseline_name,
         has_target ? target : 0, is_latency ? 201 : 7, prepare});
  };

  add_row(
      "sycl/sum", "sycl::reduction", 1.0,
      [](arrays<T>& it) { benchmark::DoNotOptimize(adn::sum(it.queue, it.in.get(), it.n)); },
      &arrays<T>::plain_sum);
  add_row(
      "sycl/cumsum", "std::inclusive_scan", 0.6,
      [](arrays<T>& it) { adn::cumsum(it.queue, it.in.get(), it.out.get(), it.n); },
      &arrays<T>::plain_scan);
  if (kind != data::uniform) return;
  add_row(
      "sycl-kernels/sum", "sycl::reduction", 0,
      [](arrays<T>& it) {
        benchmark::DoNotOptimize(sum(it.by_kernels(), it.in.get(), it.n, method{}));
      },
      &arrays<T>::plain_sum);
  add_row(
      "sycl-kernels/cumsum", "std::inclusive_scan", 0,
      [](arrays<T>& it) { cumsum(it.by_kernels(), it.in.get(), it.out.get(), it.n, method{}); },
      &arrays<T>::plain_scan);
}

}  // namespace

void add_sycl_comparisons() {
  if (sycl::device::get_devices().empty()) {
    std::fprintf(stderr, "No SYCL benchmarks: there is no device\n");
    return;
  }
  const sycl::queue queue{sycl::property::queue::in_order()};
  benchmark::AddCustomContext("sycl_device",
                              queue.get_device().get_info<sycl::info::device::name>());
  const auto add_both_types = [&](data kind, std::uint64_t n) {
    add_rows<double>(queue, kind, n);
    add_rows<float>(queue, kind, n);
  };
  for (const data kind : all_data) add_both_types(kind, large_sizes[0]);
  for (const std::uint64_t n : small_sizes) add_both_types(data::uniform, n);
}

}  // namespace bench
