// The floating-point steps of the hot path, on one number or on a vector of them.
// Written in the subset common to C++ and OpenCL C. The includer provides add, subtract,
// add_grown, with_last_bit and without_low_bits, and defines REPROSUM_LANE_STEP to declare `lane`.
//
// Bin j is the number 1.5 * 2^(p-1) * unit + count * unit, whose last place is the bin's unit.
// The steps need round-to-nearest and gradual underflow.

// bin + term with ties away from zero. Either way, the term grows by too little to change any other
// rounding. `widened` says that it has a float's precision in a double, which leaves room to grow
// it within the addition.
REPROSUM_LANE_STEP lane add_away(lane bin, lane term, bool widened) {
  return widened ? add_grown(bin, term) : add(bin, with_last_bit(term));
}

REPROSUM_LANE_STEP void deposit(lane* bins, int folds, lane term, bool widened) {
  REPROSUM_UNROLL_BINS
  for (int j = 0; j < folds - 1; ++j) {
    const lane after = add_away(bins[j], term, widened);
    term = add(term, subtract(bins[j], after));
    bins[j] = after;
  }
  bins[folds - 1] = add_away(bins[folds - 1], term, widened);
}

// Deposits with any rounding, and returns what is left below the last bin.
REPROSUM_LANE_STEP lane deposit_exactly(lane* bins, int folds, lane term) {
  REPROSUM_UNROLL_BINS
  for (int j = 0; j < folds; ++j) {
    const lane after = add(bins[j], term);
    term = add(term, subtract(bins[j], after));
    bins[j] = after;
  }
  return term;
}

// The same, but the last bin takes all that is left, by a plain addition.
REPROSUM_LANE_STEP void deposit_whole(lane* bins, int folds, lane term) {
  bins[folds - 1] = add(bins[folds - 1], deposit_exactly(bins, folds - 1, term));
}

// Knuth's two-sum: a + b = sum + rest exactly. If any step overflows, the rest is not finite.
REPROSUM_LANE_STEP lane add_with_rest(lane a, lane b, lane* rest) {
  const lane sum = add(a, b);
  const lane taken = subtract(sum, a);
  *rest = add(subtract(a, subtract(sum, taken)), subtract(b, taken));
  return sum;
}

// Adds to a high and a low part, and returns exactly what they could not hold.
REPROSUM_LANE_STEP lane add_to_pair(lane* pair, lane term) {
  pair[0] = add_with_rest(pair[0], term, &term);
  pair[1] = add_with_rest(pair[1], term, &term);
  return term;
}

// The value of bins in double lanes. Masking splits a bin into its low part and the rest, and
// carry_bases[j] turns that rest into the bin's carry part. Both are exact.
//
// Where the first two carry parts add up without rounding, the first bin needs no splitting.
// `joined` says so, and that carry_bases[1] includes carry_bases[0].
REPROSUM_LANE_STEP lane running_value(const lane* bins, const lane* carry_bases, int folds,
                                      int low_bits, bool joined) {
  const int first = joined ? 1 : 0;
  lane high = without_low_bits(bins[first], low_bits);
  lane total = add(high, carry_bases[first]);
  if (joined) total = add(total, bins[0]);
  lane pending = subtract(bins[first], high);
  REPROSUM_UNROLL_BINS
  for (int j = first + 1; j < folds; ++j) {
    high = without_low_bits(bins[j], low_bits);
    total = add(add(total, add(high, carry_bases[j])), pending);
    pending = subtract(bins[j], high);
  }
  return add(total, pending);
}
