// A shared library that starts workers, for a test that unloads it.
#include <vector>

#include <reprosum/reprosum.hpp>

extern "C" double sum_ones() {
  return reprosum::sum(reprosum::on_cpu(2), std::vector<double>(1'000'000, 1.0));
}
