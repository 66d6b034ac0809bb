#include <gtest/gtest.h>

#include <cstdio>
#include <cstdlib>

#ifdef __GLIBC__
#include <malloc.h>
#endif

#include "checks.hpp"
#include "terms.hpp"

namespace {

class rerun_printer : public testing::EmptyTestEventListener {
 public:
  explicit rerun_printer(const char* program) : program_(program) {}

  void OnTestEnd(const testing::TestInfo& test) override {
    if (!test.result()->Failed()) return;
    std::printf("To rerun: REPROSUM_TEST_SEED=%s %s --gtest_filter='%s.%s'\n",
                std::to_string(tests::test_seed()).c_str(), program_, test.test_suite_name(),
                test.name());
  }

 private:
  const char* program_;
};

}  // namespace

bool tests::is_required(const std::string& feature) {
  const char* list = std::getenv("REPROSUM_TEST_REQUIRE");
  return list != nullptr &&
         ("," + std::string(list) + ",").find("," + feature + ",") != std::string::npos;
}

int tests::run_tests(int argc, char** argv) {
#ifdef __GLIBC__
  // Otherwise faulting in fresh pages for each long array takes most of the time.
  mallopt(M_MMAP_MAX, 0);
  mallopt(M_TRIM_THRESHOLD, 1 << 30);
#endif
  testing::InitGoogleTest(&argc, argv);
  testing::UnitTest& all = *testing::UnitTest::GetInstance();
  all.listeners().Append(new rerun_printer(argv[0]));
  const int status = RUN_ALL_TESTS();
  constexpr int all_skipped = 77;
  return status == 0 && all.successful_test_count() == 0 && all.skipped_test_count() != 0
             ? all_skipped
             : status;
}
