// What the shared device engine promises beyond the bits.
#include "../conformance/group_contract.hpp"
#include "../support/checks.hpp"
#include "../support/reference.hpp"
#include "../support/terms.hpp"
#include "executor.hpp"

namespace tests {
namespace {

using simulator::on_simulator;

on_simulator make_executor(simulator::machine_shape shape, reprosum::device_tuning tuning = {}) {
  return {std::make_shared<simulator::device>(shape, test_seed()), tuning};
}

TEST(Simulator, KeepsTheGroupContract) {
  for (const int width : {1, 8, 32, 64}) {
    for (const bool ragged : {false, true}) {
      const on_simulator where = make_executor({width, ragged});
      const memory own{[&](std::size_t bytes) { return where.target->allocate(bytes); },
                       host_memory().copy};
      check_group_contract<simulator::queue>(where, own, width);
    }
  }
}

TEST(Simulator, ReportsABarrierThatSomeWorkItemsSkip) {
  const on_simulator where = make_executor({8, false});
  const auto kernel = [](simulator::group& group) {
    if (group.item() != 3) group.barrier();
  };
  EXPECT_TRUE(throws<std::logic_error>("barrier", [&] {
    simulator::queue(where).launch(kernel, {1, 16, 0});
  }));
}

TEST(DeviceEngine, OldPostsAreNeverTakenWhenEpochsComeRoundAgain) {
  const on_simulator where = make_executor({4, false}, {4, 0, 32});
  term_source source;
  const auto check = [&](std::size_t n) {
    const array terms = source.ordinary(f64, n);
    auto values = values_of<double>(terms);
    reprosum::cumsum(where, values, values);
    return same_bits(array_of(values), reference({f64, f64, 3}).scan(terms));
  };
  // Only the long scans write to the far end of the board, and their epochs are equal.
  for (int cycle = 0; cycle < 3; ++cycle) {
    ASSERT_TRUE(check(1000));
    for (u64 i = 1; i < reprosum::detail::kernels::last_epoch; ++i) ASSERT_TRUE(check(40));
  }
}

TEST(DeviceEngine, ASmallArrayTakesOneLaunch) {
  const on_simulator where = make_executor({32, false});
  std::vector<double> values(2049, 0.5);
  EXPECT_EQ(reprosum::sum(where, values), 1024.5);
  reprosum::cumsum(where, values, values);
  EXPECT_EQ(values.back(), 1024.5);
  EXPECT_EQ(where.target->launches, 2);
}

TEST(DeviceEngine, OneGroupNeverTakesMoreTermsThanATallyHolds) {
  const on_simulator where = make_executor({8, false}, {8, 1, 0});
  const std::size_t n = (std::size_t{1} << 24) + 9;
  const auto block = where.target->allocate((n + 1) * sizeof(float));
  float* x = static_cast<float*>(block.get()) + 1;
  std::fill_n(x, n, 0x1.fffffep23F);
  reprosum::accumulator<> total;
  reprosum::accumulate(where, total, x, n);
  EXPECT_EQ(total.value(), 0x1.fffffep23 * static_cast<double>(n));
  EXPECT_EQ(where.target->launches, 3);
}

TEST(DeviceEngine, AnAsyncCallPastTheCapacityMarksTheAccumulator) {
  using method = reprosum::binned<float>;
  const on_simulator where = make_executor({8, false});
  reference nearly_full({f32, f32, 3}, array(f32, std::vector<double>{1}));
  nearly_full.repeat(method::capacity - 2);
  for (const bool scan : {false, true}) {
    auto running = reprosum::accumulator<method>::from_bytes(nearly_full.to_bytes());
    float x[] = {1, 2, 3};
    if (scan) {
      reprosum::cumsum_async(where, x, x, 3, &running);
      EXPECT_TRUE(same_bits(bits_of(x[2]), f32.nan()));
    } else {
      reprosum::accumulate_async(where, &running, x, 3);
    }
    EXPECT_TRUE(throws<std::length_error>("capacity", [&] { (void)running.value(); }));
    EXPECT_TRUE(throws<std::length_error>("capacity", [&] { (void)running.to_bytes(); }));
    EXPECT_TRUE(
        throws<std::length_error>("capacity", [&] { (void)(decltype(running){} + running); }));
  }
}

TEST(DeviceEngine, ATuningBeyondTheDeviceIsRefusedWithTheFigures) {
  std::vector<double> values(100, 1.0);
  EXPECT_TRUE(throws<std::runtime_error>("512 work-items was requested, and 128", [&] {
    (void)reprosum::sum(make_executor({8, false}, {512, 0, 0}), values);
  }));
  EXPECT_TRUE(throws<std::runtime_error>("local memory, and 49152", [&] {
    reprosum::cumsum(make_executor({8, false}, {128, 0, 512}), values, values);
  }));
  EXPECT_EQ(values, std::vector<double>(100, 1.0));
}

}  // namespace
}  // namespace tests
