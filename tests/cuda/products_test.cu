// Hopper's kernels for chained floats and doubles, and the portable ones on the same GPU.
#include "product_support.hpp"

namespace tests {
namespace {

using hopper::tile_size;

product chained_product(term_source& source, format type, product_shape shape, lying a, lying b,
                        lying c = lying::by_rows) {
  return chained(random_product(source, type, shape, a, b, c));
}

template <class T>
tile_size tile_size_of(u64 m, u64 n, u64 k, const reprosum::gemm_tuning& tuning) {
  return hopper::tile_size_for<T>(sized_product(1, m, n, k), tuning, 1);
}

// Neither side has a whole number of clusters, and with the small grid each goes on to further
// blocks. Under racecheck this takes several minutes.
TEST_F(Cuda, EveryClusterShape) {
  for (const format type : {f64, f32}) {
    for (product it :
         {chained_product(source, type, {300, 650, 150}, lying::by_rows, lying::by_rows),
          chained_product(source, type, {260, 40, 230, 2}, lying::by_columns, lying::by_columns,
                          lying::by_columns),
          chained_product(source, type, {140, 270, 70}, lying::odd_rows, lying::by_columns),
          chained_product(source, type, {600, 3, 300}, lying::by_rows, lying::by_columns)}) {
      const array wanted = expected(it);
      for (const cluster_shape cluster : every_cluster) {
        for (const int grid : {0, 3}) {
          it.tuning = {schedule::automatic, grid, cluster};
          ASSERT_TRUE(gives(on_device(), it, wanted));
        }
      }
    }
  }
}

TEST_F(Cuda, EveryClusterShapeInEachTileSize) {
  constexpr i64 m = 1150, n = 1276, k = 40;
  const auto check = [&](auto zero) {
    using T = decltype(zero);
    product it = chained_product(source, format_of<T>(), {m, n, k}, lying::by_rows, lying::by_rows);
    const array wanted = expected(it);
    for (const auto& [grid, size] : {std::pair{8, tile_size::large}, {64, tile_size::small}}) {
      for (const cluster_shape cluster : every_cluster) {
        it.tuning = {schedule::automatic, grid, cluster};
        ASSERT_EQ(tile_size_of<T>(m, n, k, it.tuning), size);
        ASSERT_TRUE(gives(on_device(), it, wanted));
      }
    }
  };
  check(0.0);
  check(0.0F);
}

// The grid decides the size. Each cluster goes on to further blocks.
TEST_F(Cuda, EveryLayoutInEachTileSize) {
  constexpr i64 m = 250, n = 500, k = 330;
  std::size_t turn = 0;
  const auto check = [&](auto zero, lying a, lying b) {
    using T = decltype(zero);
    product it = chained_product(source, format_of<T>(), {m, n, k}, a, b);
    const array wanted = expected(it);
    for (const auto& [grid, size] : {std::pair{2, tile_size::large}, {6, tile_size::small}}) {
      it.tuning = {schedule::automatic, grid, every_cluster[turn++ % 5]};
      ASSERT_EQ(tile_size_of<T>(m, n, k, it.tuning), size);
      ASSERT_TRUE(gives(on_device(), it, wanted));
    }
  };
  for (const lying a : {lying::by_rows, lying::by_columns, lying::odd_rows}) {
    for (const lying b : {lying::by_rows, lying::by_columns}) {
      check(0.0, a, b);
      check(0.0F, a, b);
    }
  }
}

TEST_F(Cuda, ClustersSplitTheirBlocks) {
  for (const format type : {f64, f32}) {
    product it =
        chained_product(source, type, {260, 6, 5 * chunk + 77}, lying::by_rows, lying::by_rows);
    const array wanted = expected(it);
    for (const cluster_shape cluster : every_cluster) {
      for (const schedule kind : {schedule::stream_k, schedule::data_parallel}) {
        it.tuning = {kind, 4 * cluster.rows * cluster.columns, cluster};
        ASSERT_TRUE(gives(on_device(), it, wanted));
      }
    }
  }
}

TEST_F(Cuda, ClustersWithNothingToMultiply) {
  for (const i64 k : {0, 50}) {
    product it = chained_product(source, f64, {300, 140, k}, lying::by_rows, lying::by_rows);
    it.alpha = k == 0 ? 1 : 0;
    it.beta = 3;
    for (const cluster_shape cluster : every_cluster) {
      it.tuning = {schedule::stream_k, 3, cluster};
      ASSERT_TRUE(gives(on_device(), it, expected(it)));
    }
  }
}

// Whole tiles of one chunk go straight to C, unless one of their sums needs the bins.
TEST_F(Cuda, WholeTilesWithUnusualSums) {
  for (const format type : {f64, f32}) {
    for (const lying how : {lying::by_rows, lying::by_columns}) {
      product it = chained_product(source, type, {512, 512, 1}, lying::by_columns, how);
      const u64 unusual[] = {type.nan() + 5, type.infinity(), type.sign() | 1};
      for (std::size_t i = 0; i < 3; ++i) it.a.numbers.set(128 * i + 77, unusual[i]);
      for (const int grid : {0, 2}) {
        it.tuning.grid = grid;
        ASSERT_TRUE(gives(on_device(), it, expected(it)));
      }
    }
  }
}

// Each output is one instruction's sixteen products.
TEST_F(Cuda, TheTensorInstructionIsAChainOfFusedMultiplyAdds) {
  if (!has_hopper_kernels()) GTEST_SKIP() << "only Hopper uses it";
  for (const int top : {1023, 1023 + 508, 1023 - 490}) {
    for (const i64 k : {16, 32}) {
      product it = chained_product(source, f64, {512, 500, k}, lying::by_rows, lying::by_rows);
      it.a = matrix_of(source.window(f64, size_of({512, k}), top, 40), 1, 512, k, lying::by_rows);
      it.b = matrix_of(source.window(f64, size_of({k, 500}), top, 40), 1, k, 500, lying::by_rows);
      ASSERT_TRUE(gives(on_device(), it, expected(it)));
      it.a = matrix_of(source.window(f64, size_of({512, k}), 3, 30), 1, 512, k, lying::by_rows);
      ASSERT_TRUE(gives(on_device(), it, expected(it)));
    }
  }
}

// The bins would hide the last bits of a subnormal sum, so this asks the instruction itself.
__global__ void run_instruction([[maybe_unused]] const double* a, [[maybe_unused]] const double* b,
                                [[maybe_unused]] double* c) {
#if __CUDA_ARCH__ == 900
  const unsigned quad = threadIdx.x / 4;
  const unsigned own = threadIdx.x % 4;
  double rows[8];
  double columns[4];
  double sums[4];
  const auto place = [&](unsigned i) {
    return blockIdx.x * 128 + (quad + i / 2 * 8) * 8 + 2 * own + i % 2;
  };
  for (unsigned i = 0; i < 8; ++i)
    rows[i] = a[blockIdx.x * 256 + (quad + i % 2 * 8) * 16 + own + i / 2 * 4];
  for (unsigned i = 0; i < 4; ++i) columns[i] = b[blockIdx.x * 128 + quad * 16 + own + i * 4];
  for (unsigned i = 0; i < 4; ++i) sums[i] = c[place(i)];
  hopper::multiply_add_tiles(sums, rows, columns);
  for (unsigned i = 0; i < 4; ++i) c[place(i)] = sums[i];
#endif
}

TEST_F(Cuda, TheTensorInstructionKeepsSubnormals) {
  if (!has_hopper_kernels()) GTEST_SKIP() << "only Hopper uses it";
  constexpr std::size_t trials = 2000;
  const std::vector<double> a = source.window(f64, trials * 256, 10, 40).values();
  const std::vector<double> b = source.ordinary(f64, trials * 128).values();
  std::vector<double> c = source.window(f64, trials * 128, 3, 30).values();
  const device_array rows(a), columns(b), sums(c);
  run_instruction<<<trials, 32>>>(rows.data(), columns.data(), sums.data());
  ok(cudaDeviceSynchronize());
  for (std::size_t i = 0; i < c.size(); ++i) {
    for (std::size_t k = 0; k < 16; ++k)
      c[i] = std::fma(a[i / 8 * 16 + k], b[i / 128 * 128 + i % 8 * 16 + k], c[i]);
  }
  EXPECT_TRUE(same_bits(array_of(sums.read()), array_of(c)));
}

__global__ void multiply_tiny_halves([[maybe_unused]] float* sum) {
#if __CUDA_ARCH__ == 900
  constexpr detail::u32 subnormal = 0x00010001;  // 2^-133, twice
  constexpr detail::u32 small = 0x37803780;      // 2^-16, twice
  float sums[4] = {};
  hopper::multiply_add_tiles(sums, {subnormal, subnormal, subnormal, subnormal}, {small, small});
  sum[threadIdx.x] = sums[0];
#endif
}

// An exact product's bound rests on that.
TEST_F(Cuda, TheTensorInstructionForWeightsKeepsSubnormals) {
  if (!has_hopper_kernels()) GTEST_SKIP() << "only Hopper uses it";
  const device_array<float> sums(32);
  multiply_tiny_halves<<<1, 32>>>(sums.data());
  ok(cudaDeviceSynchronize());
  EXPECT_EQ(sums.read(), std::vector<float>(32, 0x1p-145F));
}

TEST_F(Cuda, AWorkspacePastThirtyTwoBits) {
  constexpr i64 batches = 2600;
  constexpr int grid = 4800;
  product it = chained_product(source, f64, {5, 6, 11 * chunk}, lying::by_rows, lying::by_rows);
  it.c = unwritten(f64, 1, {1, 5, 6});
  const array one = expected(it);
  it.c = unwritten(f64, 1, {batches, 5, 6});
  it.tuning = {schedule::stream_k, grid, {1, 1}};
  using smallest = hopper::wide_math<double, tile_size::small>;
  const detail::matrix::chained_plan<double> plan({sized_product(batches, 5, 6, 11 * chunk),
                                                   {smallest::rows, smallest::columns},
                                                   {1, 1},
                                                   1,
                                                   it.tuning});
  ASSERT_GT(plan.slot_offset(grid - 99, 0, 0), u64{1} << 32);
  array wanted = it.c.numbers;
  for (std::size_t i = 0; i < wanted.size(); ++i) wanted.set(i, one[i % one.size()]);
  EXPECT_TRUE(gives(on_device(), it, wanted));
}

TEST_F(Cuda, LargeProductsEqualTheCpusInEveryKernelAndInAGraph) {
  const auto check = [&](auto zero, auto method) {
    using T = decltype(zero);
    using reprosum::array_view;
    // An H100 takes large tiles for this, and splits some.
    constexpr std::size_t m = 1790, n = 1532, k = 2 * chunk_length + 100;
    const auto a = values_of<T>(source.ordinary(format_of<T>(), m * k));
    const auto b = values_of<T>(source.ordinary(format_of<T>(), k * n));
    std::vector<T> wanted(m * n);
    gemm(reprosum::on_cpu(), 1, array_view(a.data(), {m, k}), array_view(b.data(), {k, n}), 0,
         array_view(wanted.data(), {m, n}), method);

    const device_array rows(a), columns(b);
    device_array c{std::vector<T>(m * n)};
    const reprosum::on_cuda where(cudaStreamPerThread);
    const auto task = detail::matrix::blas_gemm<decltype(method), T>(
        {}, {}, {}, m, n, k, 1, rows.data(), k, columns.data(), n, 0, c.data(), n, {});
    {
      detail::cuda::queue queue(where);
      detail::dispatch::launch_problem(queue, task);
    }
    EXPECT_TRUE(same_bits(array_of(c.read()), array_of(wanted)));

    cudaGraph_t graph = nullptr;
    cudaGraphExec_t runnable = nullptr;
    ok(cudaStreamBeginCapture(where.stream(), cudaStreamCaptureModeGlobal));
    gemm_async(where, 1, array_view(rows.data(), {m, k}), array_view(columns.data(), {k, n}), 0,
               array_view(c.data(), {m, n}), method);
    ok(cudaStreamEndCapture(where.stream(), &graph));
    ok(cudaGraphInstantiate(&runnable, graph));
    for (int replay = 0; replay < 3; ++replay) {
      c.write(std::vector<T>(m * n));
      ok(cudaGraphLaunch(runnable, where.stream()));
      EXPECT_TRUE(same_bits(array_of(c.read()), array_of(wanted)));
    }
    ok(cudaGraphExecDestroy(runnable));
    ok(cudaGraphDestroy(graph));
  };
  const auto in_both_methods = [&](auto zero) {
    check(zero, reprosum::chained{});
    check(zero, reprosum::exact{});
  };
  in_both_methods(0.0);
  in_both_methods(0.0F);
  in_both_methods(reprosum::bfloat16{});
}

}  // namespace
}  // namespace tests
