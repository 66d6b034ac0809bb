// The CPU sums columns in strips of lines, and moves their bins between strips.
#include "../conformance/calls.hpp"

namespace tests {
namespace {

// Each column rises now and then, often to either side of a bin's edge. Most terms come back with
// the other sign, so that the finest bins show in the value.
array rising_columns(term_source& source, const method& how, std::size_t lines, std::size_t width) {
  const format type = how.terms;
  const int bin_width = how.bins.bin_width;
  const int highest_edge = how.bins.max_exponent + type.max_exponent - 1;
  array terms(type, lines * width);
  for (std::size_t column = 0; column < width; ++column) {
    const auto any_field = [&] { return static_cast<int>(source.below(u64(type.max_field()))); };
    int field = source.below(4) == 0 ? 0 : any_field();
    for (std::size_t line = 0; line < lines; ++line) {
      u64 term = 0;
      if (line % 2 == 1 && source.below(8) != 0) {
        term = terms[(line - 1) * width + column] ^ type.sign();
      } else if (source.below(lines / 4 + 2) == 0) {
        field =
            std::min(field + static_cast<int>(source.below(4 * u64(bin_width))), type.max_field());
        const int edge = field + (highest_edge - field) % bin_width;
        term = (u64(std::min(edge, type.max_field())) << (type.precision - 1)) - source.below(2);
      } else {
        term = source.window(type, 1, line % 2 == 0 ? field : field - bin_width, 2 * bin_width)[0];
      }
      terms.set(line * width + column, term);
    }
    if (lines != 0 && source.below(16) == 0) {
      terms.set(source.below(lines) * width + column, type.infinity() + source.below(2));
    }
  }
  return terms;
}

std::vector<question> in_lanes(std::vector<question> all) {
  const auto is_not = [](const question& it) { return it.parts != 1 || it.how.terms.bytes < 4; };
  all.erase(std::remove_if(all.begin(), all.end(), is_not), all.end());
  return all;
}

call column_sums(term_source& source, const question& asked, std::size_t lines, std::size_t width) {
  const strided_array x =
      dense(rising_columns(source, asked.how, lines, width), {i64(lines), i64(width)});
  return reduction(asked, x, {0}, x);
}

}  // namespace

TEST_P(Calls, ColumnsRiseInAnyStrip) {
  for (const question& asked : in_lanes(tested_signatures())) {
    for (const std::size_t lines :
         {0U, 1U, 7U, 8U, 9U, 16U, 17U, 64U, 65U, 255U, 256U, 257U, 600U}) {
      for (const std::size_t width : {11U, 64U, 75U}) {
        ASSERT_TRUE(agrees(column_sums(source, asked, lines, width)));
      }
    }
  }
}

// With three threads and short tasks, the widest blocks get a strip: first in parts, then whole.
TEST_P(Calls, ColumnsInWideBlocks) {
  for (const question& asked : in_lanes(usual_signatures())) {
    ASSERT_TRUE(agrees(column_sums(source, asked, 150, 2048 + 13)));
    ASSERT_TRUE(agrees(column_sums(source, asked, 9, 49152)));
  }
}

}  // namespace tests
