// The SYCL interface in one page, with a sum inside a kernel of one's own. The manual quotes this.
#include <repro_sum.hpp>
#include <reprosum/sycl.hpp>

int main() {
  constexpr std::size_t n = 4096;
  sycl::queue queue;
  double* x = sycl::malloc_shared<double>(n, queue);
  double* sums = sycl::malloc_shared<double>(n / 64, queue);

  sycl::event filled = queue.fill(x, 0.25, n);
  double total = reprosum::sum(reprosum::on_sycl(queue, {filled}), x, n);
  double same = adn::sum(queue, x, n, {filled});

  // The sum of each 64 squares, with the same bits however the work-items are scheduled.
  sycl::event summed = queue.parallel_for(sycl::nd_range<1>(n, 64), [=](sycl::nd_item<1> item) {
    const double value = x[item.get_global_id(0)];
    reprosum::accumulator<> own(value * value);
    own = reprosum::reduce_over_group(item.get_group(), own);
    if (item.get_group().leader()) sums[item.get_group(0)] = own.value();
  });

  // `summed` is the event of a kernel that still reads x.
  sycl::event done = reprosum::cumsum_async(reprosum::on_sycl(queue, {summed}), x, x, n);
  done.wait();

  const bool right = total == 1024 && same == total && sums[63] == 4 && x[n - 1] == total;
  sycl::free(x, queue);
  sycl::free(sums, queue);
  return right ? 0 : 1;
}
