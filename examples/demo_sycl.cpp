#include <reprosum/sycl.hpp>

#include "demo.hpp"

void add_sycl_rows(table& results, const std::vector<double>& values) {
  for (const sycl::device& device : sycl::device::get_devices()) {
    if (!device.has(sycl::aspect::fp64)) continue;
    sycl::queue queue(device, sycl::property::queue::in_order());
    const std::size_t n = values.size();
    double* x = sycl::malloc_device<double>(n + 1, queue);
    queue.copy(values.data(), x, n).wait();
    const auto ordinary = [&] {
      const sycl::property_list from_zero{sycl::property::reduction::initialize_to_identity()};
      queue.parallel_for(n, sycl::reduction(x + n, sycl::plus<>(), from_zero),
                         [=](sycl::id<1> i, auto& sum) { sum += x[i]; });
      double total = 0;
      queue.copy(x + n, &total, 1).wait();
      return total;
    };
    results.add_row("SYCL, " + device.get_info<sycl::info::device::name>().substr(0, 29), ordinary,
                    [&] { return reprosum::sum(reprosum::on_sycl(queue), x, n); });
    sycl::free(x, queue);
  }
}
