// reprosum::plus in the standard's algorithms. tests/refusals has the forms that must not compile.
#include <complex>
#include <numeric>

#include <reprosum/reprosum.hpp>

#include "../support/checks.hpp"
#include "../support/reference.hpp"
#include "../support/terms.hpp"

namespace tests {
namespace {

template <class Method, class T>
void check_standard_algorithms() {
  const array terms = term_source().anything(format_of<T>(), 1001);
  const std::vector<T> x = values_of<T>(terms);
  const byte_string wanted = reference(method_of<T, Method>(), terms).to_bytes();
  const reprosum::accumulator<Method> none;
  const reprosum::plus<Method> plus;
  EXPECT_EQ(std::accumulate(x.begin(), x.end(), none, plus).to_bytes(), wanted);
  EXPECT_EQ(std::reduce(x.begin(), x.end(), none, plus).to_bytes(), wanted);
  const auto same = [](T term) { return term; };
  EXPECT_EQ(std::transform_reduce(x.rbegin(), x.rend(), none, plus, same).to_bytes(), wanted);

  std::vector<reprosum::accumulator<Method>> prefixes(x.size());
  std::inclusive_scan(x.begin(), x.end(), prefixes.begin(), plus, none);
  EXPECT_EQ(prefixes.back().to_bytes(), wanted);
}

TEST(Plus, TheStandardsAlgorithmsGiveTheReferencesState) {
  check_standard_algorithms<reprosum::exact, double>();
  check_standard_algorithms<reprosum::binned<float, 3>, float>();
}

TEST(Plus, NoGroupingRounds) {
  const reprosum::plus<> plus;
  EXPECT_EQ(plus(plus(1e40, 1.0F), -1e40).value(), 1);
  EXPECT_EQ(plus(1e40, plus(1.0, -1e40)).value(), 1);
  EXPECT_EQ(plus(plus(1e40, 1.0), plus(2.0, -1e40)).value(), 3);
}

TEST(Plus, ComplexTerms) {
  const std::complex<double> z[] = {{1e40, 2}, {1, -1e40}, {-1e40, 1e40}, {2, 3}, {4, 1}};
  const reprosum::complex_accumulator<> none;
  const auto total = std::reduce(z, z + 5, none, reprosum::plus<>());
  EXPECT_EQ(total.value(), std::complex(7.0, 6.0));
  EXPECT_EQ(std::accumulate(z, z + 5, none, reprosum::plus<>()), total);
  const double x[] = {1e40, 1, -1e40, 2, 4};
  EXPECT_EQ(std::accumulate(x, x + 5, total, reprosum::plus<>()).value(), std::complex(14.0, 6.0));
  EXPECT_EQ(std::reduce(x, x + 5, total, reprosum::plus<>()).value(), std::complex(14.0, 6.0));
}

// std::reduce adds pairs of elements with its own operation. With this sum, it would accept
// std::plus and an accumulator, and round those pairs.
static_assert(!std::is_invocable_v<std::plus<>, reprosum::accumulator<>, double>);
static_assert(!std::is_convertible_v<double, reprosum::accumulator<>>);
// With this conversion, it would accept an initial value of 0.0, and round at each step.
static_assert(!std::is_constructible_v<double, reprosum::accumulator<>>);

}  // namespace
}  // namespace tests
