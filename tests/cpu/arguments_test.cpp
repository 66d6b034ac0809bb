// The ways to call, and the arguments that are refused. The checks serve every executor.
#include <array>
#include <numeric>

#include <reprosum/reprosum.hpp>

#include "../support/checks.hpp"

namespace tests {
namespace {

using namespace reprosum;

// Any access through this faults.
template <class T>
T* unreadable() {
  return reinterpret_cast<T*>(std::uintptr_t{64});
}

// These would be ambiguous if the library's own `min` and `max` were found through its types.
TEST(Arguments, OurTypesBringNoHiddenFunctionsAlong) {
  using std::max, std::min;
  float16 halves[2] = {};
  EXPECT_EQ(min(halves + 1, halves + 0), halves);
  const array_view<float16> views[] = {{halves, 1}, {halves, 2}};
  EXPECT_EQ(max(views + 0, views + 1), views + 1);
}

TEST(Arguments, RangesOfAllKinds) {
  const std::vector<double> vector{1, 2, 3};
  const std::array<float, 3> floats{1, 2, 3};
  double plain[] = {1, 2, 3};
  static_assert(std::is_same_v<decltype(sum(floats)), float>);
  EXPECT_EQ(sum(vector), 6);
  EXPECT_EQ(sum(floats, binned<float, 2>{}), 6);
  EXPECT_EQ(sum(on_cpu(1), plain), 6);
  EXPECT_EQ(sum(on_cpu(1), plain, 2), 3);
  EXPECT_EQ(sum(std::vector<double>()), 0);

  std::vector<double> out(3);
  cumsum(vector, out);
  EXPECT_EQ(out, (std::vector<double>{1, 3, 6}));
  cumsum(on_cpu(), plain, plain, 2);
  EXPECT_EQ(plain[1], 3);
  accumulator<> running = cumsum(vector, out, accumulator<>(10.0));
  EXPECT_EQ(out, (std::vector<double>{11, 13, 16}));
  accumulate(running, floats);
  accumulate(on_cpu(), running, plain, 1);
  EXPECT_EQ(running.value(), 23);
}

TEST(Arguments, NoTermsTouchNoPointer) {
  for (double* pointer : {static_cast<double*>(nullptr), unreadable<double>()}) {
    EXPECT_TRUE(same_bits(bits_of(sum(on_cpu(), pointer, 0)), 0));
    cumsum(on_cpu(), pointer, pointer, 0);
    cumsum_async(on_cpu(), pointer, pointer, 0).get();
    accumulator<> running(2.0);
    accumulate(on_cpu(), running, pointer, 0);
    EXPECT_TRUE(cumsum(on_cpu(), pointer, pointer, 0, running) == accumulator<>(2.0));
    double result = -1;
    sum_async(on_cpu(), pointer, 0, &result).get();
    EXPECT_TRUE(same_bits(bits_of(result), 0));
  }
}

TEST(Arguments, NullPointersAreNamed) {
  double x[] = {1, 2};
  double* null = nullptr;
  accumulator<> running;
  accumulator<>* no_accumulator = nullptr;
  const on_cpu cpu;
  using error = std::invalid_argument;
  EXPECT_TRUE(throws<error>("input pointer is null", [&] { (void)sum(cpu, null, 1); }));
  EXPECT_TRUE(throws<error>("input pointer is null", [&] { accumulate(cpu, running, null, 1); }));
  EXPECT_TRUE(throws<error>("input pointer is null", [&] { cumsum(cpu, null, x, 1); }));
  EXPECT_TRUE(throws<error>("output pointer is null", [&] { cumsum(cpu, x, null, 1); }));
  EXPECT_TRUE(throws<error>("output pointer is null", [&] { cumsum_async(cpu, x, null, 1); }));
  EXPECT_TRUE(throws<error>("result pointer is null", [&] { sum_async(cpu, x, 2, null); }));
  EXPECT_TRUE(throws<error>("accumulator pointer is null",
                            [&] { cumsum_async(cpu, x, x, 2, no_accumulator); }));
}

TEST(Arguments, PartialOverlapIsRefusedAndNothingIsWritten) {
  std::vector<double> x(8, 1.0);
  double* at = x.data();
  using error = std::invalid_argument;
  EXPECT_TRUE(throws<error>("overlaps", [&] { cumsum(on_cpu(), at, at + 3, 4); }));
  EXPECT_TRUE(throws<error>("overlaps", [&] { cumsum(on_cpu(), at + 3, at, 4); }));
  EXPECT_TRUE(throws<error>("overlaps", [&] { sum_async(on_cpu(), at, 4, at + 3); }));
  EXPECT_TRUE(throws<error>("has 8 elements, but the output has 7",
                            [&] { cumsum(x, std::vector<double>(7)); }));
  EXPECT_EQ(x, std::vector<double>(8, 1.0));
  cumsum(on_cpu(), at, at + 4, 4);
  EXPECT_EQ(x[7], 4);
}

TEST(Arguments, HugeCountsAreRefusedBeforeAnyPointerIsUsed) {
  const on_cpu cpu;
  auto* floats = unreadable<float>();
  double* null = nullptr;
  using error = std::length_error;
  const u64 over = binned<float>::capacity + 1;
  EXPECT_TRUE(throws<error>("4294966784", [&] { (void)sum(cpu, floats, over, binned<float>{}); }));
  EXPECT_TRUE(
      throws<error>("capacity", [&] { cumsum(cpu, floats, floats, over, binned<float>{}); }));
  EXPECT_TRUE(throws<error>("capacity", [&] { (void)sum(cpu, null, ~u64{0}); }));
  EXPECT_TRUE(throws<error>("byte size", [&] { (void)sum(cpu, null, u64{1} << 61); }));
  EXPECT_TRUE(throws<error>("byte size", [&] { cumsum(cpu, floats, floats, u64{1} << 62); }));
}

TEST(Arguments, BadExecutorsAreRefused) {
  EXPECT_TRUE(throws<std::invalid_argument>("negative", [] { return on_cpu(-1); }));
  const isa foreign = is_supported(isa::neon) ? isa::avx2 : isa::neon;
  EXPECT_TRUE(throws<std::invalid_argument>(name_of(foreign), [&] { return on_cpu(1, foreign); }));
}

}  // namespace
}  // namespace tests
