// Chained halves on Hopper's tensor cores, and their self-test.
#include "product_support.hpp"

namespace tests {
namespace {

__global__ void report_target(bool* is_sm_90a) { *is_sm_90a = hopper::has_multicast; }

class HalfTiles : public Cuda {
 protected:
  void SetUp() override {
    Cuda::SetUp();
    if (IsSkipped() || HasFailure()) return;
    const device_array<char> is_sm_90a(1);
    report_target<<<1, 1>>>(reinterpret_cast<bool*>(is_sm_90a.data()));
    ok(cudaDeviceSynchronize());
    const bool has_kernels = is_sm_90a.read()[0] != 0;
    ASSERT_EQ(hopper::has_trusted_half_kernels<detail::cuda::queue>(), has_kernels);
    if (!has_kernels) GTEST_SKIP() << "they need Hopper and the target sm_90a";
  }

  template <int rows, int columns>
  static void check(const product& it, const array& wanted) {
    const array found = multiplied_by(it, [&](auto& queue, const auto& problem) {
      return hopper::launch_half_tiles<rows, columns>(queue, problem, it.tuning);
    });
    EXPECT_TRUE(same_bits(found, wanted))
        << "in tiles of " << rows << " x " << columns << ", clusters of " << it.tuning.cluster.rows
        << " x " << it.tuning.cluster.columns << ", from " << it.a.numbers.type().precision
        << " to " << it.c.numbers.type().precision << " bits, with the strides "
        << testing::PrintToString(it.a.strides) << " and " << testing::PrintToString(it.b.strides);
  }

  static void check_each_tile(const product& it, const array& wanted) {
    check<64, 64>(it, wanted);
    check<128, 128>(it, wanted);
    check<128, 256>(it, wanted);
  }

  product any(format type, format out, product_shape shape, lying a, lying b, lying c) {
    product it = chained(random_product(source, type, shape, a, b));
    it.c = matrix_of(source.ordinary(out, size_of({shape.batches, shape.m, shape.n})),
                     shape.batches, shape.m, shape.n, c);
    return it;
  }
};

// Where the sizes are multiples of 8, the copy engine reads the first two layouts in place.
TEST_F(HalfTiles, EveryTypeLayoutAndEpilogue) {
  const format outs[] = {bf16, f16, f32, f64};
  for (int round = 0; round < 32 && !HasFailure(); ++round) {
    const bool is_aligned = round < 16;
    const auto layout = [&](int bit) {
      return static_cast<lying>(is_aligned ? round >> bit & 1 : source.below(5));
    };
    const product_shape shape =
        is_aligned ? product_shape{136, 264, 88} : product_shape{131, 70, 67, 2};
    const format out = outs[source.below(4)];
    product it = any(round / 4 % 2 == 0 ? bf16 : f16, out, shape, layout(0), layout(1), layout(3));
    if (round % 3 == 1) it.bias = dense(source.ordinary(out, shape.n), {shape.n});
    if (round % 9 == 2) it.bias = dense(source.ordinary(out, shape.m), {shape.m, 1});
    if (round % 5 > 2) it.alpha = -0.3;
    if (round % 5 % 2 == 1) it.beta = 1.5;
    it.tuning.grid = round % 3;
    check_each_tile(it, expected(it));
  }
}

// Each group has several tiles, so its warps' shared memory is used again while the copy engine
// works.
TEST_F(HalfTiles, TheShortWayToHalves) {
  for (const format out : {bf16, f16}) {
    for (const i64 n : {8, 14, 328}) {
      product it = any(out, out, {133, n, 24}, lying::by_rows, lying::by_columns, lying::by_rows);
      it.a.numbers.set(30, out.nan() | out.sign());
      it.tuning.grid = 2;
      check_each_tile(it, expected(it));
      it.bias = dense(source.ordinary(out, n), {n});
      check_each_tile(it, expected(it));
    }
  }
}

TEST_F(HalfTiles, EveryClusterShape) {
  for (const product_shape shape : {product_shape{264, 520, 24}, {5, 136, 16 * 64 + 8}}) {
    product it = any(bf16, bf16, shape, lying::by_rows, lying::by_columns, lying::by_rows);
    const array wanted = expected(it);
    for (const cluster_shape cluster : every_cluster) {
      it.tuning = {schedule::automatic, 3, cluster};
      check_each_tile(it, wanted);
    }
  }
}

TEST_F(HalfTiles, ChunksAreFoldedAndMerged) {
  for (const i64 k : {chunk + 8, 3 * chunk + 8, 5 * chunk + 24}) {
    product it = any(bf16, f32, {66, 8, k}, lying::by_rows, lying::by_rows, lying::by_rows);
    // These rows' partials are too far apart for a double, or not finite.
    it.a.numbers.set(static_cast<std::size_t>(k + chunk), array(bf16, std::vector{0x1p60})[0]);
    it.a.numbers.set(static_cast<std::size_t>(2 * k), bf16.infinity());
    const array wanted = expected(it);
    for (const schedule kind : {schedule::stream_k, schedule::data_parallel}) {
      for (const cluster_shape cluster : {cluster_shape{1, 1}, {2, 1}}) {
        it.tuning = {kind, 3 * cluster.rows, cluster};
        check_each_tile(it, wanted);
      }
    }
  }
}

TEST_F(HalfTiles, AnyBitPatterns) {
  for (const format type : {bf16, f16}) {
    for (const int top : {3, type.max_field() / 4, type.max_field()}) {
      product it = any(type, top == 3 ? f32 : type, {96, 96, 32}, lying::by_rows, lying::by_columns,
                       lying::by_rows);
      it.a = matrix_of(source.window(type, 96 * 32, top, 14), 1, 96, 32, lying::by_rows);
      it.b = matrix_of(source.anything(type, 96 * 32), 1, 32, 96, lying::by_columns);
      it.b.numbers.set(5, type.infinity());
      it.b.numbers.set(70, type.nan() | type.sign() | 1);
      check_each_tile(it, expected(it));
    }
  }
}

// Its answers must tell the definition from the arithmetic of other tensor cores, and have every
// kind of value. Ampere's add 8 products at a time.
TEST(HalfProbe, CanFail) {
  for (const auto type : {detail::number_type::bf16, detail::number_type::f16}) {
    const hopper::half_probe probe(type);
    const std::vector<detail::u32> wanted = probe.in_steps_of(16);
    const std::vector<detail::u32> other = probe.in_steps_of(8);
    std::map<int, int> kinds;
    std::size_t different = 0;
    for (std::size_t i = 0; i < wanted.size(); ++i) {
      ++kinds[std::fpclassify(detail::bit_cast<float>(wanted[i]))];
      different += wanted[i] != other[i] ? 1 : 0;
    }
    EXPECT_GT(different, wanted.size() / 20);
    // The products of float16 are never subnormal floats.
    EXPECT_EQ(kinds.size(), type == detail::number_type::bf16 ? 5U : 4U);
  }
}

}  // namespace
}  // namespace tests
