// Reductions of host arrays that are larger than a device's staging memory. The CPU, which the
// reference vouches for, gives the right bits.
#pragma once

#include <complex>

#include <reprosum/reprosum.hpp>

#include "../support/checks.hpp"
#include "../support/terms.hpp"

namespace tests {

// The arrays have 4 * side * side doubles.
template <class Executor>
void check_streaming(const Executor& where, std::size_t side) {
  using reprosum::array_view;
  using complex = std::complex<double>;
  term_source source;
  const std::size_t n = 4 * side * side;
  const std::vector<double> x = source.ordinary(f64, n).values();
  std::vector<double> y = source.ordinary(f64, n).values();
  y[n / 2 + 1] = NAN;
  const auto* with_nan = reinterpret_cast<const complex*>(y.data());
  const auto* numbers = reinterpret_cast<const complex*>(x.data());
  const auto length = static_cast<std::ptrdiff_t>(side);

  const auto check = [&](const char* name, std::size_t results, auto call) {
    std::vector<double> wanted(results, -1);
    std::vector<double> found = wanted;
    call(reprosum::on_cpu(), wanted.data());
    call(where, found.data());
    EXPECT_TRUE(same_bits(array_of(found), array_of(wanted))) << name;
  };
  check("whole arrays", 4, [&](const auto& on, double* out) {
    out[0] = reprosum::dot(on, x.data(), x.data() + 1, n - 1);
    out[1] = reprosum::variance(on, x);
    out[2] = reprosum::nanmean(on, y);
    out[3] = reprosum::sum(on, x, reprosum::exact{});
  });
  check("complex numbers", 4, [&](const auto& on, double* out) {
    reinterpret_cast<complex*>(out)[0] = reprosum::dotc(on, numbers, numbers + 1, n / 2 - 1);
    reinterpret_cast<complex*>(out)[1] = reprosum::nansum(on, with_nan, n / 2);
  });
  for (const std::size_t rows : {std::size_t{2}, side, n / 2}) {
    const array_view matrix(x.data(), {rows, n / rows});
    for (const int axis : {0, 1}) {
      const std::size_t results = axis == 0 ? n / rows : rows;
      check("a sum along an axis", results, [&](const auto& on, double* out) {
        reprosum::sum(on, matrix, axis, array_view(out, results));
      });
      if (results > 4 * side) continue;
      check("a deviation along an axis, with gaps", 2 * results, [&](const auto& on, double* out) {
        reprosum::stddev(on, matrix, axis, array_view(out, results, 2));
      });
    }
  }
  check("a matrix and a reversed transpose", 1, [&](const auto& on, double* out) {
    reprosum::dot(on, array_view(x.data(), {side, side}),
                  array_view(&x.back(), {side, side}, {-1, -length}), {0, 1}, array_view(out, {}));
  });
  check("exclusive prefixes from the end", n, [&](const auto& on, double* out) {
    reprosum::cumsum(on, x.data(), out, n, reprosum::prefix::reversed_exclusive);
  });
}

}  // namespace tests
