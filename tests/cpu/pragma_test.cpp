// GCC's pragma turns fast math on with no macro to show it, so it cannot be refused.
#include "../support/checks.hpp"
#include "../support/reference.hpp"
#include "../support/terms.hpp"

#ifndef __clang__
#pragma GCC optimize("Ofast")
#endif

#include <reprosum/reprosum.hpp>

namespace tests {

TEST(FloatMode, AFastMathPragmaDoesNotMatter) {
  // No other file has this method, so the linker cannot substitute strict code.
  using five_bins = reprosum::binned<double, 5>;
  const array terms = term_source().ordinary(f64, 3001);
  const array wanted = reference(method_of<double, five_bins>()).scan(terms);
  auto values = values_of<double>(terms);
  EXPECT_TRUE(same_bits(bits_of(reprosum::sum(values, five_bins{})), wanted[3000]));
  reprosum::cumsum(values, values, five_bins{});
  EXPECT_TRUE(same_bits(array_of(values), wanted));
}

}  // namespace tests
