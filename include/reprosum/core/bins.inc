// The binned sum of Ahrens, Demmel and Nguyen in integers, as docs/format.md defines it.
// Written in the subset common to C++ and OpenCL C.
//
// A bin's level is last_bin minus its index. It grows with the bin's weight, and it makes the empty
// state all zero bytes. counts[j] belongs to level top - j.

struct bin_grid {
  int bin_width;
  int last_bin;
  int finest_exponent;  // of one count at level 0
  int low_bits;         // where a count splits into carry and low
};

// clang-format off
#define REPROSUM_DOUBLE_GRID {40, 51, -1055, 50}
#define REPROSUM_FLOAT_GRID {13, 20, -144, 21}
// clang-format on

REPROSUM_FUNCTION int unit_exponent(struct bin_grid grid, int level) {
  return grid.finest_exponent + grid.bin_width * max(level, 0);
}

// The highest level that a term reaches.
REPROSUM_FUNCTION int top_of(struct bin_grid grid, struct dyadic term) {
  if (term.mantissa == 0) return 0;
  const int ceiling = term.exponent + bit_length(magnitude_of(term.mantissa));
  return (int)((u32)max(ceiling - grid.finest_exponent, 0) / (u32)grid.bin_width);
}

// The smallest magnitude that reaches above `top` or is not finite, less its lowest
// `exponent_shift` bits.
REPROSUM_FUNCTION u32 first_exponent_above(struct bin_grid grid, struct ieee_format format,
                                           int exponent_shift, int top) {
  const int fraction_bits = format.precision - 1 - exponent_shift;
  const int field = unit_exponent(grid, top + 1) + format.max_exponent - 2;
  if (field > 0) return (u32)min(field, 2 * format.max_exponent - 1) << fraction_bits;
  return 1U << max(fraction_bits - 1 + field, 0);
}

// A floating-point bin at count 0. Adding a count to these bits gives the bin at that count.
REPROSUM_FUNCTION u64 empty_bin_bits(struct ieee_format format, int unit) {
  return power_of_two_bits(format, unit + format.precision - 1) | (u64)1 << (format.precision - 2);
}

// What such a bin, as a double, holds above its low bits.
REPROSUM_FUNCTION i64 carry_of_empty_bin(struct bin_grid grid) {
  return (i64)3 << (51 - grid.low_bits);
}

// Lines the counts up with a top that is `levels` higher. Moving one place at a time keeps every
// index a constant.
REPROSUM_FUNCTION void drop_fine_bins(i64* counts, int folds, int levels) {
  REPROSUM_NO_UNROLL
  for (int moves = min(levels, folds); moves > 0; --moves) {
    REPROSUM_UNROLL_BINS
    for (int j = folds - 1; j > 0; --j) counts[j] = counts[j - 1];
    counts[0] = 0;
  }
}

// Adds a term that reaches no higher than `top`.
REPROSUM_FUNCTION void add_slices(struct bin_grid grid, i64* counts, int folds, int top,
                                  struct dyadic term) {
  i64 rest = term.mantissa;
  REPROSUM_UNROLL_BINS
  for (int j = 0; j < folds; ++j) {
    const int shift = unit_exponent(grid, top - j) - term.exponent;
    const int right = min(max(shift, 0), 62);
    // Rounds ties away from zero: up for a positive rest, and down for a negative one.
    const i64 bias = (((i64)1 << right) - (rest < 0 ? 1 : 0)) >> 1;
    const i64 count = (rest + bias) >> right;
    counts[j] += times_power_of_two(count, min(max(-shift, 0), 62));
    rest -= times_power_of_two(count, right);
  }
}

// Restores 0 <= low < 2^low_bits.
REPROSUM_FUNCTION void carry_over(struct bin_grid grid, i64* low, i64* carry, int folds) {
  REPROSUM_UNROLL_BINS
  for (int j = 0; j < folds; ++j) {
    carry[j] += low[j] >> grid.low_bits;
    low[j] &= ((i64)1 << grid.low_bits) - 1;
  }
}

REPROSUM_FUNCTION struct dyadic binned_value(struct bin_grid grid, const i64* low, const i64* carry,
                                             int folds, int top) {
  struct dyadic total = {0, 0};
  struct dyadic pending = {0, 0};
  REPROSUM_UNROLL_COLD
  for (int j = 0; j < folds; ++j) {
    const int unit = unit_exponent(grid, top - j);
    const struct dyadic carried = {carry[j], unit + grid.low_bits};
    total = add_rounded(add_rounded(total, carried), pending);
    pending.mantissa = low[j];
    pending.exponent = unit;
  }
  return add_rounded(total, pending);
}
