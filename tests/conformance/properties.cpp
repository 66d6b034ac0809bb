// Seeded inputs against the reference.
#include <cmath>

#include "suite.hpp"

namespace tests {

TEST_P(Conformance, NoTermsGivePlusZeroAndKeepTheState) {
  for (const method& how : usual_methods()) {
    const array nothing(how.terms, 0);
    EXPECT_TRUE(same_bits(sum(how, nothing), 0));
    EXPECT_TRUE(agrees_from(reference(how, source.ordinary(how.terms, 5)), how, nothing));
  }
}

TEST_P(Conformance, EveryPrefixOverTheWholeExponentRange) {
  for (const method& how : tested_methods()) {
    const std::size_t longest = long_enough() / (how.folds > 6 ? 16 : 1);
    for (int round = 0;
         round < (how.folds % 3 == 0 && how.folds < 6 && how.terms.bytes > 2 ? 40 : 12); ++round) {
      const std::size_t n = 1 + source.below(round % 4 == 0 ? longest : 700);
      ASSERT_TRUE(agrees(how, source.anything(how.terms, n))) << "round " << round;
    }
    ASSERT_TRUE(agrees(how, source.rising(how.terms, longest)));
  }
}

TEST_P(Conformance, EachBinAsTheFirst) {
  for (const method& how : tested_methods()) {
    const int step = how.bins.bin_width;
    for (int top = how.terms.max_field(); top > -how.terms.precision; top -= step) {
      // With many folds, only the ends of the range differ from what fewer folds have covered.
      if (how.folds > 3 && top > 3 * step && top < how.terms.max_field() - 3 * step) continue;
      ASSERT_TRUE(agrees(how, source.window(how.terms, 300, top, (how.folds + 1) * step))) << top;
    }
  }
}

TEST_P(Conformance, TheOrderDoesNotMatter) {
  for (const method& how : usual_methods()) {
    for (int round = 0; round < 6; ++round) {
      array terms = source.anything(how.terms, 1 + source.below(long_enough()));
      const u64 wanted = reference(how, terms).value();
      for (int shuffle = 0; shuffle < 3; ++shuffle, terms = source.shuffled(terms)) {
        ASSERT_TRUE(same_bits(sum(how, terms), wanted)) << how << ", round " << round;
      }
    }
  }
}

TEST_P(Conformance, ChunksEqualTheWhole) {
  for (const method& how : usual_methods()) {
    for (int round = 0; round < 4; ++round) {
      const array terms = source.anything(how.terms, long_enough() / 2);
      reference whole(how);
      byte_string running = whole.to_bytes();
      const array wanted = whole.scan(terms);
      for (std::size_t begin = 0, end = 0; begin < terms.size(); begin = end) {
        end = std::min(terms.size(), begin + source.below(terms.size() / 3));
        const response chunk = run({operation::cumsum, how, terms.slice(begin, end), running});
        ASSERT_TRUE(same_bits(chunk.values, wanted.slice(begin, end))) << how;
        running = chunk.finish;
      }
      ASSERT_EQ(running, whole.to_bytes()) << how;
    }
  }
}

TEST_P(Conformance, SizesRoundEveryEdge) {
  std::vector<std::size_t> edges;
  for (std::size_t size = 2; size <= 70; size += 3) edges.push_back(size);
  // Device tiles are powers of two, or three times one; the CPU's runs have 1056 terms.
  for (const std::size_t base : {128U, 96U, 1056U}) {
    for (std::size_t size = base; size < long_enough(); size *= 2) edges.push_back(size);
  }
  for (const method& how : usual_methods()) {
    const array terms = source.ordinary(how.terms, long_enough());
    const array prefixes = reference(how).scan(terms);
    for (const std::size_t edge : edges) {
      for (std::size_t n = edge - 1; n <= edge + 1; ++n) {
        const array head = terms.slice(0, n);
        ASSERT_TRUE(same_bits(sum(how, head), prefixes[n - 1])) << n << " " << how;
        ASSERT_TRUE(same_bits(cumsum(how, head), prefixes.slice(0, n))) << how;
      }
    }
  }
}

TEST_P(Conformance, BinsChangeInMidTile) {
  for (const method& how : usual_methods()) {
    for (int round = 0; round < 6; ++round) {
      array terms = source.window(how.terms, long_enough(), how.terms.max_exponent - 60, 60);
      // A pair that cancels at once leaves only its effect on the bins.
      for (int exponent = -50; exponent < 120; exponent += 5 + static_cast<int>(source.below(60))) {
        const std::size_t place = source.below(terms.size() - 1);
        terms.set(place, how.terms.encode(std::ldexp(1, exponent)));
        terms.set(place + 1, how.terms.encode(-std::ldexp(1, exponent)));
      }
      ASSERT_TRUE(agrees(how, terms)) << "round " << round;
    }
  }
}

TEST_P(Conformance, TermsAtTheEdgeOfABin) {
  for (const method& how : usual_methods()) {
    const format& bins = how.bins;
    for (int exponent = bins.max_exponent; exponent > -1100; exponent -= bins.bin_width) {
      const u64 edge = how.terms.encode(std::ldexp(1, exponent));
      if (edge == 0 || edge == how.terms.infinity()) continue;
      array terms = source.window(how.terms, 200, exponent + how.terms.max_exponent - 3, 130);
      terms.set(70, edge - 1);
      terms.set(141, edge | how.terms.sign());
      ASSERT_TRUE(agrees(how, terms)) << "2^" << exponent;
    }
  }
}

TEST_P(Conformance, InfinitiesAndNaNsInMidTile) {
  for (const method& how : usual_methods()) {
    const u64 plus = how.terms.infinity();
    const u64 minus = plus | how.terms.sign();
    // The lowest payload bit is the one that a look at a double's upper half would miss.
    const std::vector<u64> cases[] = {{plus},        {minus},      {plus + 1},        {~u64{0}},
                                      {plus, minus}, {plus, plus}, {minus, minus + 1}};
    for (const auto& specials : cases) {
      for (const std::size_t n : {std::size_t{40}, long_enough()}) {
        array terms = source.anything(how.terms, n);
        for (const u64 special : specials) terms.set(source.below(n), special);
        ASSERT_TRUE(agrees(how, terms));
        ASSERT_TRUE(same_bits(sum(how, terms), reference(how, terms).value()));
      }
      const reference start(how, array::of_bits(how.terms, {specials[0]}));
      ASSERT_TRUE(agrees_from(start, how, array::of_bits(how.terms, {1, plus, 2, minus, 3})));
    }
  }
}

// Every term puts the largest possible count into one bin.
TEST_P(Conformance, FullCountsDoNotOverflowABin) {
  for (const method& how : usual_methods()) {
    const int edge = how.bins.bytes == 8 ? 24 : 11;
    const u64 largest = how.terms.encode(std::ldexp(1, edge)) - 1;
    for (const u64 sign : {u64{0}, how.terms.sign()}) {
      const array terms = array::of_bits(how.terms, std::vector<u64>(1 << 20, largest | sign));
      reference wanted(how, terms.slice(0, 1));
      wanted.repeat(terms.size());
      const byte_string empty = reference(how).to_bytes();
      ASSERT_EQ(run({operation::accumulate, how, terms, empty}).finish, wanted.to_bytes()) << how;
      ASSERT_TRUE(agrees(how, terms.slice(0, long_enough())));
    }
  }
}

TEST_P(Conformance, StartsWithHugeCounts) {
  for (const method& how : tested_methods()) {
    const u64 capacity = how.bins.bytes == 8 ? 9'223'372'036'854'773'760U : 4'294'966'784U;
    for (int round = 0; round < (how.folds == 3 ? 12 : 3); ++round) {
      const array terms = source.anything(how.terms, how.folds == 3 ? 5000 : 600);
      // One term repeated up to the capacity gives the largest carries that there can be.
      const std::size_t held = round % 3 == 0 ? 1 : 50;
      reference start(how, terms.slice(0, held));
      start.repeat((capacity - terms.size()) / held >> (round % 3 == 2 ? source.below(20) : 0));
      ASSERT_TRUE(agrees_from(start, how, terms)) << "round " << round;
    }
  }
}

// From 2^63 units of the first bin on, adding the first two carry parts rounds.
TEST_P(Conformance, PrefixesAroundTheFirstCarriesThatRound) {
  const method how{f64, f64, 3};
  for (const u64 sign : {u64{0}, f64.sign()}) {
    array terms = source.window(f64, 1200, 1023 + 23, 1);
    for (std::size_t i = 0; i < terms.size(); ++i) terms.set(i, (terms[i] & ~f64.sign()) | sign);
    for (int power = 21; power < 27; ++power) {
      reference start(how);
      start.add(sign | f64.encode(0x1p23) | source.below(1 << 13));  // 2^38 units, and a little
      start.repeat((u64{1} << power) - 900);
      ASSERT_TRUE(agrees_from(start, how, terms)) << "after 2^" << power << " terms";
    }
  }
}

// Floats show that rounding only where the sum passes the middle between two of them.
TEST_P(Conformance, FloatPrefixesAroundTheFirstCarriesThatRound) {
  const method how{f32, f64, 3};
  const array terms(f32, std::vector<double>(300, 0x1p-6));
  for (int carries = 1; carries < 16; ++carries) {
    reference start(how, array(f32, {0x1p20, 0x1p-4, -carries * 0x1p-35}));
    start.repeat(u64{1} << 30);
    ASSERT_TRUE(agrees_from(start, how, terms)) << carries << " carries";
  }
}

TEST_P(Conformance, TheLargestCarriesSurvive) {
  const method how{f64, f64, 3};
  for (const double term : {0x1.fffffffffffffp23, -0x1.fffffffffffffp23, -0x1.fffffffffffffp983}) {
    const array terms = array(f64, std::vector<double>(long_enough(), term));
    reference start(how, terms.slice(0, 1));
    start.repeat(9'223'372'036'854'773'760U - terms.size());
    ASSERT_TRUE(agrees_from(start, how, terms)) << term;
  }
}

// Each tile then starts from a sum with bits far below its window, and often comes back to them.
TEST_P(Conformance, ExactPrefixesKeepWhatLiesBelowTheirWindow) {
  if (!is_tested(exactly(f64))) GTEST_SKIP() << "the executor has no exact method";
  for (const format type : {f64, f32}) {
    for (int round = 0; round < 8; ++round) {
      array terms = source.window(type, long_enough() / 4, type.max_exponent + 20, 1 + 12 * round);
      for (std::size_t i = 1; i < terms.size(); i += 2) {
        if (round % 2 == 0) terms.set(i, terms[i - 1] ^ type.sign());
      }
      const int below = round < 4 ? 125 : 60 + static_cast<int>(source.below(30));
      const reference start(exactly(type), source.window(type, 3, type.max_exponent - below, 2));
      ASSERT_TRUE(agrees_from(start, exactly(type), terms)) << "round " << round;
    }
  }
}

TEST_P(Conformance, AnExactCumsumOfNonNegativeTermsNeverGoesDown) {
  if (!is_tested(exactly(f64))) GTEST_SKIP() << "the executor has no exact method";
  array terms = source.window(f64, long_enough(), 1100, 200);
  for (std::size_t i = 0; i < terms.size(); ++i) terms.set(i, terms[i] & ~f64.sign());
  const std::vector<double> sums = cumsum(exactly(f64), terms).values();
  EXPECT_TRUE(std::is_sorted(sums.begin(), sums.end()));
  EXPECT_GT(sums.back(), sums.front());
}

TEST_P(Conformance, EveryHalfAndBfloat16) {
  for (const method& how : {method{f16, f64, 3}, method{bf16, f32, 3}}) {
    // A step of 1 is for the fast subjects. Pairs cancel, so each value shows in a prefix.
    const u64 step = 65536 / long_enough() | 1;
    std::vector<u64> patterns;
    for (u64 bits = 0; bits < how.terms.infinity(); bits += step) {
      patterns.insert(patterns.end(), {bits | how.terms.sign(), bits});
    }
    const array terms = array::of_bits(how.terms, patterns);
    ASSERT_TRUE(agrees(how, terms));
    ASSERT_TRUE(agrees(how, terms.slice(1, 2048 / step)));
  }
}

TEST_P(Conformance, FloatTermsGoOnFromDoubleOnes) {
  const method how{f32, f64, 3};
  for (const double held : {1e-320, 1e-60, 0.1, 1e45, -1e300, 1.7e308}) {
    reference start({f64, f64, 3}, array(f64, std::vector<double>{held}));
    const array terms = source.ordinary(f32, 3000);
    const response found = run({operation::cumsum, how, terms, start.to_bytes()});
    for (std::size_t i = 0; i < terms.size(); ++i) {
      start.add(bits_of(f32.decode(terms[i])));
      ASSERT_TRUE(same_bits(found.values[i], start.value(f32))) << held << ", at " << i;
    }
    ASSERT_EQ(found.finish, start.to_bytes()) << held;
  }
}

}  // namespace tests
