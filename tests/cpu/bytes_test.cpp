#include <string>

#include <reprosum/reprosum.hpp>

#include "../support/checks.hpp"
#include "../support/reference.hpp"

namespace tests {
namespace {

using reprosum::accumulator;

byte_string from_hex(const std::string& text) {
  byte_string bytes;
  for (std::size_t i = 0; i < text.size(); i += 2) {
    bytes.push_back(static_cast<unsigned char>(std::stoi(text.substr(i, 2), nullptr, 16)));
  }
  return bytes;
}

accumulator<> sample() { return accumulator<>(0.1) + accumulator<>(-1e6) + accumulator<>(3e-20); }

testing::AssertionResult is_refused(const byte_string& bytes, const std::string& cause) {
  return throws<std::invalid_argument>(cause, [&] { (void)accumulator<>::from_bytes(bytes); });
}

// The sample with some bytes replaced, and a checksum that fits.
byte_string forged(std::size_t offset, const byte_string& replacement,
                   accumulator<> base = sample()) {
  byte_string bytes = base.to_bytes();
  bytes.resize(bytes.size() - 4);
  std::copy(replacement.begin(), replacement.end(), bytes.begin() + static_cast<long>(offset));
  return sealed(bytes);
}

// These bytes must open in every later release. They were made with oracle.py and zlib.
TEST(Bytes, Version1) {
  const byte_string saved = from_hex(
      "5253554d0101080319000300000000000000ffffffffffffffffcd0ce05ef8ff0300"
      "ffffffffffffffffcdccccccccff0300000000000000000026e3d5460000000028cb1408");
  EXPECT_EQ(sample().to_bytes(), saved);
  EXPECT_EQ(accumulator<>::from_bytes(saved).value(), -999999.9);
  EXPECT_TRUE(accumulator<>::from_bytes(std::string(saved.begin(), saved.end())) == sample());
}

TEST(Bytes, Version1OfTheExactMethod) {
  using exact_sum = accumulator<reprosum::exact>;
  const byte_string saved =
      from_hex("5253554d010208440000030000000000000001" + std::string(252, '0') +
               "6866666666666600f7c3ffffff" + std::string(264, '0') + "201ec27b");
  EXPECT_EQ((exact_sum(0.1) + exact_sum(-1e6) + exact_sum(5e-324)).to_bytes(), saved);
  EXPECT_EQ((exact_sum::from_bytes(saved) + exact_sum(1e6) + exact_sum(-0.1)).value(), 5e-324);

  EXPECT_TRUE(is_refused(saved, "exact, not binned<double, 3>"));
  const auto refuses = [](byte_string bytes, std::size_t offset, int value, const char* cause) {
    bytes.resize(bytes.size() - 4);
    bytes[offset] = static_cast<unsigned char>(value);
    return throws<std::invalid_argument>(cause,
                                         [&] { (void)exact_sum::from_bytes(sealed(bytes)); });
  };
  EXPECT_TRUE(refuses(saved, 7, 67, "method is unknown"));
  EXPECT_TRUE(refuses(saved, 8, 1, "first bin"));
  EXPECT_TRUE(refuses(saved, 9, 1, "total is impossible"));
  byte_string lowest = exact_sum().to_bytes();
  for (std::size_t offset = 21; offset < lowest.size() - 4; offset += 4) lowest[offset] = 0x80;
  EXPECT_TRUE(refuses(lowest, 10, 0, "total is impossible"));
  for (const double largest : {1.7976931348623157e308, -1.7976931348623157e308}) {
    const byte_string two = (exact_sum(largest) + exact_sum(largest)).to_bytes();
    EXPECT_EQ(exact_sum::from_bytes(two).count(), 2U);
    EXPECT_TRUE(refuses(two, 10, 1, "total is impossible"));
  }
}

TEST(Bytes, EveryTruncationIsRefused) {
  for (byte_string bytes = sample().to_bytes(); !bytes.empty();) {
    bytes.pop_back();
    EXPECT_TRUE(is_refused(byte_string(bytes), "truncated")) << bytes.size();
  }
}

TEST(Bytes, EveryFlippedBitIsRefused) {
  const byte_string good = sample().to_bytes();
  for (std::size_t bit = 0; bit < 8 * good.size(); ++bit) {
    byte_string bytes = good;
    bytes[bit / 8] ^= static_cast<unsigned char>(1 << bit % 8);
    EXPECT_TRUE(is_refused(bytes, bit >= 64 ? "checksum" : "cannot read")) << bit;
  }
}

TEST(Bytes, ForeignOnesAreNamed) {
  byte_string longer = sample().to_bytes();
  longer.push_back(0);
  EXPECT_TRUE(is_refused(longer, "extra bytes"));
  EXPECT_TRUE(is_refused({'P', 'K', 3, 4}, "foreign"));
  EXPECT_TRUE(is_refused(forged(4, {2}), "format version 2"));
  EXPECT_TRUE(is_refused(forged(5, {9}), "method is unknown"));
  EXPECT_TRUE(is_refused(accumulator<reprosum::binned<float, 4>>().to_bytes(),
                         "binned<float, 4>, not binned<double, 3>"));
  EXPECT_TRUE(
      throws<std::invalid_argument>("null", [] { (void)accumulator<>::from_bytes(nullptr, 70); }));
}

TEST(Bytes, ImpossibleStatesAreRefusedDespiteAGoodChecksum) {
  EXPECT_TRUE(is_refused(forged(8, {52}), "first bin"));
  EXPECT_TRUE(is_refused(forged(8, {50}, {}), "first bin"));
  EXPECT_TRUE(is_refused(forged(9, {4}), "flags"));
  EXPECT_TRUE(is_refused(forged(9, {1}, {}), "flags"));
  EXPECT_TRUE(is_refused(forged(8, {51, 3}), "count of bin 0"));
  EXPECT_TRUE(is_refused(forged(17, {0x80}), "capacity"));
  EXPECT_TRUE(is_refused(forged(25, {0x7F}), "count of bin 0"));
  EXPECT_TRUE(is_refused(forged(49, {0xFF}), "count of bin 1"));
}

TEST(Bytes, TheLargestCountOfATermOpensAndOneMoreDoesNot) {
  const accumulator<> positive(0x1.fffffffffffffp23);
  const accumulator<> negative(-0x1.fffffffffffffp23);
  EXPECT_TRUE(accumulator<>::from_bytes(positive.to_bytes()) == positive);
  EXPECT_TRUE(accumulator<>::from_bytes(negative.to_bytes()) == negative);
  EXPECT_TRUE(is_refused(forged(26, {1}, positive), "count of bin 0"));
  EXPECT_TRUE(is_refused(forged(26, {0xFF, 0xFF, 0xFF, 0xFF, 0x7F}, negative), "count of bin 0"));
}

}  // namespace
}  // namespace tests
