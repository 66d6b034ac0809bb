// Accumulators in users' kernels, and arrays beyond 32-bit counts.
#include "support.hpp"

namespace tests {
namespace {

using reprosum::accumulator;
using reprosum::on_cuda;

template <class Method, class T>
__global__ void add_in_halves(const T* x, int n, accumulator<Method>* total, T* value) {
  accumulator<Method> halves[2];
  for (int i = 0; i < n; ++i) halves[i % 2] += x[i];
  *total += halves[0] + halves[1];
  *value = total->template value<T>();
}

template <class T, class Method>
void check_accumulator_in_kernel(term_source& source) {
  const method how = method_of<T, Method>();
  device_array<T> x(100);
  device_array<T> value(1);
  device_array<accumulator<Method>> total(1);
  for (int round = 0; round < 50; ++round) {
    const array terms = source.anything(how.terms, x.size());
    x.write(values_of<T>(terms));
    ok(cudaMemset(total.data(), 0, sizeof(accumulator<Method>)));
    add_in_halves<<<1, 1>>>(x.data(), 100, total.data(), value.data());
    ok(cudaDeviceSynchronize());
    const reference wanted(how, terms);
    ASSERT_EQ(total.read()[0].to_bytes(), wanted.to_bytes()) << how;
    ASSERT_TRUE(same_bits(bits_of(value.read()[0]), wanted.value())) << how;
  }
}

TEST_F(Cuda, AnAccumulatorWorksInAKernel) {
  check_accumulator_in_kernel<double, reprosum::binned<double>>(source);
  check_accumulator_in_kernel<float, reprosum::binned<double>>(source);
  check_accumulator_in_kernel<double, reprosum::exact>(source);
  check_accumulator_in_kernel<float, reprosum::binned<float>>(source);
}

TEST_F(Cuda, PassingTheCapacityInAKernelIsNotSilent) {
  using method = reprosum::binned<float>;
  reference full({f32, f32, 3}, array(f32, std::vector<double>{1}));
  full.repeat(method::capacity);
  const device_array<accumulator<method>> total({accumulator<method>::from_bytes(full.to_bytes())});
  const device_array<float> x(std::vector<float>{1});
  add_in_halves<<<1, 1>>>(x.data(), 1, total.data(), x.data());
  ok(cudaDeviceSynchronize());
  EXPECT_TRUE(same_bits(bits_of(x.read()[0]), f32.nan()));
  EXPECT_TRUE(throws<std::length_error>("capacity", [&] { (void)total.read()[0].value(); }));
}

template <class Visit>
__global__ void for_each_index(u64 n, Visit visit) {
  for (u64 i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += u64{gridDim.x} * blockDim.x) {
    visit(i);
  }
}

struct fill_with_halves {
  float* x;
  __device__ void operator()(u64 i) const { x[i] = 0.5F; }
};

// Terms and their sums are small integers, so that every prefix has a closed form.
struct fill_with_residues {
  float* x;
  __device__ void operator()(u64 i) const { x[i] = static_cast<float>(i % 7); }
};

struct count_wrong_prefixes {
  const float* sums;
  unsigned* wrong;
  __device__ void operator()(u64 i) const {
    const u64 exact = i / 7 * 21 + i % 7 * (i % 7 + 1) / 2;
    if (sums[i] != __ull2float_rn(exact)) atomicAdd(wrong, 1);
  }
};

TEST_F(Cuda, MoreThanTwoToTheThirtyTwoTerms) {
  constexpr u64 n = (u64{1} << 32) + 12'345;
  std::size_t free = 0;
  std::size_t total = 0;
  ok(cudaMemGetInfo(&free, &total));
  if (free < 5 * n) GTEST_SKIP() << "this needs 20 GiB of device memory";
  const device_array<float> x(n);
  const auto sum_as_double = [&](u64 count) {
    accumulator<> running;
    accumulate(on_cuda(), running, x.data(), count);
    return running.value();
  };

  for_each_index<<<4096, 256>>>(n, fill_with_halves{x.data()});
  EXPECT_EQ(sum_as_double((u64{1} << 31) - 1), 1073741823.5);
  EXPECT_EQ(sum_as_double((u64{1} << 31) + 1), 1073741824.5);
  EXPECT_EQ(sum_as_double(n), 0.5 * n);
  EXPECT_EQ(reprosum::sum<double>(on_cuda(), x, reprosum::exact{}), 0.5 * n);
  EXPECT_EQ(reprosum::dot<double>(on_cuda(), x, x), 0.25 * n);
  EXPECT_EQ(mean(on_cuda(), x), 0.5F);
  using float_bins = reprosum::binned<float>;
  EXPECT_EQ(sum(on_cuda(), x.data(), float_bins::capacity, float_bins{}), 0.5F * 4'294'966'784.0F);

  const device_array<unsigned> wrong(std::vector<unsigned>{0});
  for_each_index<<<4096, 256>>>(n, fill_with_residues{x.data()});
  cumsum(on_cuda(), x.data(), x.data(), n);
  for_each_index<<<4096, 256>>>(n, count_wrong_prefixes{x.data(), wrong.data()});
  ok(cudaDeviceSynchronize());
  EXPECT_EQ(wrong.read()[0], 0U);
}

// With thousands of tiles in flight, the CPU, which the reference vouches for, stands in for it.
template <class T, class Method>
void check_against_the_cpu(const array& terms) {
  auto values = values_of<T>(terms);
  const device_array<T> x(values);
  cumsum(values, values, Method{});
  EXPECT_TRUE(same_bits(bits_of(sum(on_cuda(), x, Method{})), bits_of(values.back())));
  cumsum(on_cuda(), x, x, Method{});
  EXPECT_TRUE(same_bits(array_of(x.read()), array_of(values))) << method_of<T, Method>();
}

TEST_F(Cuda, EveryPrefixOfArraysThatFillTheDevice) {
  constexpr std::size_t n = 20'000'003;
  check_against_the_cpu<double, reprosum::binned<double>>(source.rising(f64, n));
  check_against_the_cpu<double, reprosum::binned<double>>(source.ordinary(f64, n));
  for (const array& terms : {source.rising(f32, n), source.ordinary(f32, n)}) {
    check_against_the_cpu<float, reprosum::binned<double>>(terms);
    check_against_the_cpu<float, reprosum::binned<float>>(terms);
  }
}

}  // namespace
}  // namespace tests
