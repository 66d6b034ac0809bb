// The adn:: interface.
#include <repro_sum.hpp>

#include "support.hpp"

namespace tests {
namespace {

static_assert(SYCL_REPRO_SUM_VERSION == 10400 && SYCL_REPRO_SUM_VERSION_MAJOR == 1 &&
              SYCL_REPRO_SUM_VERSION_MINOR == 4 && SYCL_REPRO_SUM_VERSION_PATCH == 0);
static_assert(adn::max_reproducible_count<float> == 4'294'966'784U);
static_assert(adn::max_reproducible_count<double> == 9'223'372'036'854'773'760U);

template <int K, int WG_SIZE, class T>
void check_vectors() {
  int checked = 0;
  for (const short_vector& it : short_vectors()) {
    if (it.how.terms.bytes != sizeof(T) || it.how.folds != K) continue;
    auto x = values_of<T>(it.terms);
    ASSERT_TRUE(same_bits(bits_of(adn::sum<K, WG_SIZE>(test_queue(), x.data(), x.size())), it.sum));
    adn::cumsum<K, WG_SIZE>(test_queue(), x.data(), x.data(), x.size());
    ASSERT_TRUE(same_bits(array_of(x), reference(it.how).scan(it.terms))) << it.line;
    ++checked;
  }
  EXPECT_GT(checked, 50);
}

TEST_F(Sycl, AdnGivesTheBitsOfTheInputsOwnBins) {
  check_vectors<3, 256, double>();
  check_vectors<3, 2, float>();
  check_vectors<2, 1024, double>();
}

TEST_F(Sycl, AdnTakesEventsInEveryWayOfWritingThem) {
  sycl::queue& queue = test_queue();
  constexpr std::size_t n = 300'000;
  float* x = sycl::malloc_device<float>(n, queue);
  std::vector<float> out(n);
  adn::validate_environment<double>(queue);
  EXPECT_EQ(adn::sum(queue, x, n, {queue.fill(x, 1.0F, n)}), n);
  EXPECT_EQ(adn::sum<3>(queue, x, n, {}), n);
  const std::vector<sycl::event> filled{queue.fill(x, 2.0F, n)};
  adn::cumsum(queue, x, out.data(), n, filled);
  EXPECT_EQ(out.back(), 2 * n);
  adn::cumsum<3, 64>(queue, x, x, n, {});
  EXPECT_EQ((adn::sum<3, 256, float>(queue, x + n - 1, 1)), 2 * n);
  sycl::free(x, queue);
}

TEST_F(Sycl, AdnChecksInTheDocumentedOrder) {
  sycl::queue& queue = test_queue();
  float* no_floats = nullptr;
  double* no_doubles = nullptr;
  EXPECT_TRUE(same_bits(bits_of(adn::sum(queue, no_doubles, 0)), 0));
  EXPECT_NO_THROW(adn::cumsum(queue, no_doubles, no_doubles, 0));
  const std::size_t over = adn::max_reproducible_count<float> + 1;
  EXPECT_THROW(adn::sum(queue, no_floats, over), std::length_error);
  EXPECT_THROW(adn::cumsum(queue, no_doubles, no_doubles, std::size_t{1} << 62), std::length_error);
  EXPECT_THROW(adn::sum(queue, no_floats, 1), std::invalid_argument);
  double x = 1;
  EXPECT_THROW(adn::cumsum(queue, &x, no_doubles, 1), std::invalid_argument);
}

TEST(AdnLimits, AreRefusedWithTheRequestedAndTheAvailableFigures) {
  namespace sycl_backend = reprosum::detail::sycl_backend;
  using config = sycl::info::fp_config;
  const auto plan = reprosum::detail::dispatch::plan_scan<reprosum::binned<double>, double>;
  sycl_backend::device_facts facts{};
  facts.limits = {1, 512, 8, 16384};
  EXPECT_NO_THROW(adn::detail::checked_tuning(facts, 512, plan));
  EXPECT_TRUE(throws<std::runtime_error>("1024 work-items was requested, and 512",
                                         [&] { adn::detail::checked_tuning(facts, 1024, plan); }));
  facts.limits.shared_bytes = 8192;
  EXPECT_TRUE(throws<std::runtime_error>("13376 bytes of local memory, and 8192",
                                         [&] { adn::detail::checked_tuning(facts, 512, plan); }));
  facts.missing = sycl_backend::missing_arithmetic({config::round_to_nearest, config::inf_nan});
  EXPECT_TRUE(throws<std::runtime_error>("lacks denormals",
                                         [&] { adn::detail::checked_tuning(facts, 1024, plan); }));
  EXPECT_STREQ(sycl_backend::missing_arithmetic({config::denorm, config::inf_nan}),
               "round-to-nearest");
  EXPECT_STREQ(sycl_backend::missing_arithmetic({config::denorm, config::round_to_nearest}),
               "Inf and NaN");
}

}  // namespace
}  // namespace tests
