// Compiled several times into one program, each time with other floating-point options. All builds
// share one method, so their kernels have the same names, and each has one of its own.
#include "support.hpp"

namespace tests {
namespace {

template <class T, class Method>
void check_right_or_refused(term_source& source, const reprosum::sycl_options& options) {
  const method how = method_of<T, Method>();
  const reprosum::on_sycl where(test_queue(), {}, options);
  array cancelling = source.ordinary(how.terms, 20'000);
  for (std::size_t i = 1; i < cancelling.size(); i += 2)
    cancelling.set(i, cancelling[i - 1] ^ how.terms.sign());
  for (const array& terms :
       {source.window(how.terms, 20'000, 10, 40), source.rising(how.terms, 20'000), cancelling,
        array::of_bits(how.terms, {how.terms.sign(), 1, how.terms.nan() + 1})}) {
    auto x = shared_copy<T>(test_queue(), terms);
    const array wanted = reference(how).scan(terms);
    try {
      EXPECT_TRUE(same_bits(bits_of(sum(where, x, Method{})), wanted[x.size() - 1])) << how;
      cumsum(where, x, x, Method{});
      EXPECT_TRUE(same_bits(array_of(x), wanted)) << how;
    } catch (const std::runtime_error& refusal) {
      EXPECT_NE(std::string(refusal.what()).find("as this program was compiled"), std::string::npos)
          << refusal.what();
      EXPECT_TRUE(same_bits(array_of(x), terms));
    }
  }
}

TEST_F(Sycl, TEST_NAME) {
  for (const reprosum::sycl_options& options : {reprosum::sycl_options{}, by_kernels}) {
    check_right_or_refused<float, reprosum::binned<float, OWN_FOLDS>>(source, options);
    check_right_or_refused<float, reprosum::binned<double, 3>>(source, options);
  }
}

#if OWN_FOLDS == 3
// CMakeLists.txt runs this with the options that make Intel's runtime compile the kernels so.
TEST_F(Sycl, DISABLED_ADeviceThatFlushesSubnormalsIsRefused) {
  if (!reprosum::detail::sycl_backend::facts_of(test_queue().get_device()).is_intel_cpu_runtime) {
    GTEST_SKIP() << "the options are those of Intel's CPU runtime";
  }
  std::vector<double> x(100, 1.0);
  const reprosum::on_sycl device(test_queue(), {}, by_kernels);
  for (int round = 0; round < 2; ++round) {
    EXPECT_TRUE(throws<std::runtime_error>("flushes subnormal", [&] { (void)sum(device, x); }));
    EXPECT_TRUE(throws<std::runtime_error>("flushes subnormal", [&] { cumsum(device, x, x); }));
  }
  EXPECT_EQ(sum(reprosum::on_sycl(test_queue()), x), 100);
}
#endif

}  // namespace
}  // namespace tests
