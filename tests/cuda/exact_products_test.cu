// Each of Hopper's exact kernels, and which of its ways decides which elements.
#include "../conformance/structured_factors.hpp"
#include "product_support.hpp"

namespace tests {
namespace {

class ExactTiles : public Cuda {
 protected:
  void SetUp() override {
    Cuda::SetUp();
    if (!IsSkipped() && !HasFailure() && !has_hopper_kernels()) GTEST_SKIP() << "they are Hopper's";
  }

  struct slow_work {
    unsigned by_wide_integer;
    unsigned by_pairs;
    unsigned whole_tiles;
  };

  template <class Tiles>
  static slow_work check(Tiles* /*kernel*/, const product& it) {
    const device_array counts(std::vector<unsigned>(3));
    const array found = multiplied_by(it, [&](auto& queue, const auto& problem) {
      return hopper::launch_tiles<Tiles>(queue, problem,
                                         {counts.data(), counts.data() + 1, counts.data() + 2});
    });
    EXPECT_TRUE(same_bits(found, expected(it)))
        << "in tiles of " << Tiles::rows << " x " << Tiles::columns << ", from "
        << it.a.numbers.type().precision << " to " << it.c.numbers.type().precision << " bits";
    const std::vector<unsigned> all = counts.read();
    return {all[0], all[1], all[2]};
  }

  template <class Use>
  static void in_each_float_kernel(Use use) {
    use(static_cast<hopper::wide_floats*>(nullptr));
    use(static_cast<hopper::middle_floats*>(nullptr));
    use(static_cast<hopper::small_floats*>(nullptr));
    use(static_cast<hopper::narrow_floats*>(nullptr));
  }

  static constexpr hopper::exact_doubles* doubles = nullptr;
};

TEST_F(ExactTiles, EveryTypeAndLayout) {
  const format types[] = {f32, bf16, f16, f64};
  for (int round = 0; round < 25 && !HasFailure(); ++round) {
    const product_shape shape{67, 70, round % 2 == 0 ? 272 : 131, round % 6 == 5 ? 2 : 1};
    const auto any = [&](format type, format out) {
      product it = random_product(source, type, shape, static_cast<lying>(round / 5),
                                  static_cast<lying>(round % 5));
      it.c = matrix_of(source.ordinary(out, size_of({shape.batches, shape.m, shape.n})),
                       shape.batches, shape.m, shape.n, static_cast<lying>(source.below(5)));
      if (round % 3 != 0) it.bias = dense(source.ordinary(out, 70), {70});
      if (round % 3 == 2) it.alpha = -0.3;
      if (round % 7 == 6) it.beta = 1.5;
      it.tuning.grid = round % 4;
      return it;
    };
    const product plain = any(types[round % 3], types[source.below(3)]);
    in_each_float_kernel([&](auto* kernel) { check(kernel, plain); });
    check(doubles, any(f64, types[source.below(4)]));
    check(doubles, any(types[round % 3], f64));
  }
}

TEST_F(ExactTiles, NoStructureCostsFloatsAnything) {
  constexpr product_shape shape{70, 66, 300};
  constexpr unsigned all = 70 * 66;
  for (const format type : {f32, bf16}) {
    for (const structure kind : all_structures) {
      const product it = structured_product(source, type, shape, kind);
      in_each_float_kernel([&](auto* kernel) {
        const slow_work slow = check(kernel, it);
        if (kind == structure::near_ties) {
          EXPECT_EQ(slow.by_wide_integer, all);
        } else if (kind != structure::nearly_cancelling) {
          EXPECT_LE(slow.by_pairs, all / 100) << static_cast<int>(kind);
        } else if (type.bytes == 4) {
          EXPECT_GE(slow.by_pairs, all / 2);
          EXPECT_LE(slow.by_wide_integer, all / 100);
        }
      });
    }
  }
}

TEST_F(ExactTiles, DoublesTakeChainsOnlyWhereNormsSayTooLittle) {
  constexpr product_shape shape{128, 128, 128};
  constexpr unsigned all = 128 * 128;
  for (const structure kind : all_structures) {
    product it = structured_product(source, f64, shape, kind);
    it.tuning.grid = 2;
    const slow_work slow = check(doubles, it);
    if (kind == structure::ordinary || kind == structure::identity) {
      EXPECT_EQ(slow.whole_tiles, 0U) << static_cast<int>(kind);
    } else if (kind == structure::triangular || kind == structure::badly_scaled) {
      EXPECT_GT(slow.whole_tiles, 0U) << static_cast<int>(kind);
    } else {
      continue;
    }
    EXPECT_LE(slow.by_pairs, all / 100) << static_cast<int>(kind);
  }
}

TEST_F(ExactTiles, SplitTilesAreRedoneOverAllOfK) {
  for (const structure kind : {structure::ordinary, structure::near_ties, structure::not_finite}) {
    for (const format type : {f32, f64}) {
      product it = structured_product(source, type, {18, 9, 2 * chunk + 6}, kind);
      it.tuning = {schedule::stream_k, 5};
      const auto run = [&](auto* kernel) {
        const slow_work slow = check(kernel, it);
        if (kind == structure::near_ties) EXPECT_EQ(slow.by_wide_integer, 18U * 9);
      };
      type.bytes == 8 ? run(doubles) : in_each_float_kernel(run);
    }
  }
}

// Each small product is under half of the sum's last place, and together they take it over a tie. A
// bound from the products' magnitudes and one block's length alone would miss that.
TEST_F(ExactTiles, TheBoundGrowsWithTheRunningSum) {
  constexpr i64 m = 16, k = 4096;
  std::vector<double> rows;
  for (i64 i = 0; i < m; ++i) {
    rows.insert(rows.end(), {1, 0x1p-12, -0x1p-26 * static_cast<double>(k * (i + 1) / m / 2)});
    rows.resize(size_of({i + 1, k}), 0x1.Fp-27);
  }
  std::vector<double> columns(k, 0x1p-27);
  columns[0] = 1;
  columns[1] = 0x1p-12;
  const product it{1, dense(array(f32, rows), {m, k}), dense(array(f32, columns), {k, 1}), 0,
                   unwritten(f32, 1, {m, 1})};
  in_each_float_kernel([&](auto* kernel) { check(kernel, it); });
}

// Subnormal factors, and products that the weights' floats cannot hold.
TEST_F(ExactTiles, BothEndsOfTheRange) {
  constexpr i64 side = 40, k = 48;
  for (const format type : {f32, bf16, f64}) {
    const int middle = type.max_field() / 2;
    const int tops[] = {4, middle / 2, middle, middle + middle / 2, type.max_field()};
    for (const int a_top : tops) {
      for (const int b_top : tops) {
        product it =
            random_product(source, type, {side, side, k}, lying::by_rows, lying::by_columns);
        it.a = matrix_of(source.window(type, side * k, a_top, 12), 1, side, k, lying::by_rows);
        it.b = matrix_of(source.window(type, side * k, b_top, 12), 1, k, side, lying::by_columns);
        const auto run = [&](auto* kernel) { check(kernel, it); };
        type.bytes == 8 ? run(doubles) : in_each_float_kernel(run);
      }
    }
  }
}

}  // namespace
}  // namespace tests
