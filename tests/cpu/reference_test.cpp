// Holds the tests' own reference to the published vectors and to oracle.py.
#include <cstdio>

#include "../support/checks.hpp"
#include "../support/reference.hpp"
#include "../support/terms.hpp"

namespace tests {
namespace {

TEST(Reference, GivesTheTestVectors) {
  for (const short_vector& it : short_vectors()) {
    ASSERT_TRUE(same_bits(reference(it.how, it.terms).value(), it.sum)) << "short.txt:" << it.line;
  }
  for (const long_vector& input : long_vectors()) {
    if (input.n > 5000) continue;
    for (const auto& it : input.answers) {
      ASSERT_TRUE(same_bits(reference(it.how, input.terms()).value(), it.sum)) << it.line;
    }
  }
}

array read_array(std::FILE* file, format type, std::size_t n) {
  array result(type, n);
  for (std::size_t i = 0; i < n; ++i) {
    unsigned long long bits = 0;
    EXPECT_EQ(std::fscanf(file, "%llx", &bits), 1);
    result.set(i, bits);
  }
  return result;
}

TEST(Reference, AgreesWithTheOracleOnEveryPrefix) {
  constexpr int cases = 3000;
  const std::string command = "python3 -B '" + oracle_path("random_cases.py") + "' " +
                              std::to_string(test_seed()) + " " + std::to_string(cases);
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> oracle(popen(command.c_str(), "r"), pclose);
  ASSERT_NE(oracle, nullptr);
  for (int i = 0; i < cases; ++i) {
    int term_bytes = 0;
    int bins_bytes = 0;
    int folds = 0;
    std::size_t n = 0;
    ASSERT_EQ(std::fscanf(oracle.get(), "%d %d %d %zu", &term_bytes, &bins_bytes, &folds, &n), 4)
        << command;
    const method how{format_with(term_bytes), format_with(bins_bytes), folds};
    const array terms = read_array(oracle.get(), how.terms, n);
    ASSERT_TRUE(same_bits(reference(how).scan(terms), read_array(oracle.get(), how.terms, n)))
        << "line " << i + 1 << " of " << command;
  }
}

}  // namespace
}  // namespace tests
