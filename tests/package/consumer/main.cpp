#include <vector>

#include <reprosum/reprosum.hpp>

static_assert(REPROSUM_VERSION >= 100);

double sum_in_other_file(const std::vector<double>& values);

int main() {
  std::vector<double> values(1'000'000, 0.1);
  const double total = sum_in_other_file(values);
  reprosum::cumsum(values, values);
  return total == 100'000 && values.back() == total ? 0 : 1;
}
