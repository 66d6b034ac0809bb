/// ReproSum's accumulator for OpenCL C 1.2 with fp64. docs/opencl.md describes it.
///
/// For another method than the default, define REPROSUM_FOLDS, and REPROSUM_HAS_FLOAT_BINS as 1.
/// It uses integer arithmetic alone, so no floating-point option changes its bits.
#ifndef REPROSUM_ACCUMULATOR_CL
#define REPROSUM_ACCUMULATOR_CL

#include "dialect.cl"

#include "../../include/reprosum/core/ieee.inc"

#include "../../include/reprosum/core/bins.inc"

REPROSUM_FUNCTION struct ieee_format double_format(void) {
  const struct ieee_format format = {53, 1024};
  return format;
}

REPROSUM_FUNCTION struct ieee_format float_format(void) {
  const struct ieee_format format = {24, 128};
  return format;
}

REPROSUM_FUNCTION struct bin_grid the_grid(void) {
  const struct bin_grid double_grid = REPROSUM_DOUBLE_GRID;
  const struct bin_grid float_grid = REPROSUM_FLOAT_GRID;
  return REPROSUM_HAS_FLOAT_BINS ? float_grid : double_grid;
}

/// The bytes of the host's reprosum::accumulator. Its fields are private.
typedef struct {
  u64 terms;
  int top;
  u32 special;
  i64 low[REPROSUM_FOLDS];
  i64 carry[REPROSUM_FOLDS];
} reprosum_accumulator;

REPROSUM_FUNCTION reprosum_accumulator reprosum_empty(void) {
  const reprosum_accumulator empty = {0, 0, all_finite, {0}, {0}};
  return empty;
}

REPROSUM_FUNCTION void raise_state(reprosum_accumulator* sum, int level) {
  if (level <= sum->top) return;
  drop_fine_bins(sum->low, REPROSUM_FOLDS, level - sum->top);
  drop_fine_bins(sum->carry, REPROSUM_FOLDS, level - sum->top);
  sum->top = level;
}

REPROSUM_FUNCTION void normalise(reprosum_accumulator* sum) {
  carry_over(the_grid(), sum->low, sum->carry, REPROSUM_FOLDS);
}

REPROSUM_FUNCTION bool has_room_for(u64 held, u64 more) {
  const u64 capacity = REPROSUM_HAS_FLOAT_BINS ? 4294966784UL : 9223372036854773760UL;
  return held <= capacity && more <= capacity - held;
}

// As counted_state::count.
REPROSUM_FUNCTION void count_terms(reprosum_accumulator* sum, u64 more) {
  const bool has_room = has_room_for(sum->terms, more);
  const u64 terms = has_room ? sum->terms + more : ~(u64)0;
  const u32 special = has_room ? sum->special : not_a_number;
  if (special != all_finite) *sum = reprosum_empty();
  sum->terms = terms;
  sum->special = special;
}

REPROSUM_FUNCTION void add_term(reprosum_accumulator* sum, struct ieee_format format, u64 bits) {
  sum->special |= special_of(format, bits);
  if (sum->special != all_finite) return;
  const struct dyadic term = decode(format, bits);
  raise_state(sum, top_of(the_grid(), term));
  add_slices(the_grid(), sum->low, REPROSUM_FOLDS, sum->top, term);
  normalise(sum);
}

REPROSUM_FUNCTION u64 value_bits(const reprosum_accumulator* sum, struct ieee_format format) {
  if (sum->special != all_finite) return special_bits(format, sum->special);
  return encode(format, binned_value(the_grid(), sum->low, sum->carry, REPROSUM_FOLDS, sum->top));
}

#if !REPROSUM_HAS_FLOAT_BINS
REPROSUM_FUNCTION void reprosum_add_double(reprosum_accumulator* sum, double term) {
  add_term(sum, double_format(), as_ulong(term));
  count_terms(sum, 1);
}
#endif

REPROSUM_FUNCTION void reprosum_add_float(reprosum_accumulator* sum, float term) {
  add_term(sum, float_format(), as_uint(term));
  count_terms(sum, 1);
}

REPROSUM_FUNCTION void reprosum_merge(reprosum_accumulator* sum, reprosum_accumulator other) {
  raise_state(sum, other.top);
  raise_state(&other, sum->top);
  sum->special |= other.special;
  REPROSUM_UNROLL_BINS
  for (int j = 0; j < REPROSUM_FOLDS; ++j) {
    sum->low[j] += other.low[j];
    sum->carry[j] += other.carry[j];
  }
  normalise(sum);
  count_terms(sum, other.terms);
}

REPROSUM_FUNCTION double reprosum_double_value(reprosum_accumulator sum) {
  return as_double(value_bits(&sum, double_format()));
}

REPROSUM_FUNCTION float reprosum_float_value(reprosum_accumulator sum) {
  return as_float((u32)value_bits(&sum, float_format()));
}

REPROSUM_FUNCTION ulong reprosum_count(reprosum_accumulator sum) { return sum.terms; }

#include "work_group.cl"

#endif
