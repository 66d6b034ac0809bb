// The statistics and the dot products of whole arrays.
#include <cfloat>

#include "calls.hpp"

namespace tests {

INSTANTIATE_TEST_SUITE_P(, Calls, testing::ValuesIn(subjects()), testing::PrintToStringParamName());

TEST_P(Calls, EveryStatisticOfEveryType) {
  for (const question& signature : tested_signatures()) {
    for (question asked : with_each_statistic(signature)) {
      for (const std::size_t limit :
           {std::size_t{1}, std::size_t{4}, std::size_t{40}, std::size_t{700}, long_enough() / 2}) {
        const std::size_t n = source.below(limit) * asked.parts;
        asked.ddof = is_spread(asked.kind) ? source.below(2) : 0;
        ASSERT_TRUE(
            agrees(of_vectors(asked, numbers(asked.how.terms, n), numbers(asked.how.terms, n))));
      }
    }
  }
}

TEST_P(Calls, ProductsAndSquaresOverTheWholeRange) {
  for (const method& how : {method{f64, f64, 3}, exactly(f64)}) {
    for (int top = 2046; top > -40; top -= 61) {
      const array x = source.window(f64, 150, top, 70);
      const array y = source.window(f64, 150, source.below(2) == 0 ? top : 1023, 70);
      for (const statistic kind :
           {statistic::dot, statistic::norm, statistic::stddev, statistic::variance}) {
        ASSERT_TRUE(agrees(of_vectors({kind, how, f64}, x, y))) << top;
      }
    }
  }
}

TEST_P(Calls, KnownStatistics) {
  struct known {
    statistic kind;
    std::vector<double> x;
    double result;
    std::vector<double> y = {};
  };
  const known cases[] = {
      {statistic::dot, {0x1p27, 1, 0x1p27, 1}, 2, {0x1p27, 1, -0x1p27, 1}},
      {statistic::dot, {0, 1}, NAN, {HUGE_VAL, 1}},
      {statistic::norm, {3, -4}, 5},
      {statistic::norm, {3 * 0x1p700, 4 * 0x1p700}, 5 * 0x1p700},
      {statistic::norm, {3 * 0x1p-1074, 4 * 0x1p-1074}, 5 * 0x1p-1074},
      {statistic::norm, {DBL_MAX, 1}, DBL_MAX},
      {statistic::norm, {DBL_MAX, DBL_MAX}, HUGE_VAL},
      {statistic::norm, {1, -HUGE_VAL}, HUGE_VAL},
      {statistic::asum, {-1, 2, -0.5}, 3.5},
      {statistic::nansum, {1, NAN, 2}, 3},
      {statistic::nansum, {HUGE_VAL, NAN, -HUGE_VAL}, NAN},
      {statistic::nanmean, {1, NAN, 2}, 1.5},
      {statistic::nanmean, {NAN, NAN}, NAN},
      {statistic::nanmean, {DBL_MAX, NAN, DBL_MAX}, DBL_MAX},
      {statistic::mean, {DBL_MAX, DBL_MAX, DBL_MAX}, DBL_MAX},
      {statistic::mean, {0.1, 0.1, 0.1}, 0.1},
      {statistic::variance, {1e16, 1e16 + 2}, 1},
      {statistic::variance, {1e9 + 4, 1e9 + 7, 1e9 + 13, 1e9 + 16}, 22.5},
      {statistic::variance, {1, HUGE_VAL}, NAN},
      {statistic::stddev, {DBL_MAX, -DBL_MAX}, DBL_MAX},
      {statistic::stddev, {0, 2 * 0x1p-1074}, 0x1p-1074},
  };
  for (const method& how : {method{f64, f64, 3}, exactly(f64)}) {
    for (const known& it : cases) {
      std::vector<std::size_t> order(it.x.size());
      std::iota(order.begin(), order.end(), 0);
      const bool counts_zeros =
          it.kind == statistic::mean || it.kind == statistic::nanmean || is_spread(it.kind);
      do {
        for (const std::size_t stride : {std::size_t{1}, counts_zeros ? 1 : long_enough() / 16}) {
          array x(f64, stride * order.size());
          array y = x;
          for (std::size_t i = 0; i < order.size(); ++i) {
            x.set(i * stride, f64.encode(it.x[order[i]]));
            if (!it.y.empty()) y.set(i * stride, f64.encode(it.y[order[i]]));
          }
          ASSERT_TRUE(
              same_bits(result_of(of_vectors({it.kind, how, f64}, x, y))[0], f64.encode(it.result)))
              << statistic_names[static_cast<int>(it.kind)] << " of " << it.x[0] << "..., " << how;
        }
      } while (std::next_permutation(order.begin(), order.end()));
    }
  }
}

TEST_P(Calls, NormsAreRightToAnUlpAndConstantsDoNotVary) {
  for (const method& how : {method{f64, f64, 3}, exactly(f64)}) {
    for (const auto& [x, y, norm] :
         {std::tuple(3e200, 4e200, 5e200), std::tuple(3e-200, 4e-200, 5e-200)}) {
      const array terms(f64, {x, y});
      EXPECT_LE(
          result_of(of_vectors({statistic::norm, how, f64}, terms, terms))[0] - bits_of(norm) + 1,
          2U);
    }
    for (const double value : {0.1, -1e9 / 3, 1.7e308, 1e-305, 5e-324}) {
      const array terms(f64, std::vector<double>(3 + source.below(long_enough() / 4), value));
      for (const statistic kind : {statistic::variance, statistic::stddev}) {
        EXPECT_TRUE(same_bits(result_of(of_vectors({kind, how, f64}, terms, terms))[0], 0))
            << value;
      }
    }
  }
}

TEST_P(Calls, AConstantPartDoesNotHideTheSpreadOfTheOther) {
  for (question asked : tested_signatures()) {
    if (asked.parts != 2 || asked.out.bytes != 8) continue;
    asked.kind = statistic::stddev;
    for (const array& z : {array(f64, {1, 0x1p-700, 1, -0x1p-700}),
                           array(f64, {0x1p-700, 1e300, -0x1p-700, 1e300})}) {
      const call it = of_vectors(asked, z, z);
      EXPECT_TRUE(same_bits(result_of(it)[0], bits_of(0x1p-700)));
      EXPECT_TRUE(agrees(it));
    }
  }
}

TEST_P(Calls, AnExactDotKeepsWhatProductsLose) {
  const auto dot = [](const std::vector<double>& x, const std::vector<double>& y) {
    return result_of(of_vectors({statistic::dot, exactly(f64), f64}, {f64, x}, {f64, y}))[0];
  };
  EXPECT_TRUE(same_bits(dot({1 + 0x1p-52, -1}, {1 - 0x1p-52, 1}), bits_of(-0x1p-104)));
  EXPECT_TRUE(same_bits(dot({1e300, 1e300, 3}, {1e300, -1e300, 5}), bits_of(15.0)));
  EXPECT_TRUE(same_bits(dot({1, 0x1p-53, 5e-324}, {1, 1, 5e-324}), bits_of(1 + 0x1p-52)));
  EXPECT_TRUE(same_bits(dot({0x1p-538, 0x1p-538, 0x1p-537}, {0x1p-538, 0x1p-538, 0x1p-538}), 1));
}

TEST_P(Calls, TransformSums) {
  for (const method& how : {method{f64, f64, 3}, exactly(f64)}) {
    for (const family what : {family::transform, family::transform_two}) {
      const auto length = static_cast<i64>(long_enough() / 2);
      for (const std::vector<i64>& shape :
           {std::vector<i64>{0}, {37}, {length}, {50, 21}, {5, 300}}) {
        const question asked{statistic::sum, how, f64};
        call it = reduction(asked, random_dense(asked, shape), {0}, {});
        it.what = what;
        if (what == family::transform_two)
          it.y = dense(source.ordinary(f64, size_of(shape)), shape);
        ASSERT_TRUE(agrees(it));
      }
    }
  }
}

}  // namespace tests
