// Which types count as contiguous, and which arrays count as apart.
#include <array>
#include <string>

#include "../conformance/strided_ranges.hpp"
#include "../support/strided_range.hpp"

namespace tests {
namespace {

TEST(Containers, ThoseOfTheStandardLibraryAreContiguous) {
  const double plain[] = {1, 2, 3};
  EXPECT_EQ(reprosum::sum(plain), 6);
  const double matrix[2][3] = {{1, 2, 3}, {4, 5, 6}};
  EXPECT_EQ(reprosum::dot(matrix, std::array{0.0, 1.0, 0.0, 10.0, 0.0, 0.0}), 42);
  EXPECT_EQ(reprosum::sum(std::array{1.0, 2.0}), 3);
  EXPECT_EQ(reprosum::sum(std::array<double, 0>{}), 0);
  EXPECT_EQ(reprosum::sum(std::initializer_list<double>{4, 5}), 9);
  EXPECT_EQ(reprosum::sum(std::vector<double>{}), 0);

  const reprosum::accumulator<> sum(0.5);
  const std::vector<unsigned char> bytes = sum.to_bytes();
  const std::string text(bytes.begin(), bytes.end());
  EXPECT_EQ(reprosum::accumulator<>::from_bytes(text), sum);
  const std::string backwards(bytes.rbegin(), bytes.rend());
  EXPECT_EQ(reprosum::accumulator<>::from_bytes(make_strided(&backwards.back(), text.size(), -1)),
            sum);
}

TEST(Containers, TheIteratorsSayWhereTheElementsAre) {
  // Some libraries' slices give the whole container's data().
  struct tail {
    std::vector<double> all{100, 1, 2};
    [[nodiscard]] const double* data() const { return all.data(); }
    [[nodiscard]] std::size_t size() const { return all.size() - 1; }
    [[nodiscard]] auto begin() const { return all.begin() + 1; }
  };
  EXPECT_EQ(reprosum::sum(tail{}), 3);
}

TEST(Containers, StridesHoldOnAnyNumberOfThreads) {
  for (const std::size_t n : {5U, 3000U}) {
    check_strided_ranges(reprosum::on_cpu(3, reprosum::isa::best, {100}), host_memory(),
                         make_strided, n);
  }
}

TEST(Containers, AnOutputIsRefusedWheneverItSharesAnElementWithTheInput) {
  int taken = 0;
  for (int both = 0; both < 9 * 9 * 13; ++both) {
    const int in_step = both % 9 - 4;
    const int out_step = both / 9 % 9 - 4;
    const int shift = both / 81 - 6;
    std::vector<double> all(41, 1);
    double* in = all.data() + 20;
    bool shares = out_step == 0;
    for (int i = 0; i < 9; ++i) shares = shares || i % 3 * in_step == shift + i / 3 * out_step;
    const bool is_in_place = shift == 0 && in_step == out_step && out_step != 0;
    try {
      reprosum::cumsum(make_strided(in, 3, in_step), make_strided(in + shift, 3, out_step));
      EXPECT_TRUE(!shares || is_in_place) << in_step << " " << out_step << " " << shift;
      for (int i = 0; i < 3; ++i) EXPECT_EQ(in[shift + i * out_step], i + 1);
      ++taken;
    } catch (const std::invalid_argument&) {
      EXPECT_FALSE(is_in_place || (in_step == out_step && in_step != 0 && shift % in_step != 0));
      EXPECT_EQ(all, std::vector<double>(41, 1));
    }
  }
  EXPECT_GT(taken, 300);
}

}  // namespace
}  // namespace tests
