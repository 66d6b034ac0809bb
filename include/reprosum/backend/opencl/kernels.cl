// Generated from src/opencl/kernels.cl by scripts/embed_opencl.py. Do not edit.
#ifdef REPROSUM_AS_STRING
"#if 1\n" R"reprosum(
#endif
#if defined(__FAST_RELAXED_MATH__) || (defined(__FINITE_MATH_ONLY__) && __FINITE_MATH_ONLY__)
#error "reprosum needs IEEE arithmetic: this program is being built with fast or finite math"
#endif
#pragma OPENCL FP_CONTRACT OFF

typedef double reprosum_detail_lane;

REPROSUM_FUNCTION double reprosum_detail_add(double a, double b) { return a + b; }
REPROSUM_FUNCTION double reprosum_detail_subtract(double a, double b) { return a - b; }
REPROSUM_FUNCTION double reprosum_detail_with_last_bit(double value) { return as_double(as_ulong(value) | 1); }

REPROSUM_FUNCTION double reprosum_detail_add_grown(double bin, double term) {
  return fma(term, 0x1.0000000000001p0, bin);
}

REPROSUM_FUNCTION double reprosum_detail_without_low_bits(double value, int count) {
  return as_double(as_ulong(value) & ~(reprosum_detail_u64)0 << count);
}

#define REPROSUM_LANE_STEP REPROSUM_FUNCTION

REPROSUM_LANE_STEP reprosum_detail_lane reprosum_detail_add_away(reprosum_detail_lane bin, reprosum_detail_lane term, bool widened) {
  return widened ? reprosum_detail_add_grown(bin, term) : reprosum_detail_add(bin, reprosum_detail_with_last_bit(term));
}

REPROSUM_LANE_STEP void reprosum_detail_deposit(reprosum_detail_lane* bins, int folds, reprosum_detail_lane term, bool widened) {
  REPROSUM_UNROLL_BINS
  for (int j = 0; j < folds - 1; ++j) {
    const reprosum_detail_lane after = reprosum_detail_add_away(bins[j], term, widened);
    term = reprosum_detail_add(term, reprosum_detail_subtract(bins[j], after));
    bins[j] = after;
  }
  bins[folds - 1] = reprosum_detail_add_away(bins[folds - 1], term, widened);
}

REPROSUM_LANE_STEP reprosum_detail_lane reprosum_detail_deposit_exactly(reprosum_detail_lane* bins, int folds, reprosum_detail_lane term) {
  REPROSUM_UNROLL_BINS
  for (int j = 0; j < folds; ++j) {
    const reprosum_detail_lane after = reprosum_detail_add(bins[j], term);
    term = reprosum_detail_add(term, reprosum_detail_subtract(bins[j], after));
    bins[j] = after;
  }
  return term;
}

REPROSUM_LANE_STEP void reprosum_detail_deposit_whole(reprosum_detail_lane* bins, int folds, reprosum_detail_lane term) {
  bins[folds - 1] = reprosum_detail_add(bins[folds - 1], reprosum_detail_deposit_exactly(bins, folds - 1, term));
}

REPROSUM_LANE_STEP reprosum_detail_lane reprosum_detail_add_with_rest(reprosum_detail_lane a, reprosum_detail_lane b, reprosum_detail_lane* rest) {
  const reprosum_detail_lane sum = reprosum_detail_add(a, b);
  const reprosum_detail_lane taken = reprosum_detail_subtract(sum, a);
  *rest = reprosum_detail_add(reprosum_detail_subtract(a, reprosum_detail_subtract(sum, taken)), reprosum_detail_subtract(b, taken));
  return sum;
}

REPROSUM_LANE_STEP reprosum_detail_lane reprosum_detail_add_to_pair(reprosum_detail_lane* pair, reprosum_detail_lane term) {
  pair[0] = reprosum_detail_add_with_rest(pair[0], term, &term);
  pair[1] = reprosum_detail_add_with_rest(pair[1], term, &term);
  return term;
}

REPROSUM_LANE_STEP reprosum_detail_lane reprosum_detail_running_value(const reprosum_detail_lane* bins, const reprosum_detail_lane* carry_bases, int folds,
                                      int low_bits, bool joined) {
  const int first = joined ? 1 : 0;
  reprosum_detail_lane high = reprosum_detail_without_low_bits(bins[first], low_bits);
  reprosum_detail_lane total = reprosum_detail_add(high, carry_bases[first]);
  if (joined) total = reprosum_detail_add(total, bins[0]);
  reprosum_detail_lane pending = reprosum_detail_subtract(bins[first], high);
  REPROSUM_UNROLL_BINS
  for (int j = first + 1; j < folds; ++j) {
    high = reprosum_detail_without_low_bits(bins[j], low_bits);
    total = reprosum_detail_add(reprosum_detail_add(total, reprosum_detail_add(high, carry_bases[j])), pending);
    pending = reprosum_detail_subtract(bins[j], high);
  }
  return reprosum_detail_add(total, pending);
}

REPROSUM_FUNCTION double reprosum_detail_two_to(int exponent) {
  return as_double(reprosum_detail_power_of_two_bits(reprosum_detail_double_format(), exponent));
}

REPROSUM_FUNCTION bool reprosum_detail_is_scaled(int top) { return top > REPROSUM_HIGHEST_UNSCALED; }
REPROSUM_FUNCTION bool reprosum_detail_window_fits(int top) { return REPROSUM_ALWAYS_FITS || !reprosum_detail_is_scaled(top); }
REPROSUM_FUNCTION int reprosum_detail_scale_exponent(void) { return REPROSUM_SCALED_LEVELS * reprosum_detail_the_grid().bin_width; }

REPROSUM_FUNCTION int reprosum_detail_window_unit(int top, int j) {
  return reprosum_detail_unit_exponent(reprosum_detail_the_grid(), top - j - (reprosum_detail_is_scaled(top) ? REPROSUM_SCALED_LEVELS : 0));
}

REPROSUM_FUNCTION reprosum_detail_u64 reprosum_detail_empty_bits(int top, int j) {
  return reprosum_detail_empty_bin_bits(reprosum_detail_double_format(), reprosum_detail_window_unit(top, j));
}

#define REPROSUM_FILL_SHEET(real, word, sheet, format, grow)                                       \
  {                                                                                                \
    const real one = as_##real(sheet[0]), tie = as_##real(sheet[1]);                               \
    const real large = as_##real(sheet[4]), zero = as_##real(sheet[5]);                            \
    const real smallest = as_##real(sheet[3]), twice_that = as_##real(sheet[3] + 1);               \
    const real minus_one = as_##real(sheet[0] | sheet[6]), minus_zero = as_##real(sheet[6]);       \
    const real past_one = as_##real(sheet[0] + 1);                                                 \
    const word normal = (word)1 << (format.precision - 1);                                         \
    const real answers[] = {one + tie,                                                             \
                            one + as_##real(sheet[2]),                                             \
                            minus_one - tie,                                                       \
                            smallest + twice_that,                                                 \
                            as_##real(normal + sheet[3]) - as_##real(normal),                      \
                            (real)((double)smallest + (double)as_##real(sheet[3] + 1 + sheet[5])), \
                            one + minus_one,                                                       \
                            minus_zero + zero,                                                     \
                            minus_zero - zero,                                                     \
                            (large + one) - large,                                                 \
                            grow(grow(one, tie), as_##real(sheet[1] + sheet[5])),                  \
                            past_one * past_one - as_##real(sheet[0] + 2),                         \
                            (real)(float)past_one};                                                \
    const real huge = as_##real((word)reprosum_detail_infinity_bits(format) - 1 + sheet[5]);                       \
    for (int k = 0; k < 13; ++k) sheet[7 + k] = as_##word(answers[k]);                             \
    *(global reprosum_detail_u32*)(sheet + 20) = reprosum_detail_special_of(format, as_##word(huge * large));                      \
  }

REPROSUM_FUNCTION float reprosum_detail_add_grown_float(float bin, float term) {
  return bin + as_float(as_uint(term) | 1);
}

kernel void reprosum_probe(global ulong* doubles) {
  global uint* floats = (global uint*)(doubles + 21);
  REPROSUM_FILL_SHEET(double, ulong, doubles, reprosum_detail_double_format(), reprosum_detail_add_grown)
  REPROSUM_FILL_SHEET(float, uint, floats, reprosum_detail_float_format(), reprosum_detail_add_grown_float)
}

struct reprosum_detail_partial_state {
  int top;
  reprosum_detail_u32 special;
  reprosum_detail_i64 counts[REPROSUM_FOLDS];
};

REPROSUM_FUNCTION struct reprosum_detail_partial_state reprosum_detail_empty_partial(int top) {
  const struct reprosum_detail_partial_state empty = {top, reprosum_detail_all_finite, {0}};
  return empty;
}

REPROSUM_FUNCTION void reprosum_detail_raise_partial(struct reprosum_detail_partial_state* sum, int level) {
  if (level <= sum->top) return;
  reprosum_detail_drop_fine_bins(sum->counts, REPROSUM_FOLDS, level - sum->top);
  sum->top = level;
}

REPROSUM_FUNCTION void reprosum_detail_merge_partials(struct reprosum_detail_partial_state* sum, struct reprosum_detail_partial_state other) {
  if (sum->top != other.top) {
    reprosum_detail_raise_partial(sum, other.top);
    reprosum_detail_raise_partial(&other, sum->top);
  }
  sum->special |= other.special;
  REPROSUM_UNROLL_BINS
  for (int j = 0; j < REPROSUM_FOLDS; ++j) sum->counts[j] += other.counts[j];
}

REPROSUM_FUNCTION void reprosum_detail_add_partial(reprosum_accumulator* sum, struct reprosum_detail_partial_state other) {
  if (sum->top != other.top) {
    reprosum_detail_raise_state(sum, other.top);
    reprosum_detail_raise_partial(&other, sum->top);
  }
  sum->special |= other.special;
  REPROSUM_UNROLL_BINS
  for (int j = 0; j < REPROSUM_FOLDS; ++j) sum->low[j] += other.counts[j];
  reprosum_detail_normalise(sum);
}

struct reprosum_detail_thread_sum {
  struct reprosum_detail_partial_state sum;
  double bins[REPROSUM_FOLDS];
  reprosum_detail_u32 limit;
  int room;
};

REPROSUM_FUNCTION void reprosum_detail_restart_bins(struct reprosum_detail_thread_sum* own) {
  REPROSUM_UNROLL_BINS
  for (int j = 0; j < REPROSUM_FOLDS; ++j) own->bins[j] = as_double(reprosum_detail_empty_bits(own->sum.top, j));
  own->limit = reprosum_detail_first_exponent_above(reprosum_detail_the_grid(), reprosum_detail_double_format(), 32, own->sum.top);
  own->room = REPROSUM_TERMS_PER_CARRY;
}

REPROSUM_FUNCTION struct reprosum_detail_thread_sum reprosum_detail_start_item(int top) {
  struct reprosum_detail_thread_sum own;
  own.sum = reprosum_detail_empty_partial(top);
  reprosum_detail_restart_bins(&own);
  return own;
}

REPROSUM_FUNCTION void reprosum_detail_collect_bins(struct reprosum_detail_thread_sum* own) {
  REPROSUM_UNROLL_BINS
  for (int j = 0; j < REPROSUM_FOLDS; ++j) {
    own->sum.counts[j] += (reprosum_detail_i64)(as_ulong(own->bins[j]) - reprosum_detail_empty_bits(own->sum.top, j));
  }
}

#define REPROSUM_EACH_OF_BATCH(k) _Pragma("unroll") for (int k = 0; k < REPROSUM_BATCH; ++k)

REPROSUM_FUNCTION void reprosum_detail_add_batch(struct reprosum_detail_thread_sum* own, double* terms) {
  reprosum_detail_u32 largest = 0;
  REPROSUM_EACH_OF_BATCH (k) largest = max(largest, (reprosum_detail_u32)(as_ulong(terms[k]) >> 32) & 0x7FFFFFFFU);
  if (largest >= own->limit || own->room < REPROSUM_BATCH) {
    if (reprosum_detail_special_of(reprosum_detail_double_format(), (reprosum_detail_u64)largest << 32) != reprosum_detail_all_finite) {
      REPROSUM_EACH_OF_BATCH (k)
        own->sum.special |= reprosum_detail_special_of(reprosum_detail_double_format(), as_ulong(terms[k]));
      return;
    }
    reprosum_detail_collect_bins(own);
    reprosum_detail_raise_partial(&own->sum, reprosum_detail_top_of(reprosum_detail_the_grid(), reprosum_detail_decode(reprosum_detail_double_format(), (reprosum_detail_u64)largest << 32)));
    reprosum_detail_restart_bins(own);
  }
  own->room -= REPROSUM_BATCH;
  if (!reprosum_detail_window_fits(own->sum.top)) {
    REPROSUM_UNROLL_COLD
    for (int k = 0; k < REPROSUM_BATCH; ++k) {
      reprosum_detail_add_slices(reprosum_detail_the_grid(), own->sum.counts, REPROSUM_FOLDS, own->sum.top,
                 reprosum_detail_decode(reprosum_detail_double_format(), as_ulong(terms[k])));
    }
    return;
  }
  if (reprosum_detail_is_scaled(own->sum.top)) {
    REPROSUM_EACH_OF_BATCH (k) terms[k] *= reprosum_detail_two_to(-reprosum_detail_scale_exponent());
  }
  REPROSUM_EACH_OF_BATCH (k) {
    reprosum_detail_deposit(own->bins, REPROSUM_FOLDS, terms[k], sizeof(reprosum_term_type) < sizeof(double));
  }
}

REPROSUM_FUNCTION void reprosum_detail_publish_partial(local reprosum_detail_i64* partials, int item, struct reprosum_detail_partial_state own) {
  partials[item] = upsample(own.top, own.special);
  REPROSUM_UNROLL_BINS
  for (int j = 0; j < REPROSUM_FOLDS; ++j) {
    partials[(j + 1) * (int)get_local_size(0) + item] = own.counts[j];
  }
}

REPROSUM_FUNCTION struct reprosum_detail_partial_state reprosum_detail_partial_at(const local reprosum_detail_i64* partials, int item) {
  struct reprosum_detail_partial_state found;
  found.top = (int)(partials[item] >> 32);
  found.special = (reprosum_detail_u32)partials[item];
  REPROSUM_UNROLL_BINS
  for (int j = 0; j < REPROSUM_FOLDS; ++j) {
    found.counts[j] = partials[(j + 1) * (int)get_local_size(0) + item];
  }
  return found;
}

REPROSUM_FUNCTION void reprosum_detail_scan_partials(local reprosum_detail_i64* partials, struct reprosum_detail_partial_state own) {
  const int item = (int)get_local_id(0);
  reprosum_detail_publish_partial(partials, item, own);
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int distance = 1; distance < (int)get_local_size(0); distance *= 2) {
    if (item >= distance) reprosum_detail_merge_partials(&own, reprosum_detail_partial_at(partials, item - distance));
    barrier(CLK_LOCAL_MEM_FENCE);
    reprosum_detail_publish_partial(partials, item, own);
    barrier(CLK_LOCAL_MEM_FENCE);
  }
}

struct reprosum_detail_work_space {
  reprosum_accumulator running[2];
  reprosum_detail_u64 results[2];
  struct reprosum_detail_partial_state shares[1];
};

#define REPROSUM_PARAMETERS                                                                  \
  global struct reprosum_detail_work_space *space, local reprosum_detail_i64 *partials, long first, ulong count, uint share, \
      int part, int has_start, int items_shift, global uchar *out, long out_offset REPROSUM_INPUTS

#if REPROSUM_REVERSED
#define REPROSUM_PLACE(j) ((reprosum_detail_i64)count - 1 - (reprosum_detail_i64)get_group_id(0) * share - (j))
#else
#define REPROSUM_PLACE(j) ((reprosum_detail_i64)get_group_id(0) * share + (j))
#endif

#define REPROSUM_LOAD_BATCH(terms, start, length)                                              \
  REPROSUM_EACH_OF_BATCH (k) {                                                                 \
    const int j = (start) + k * (int)get_local_size(0);                                        \
    const reprosum_term_type term = REPROSUM_TERM(first + REPROSUM_PLACE(min(j, (length)-1))); \
    terms[k] = j < (length) ? term : 0;                                                        \
  }

#ifdef REPROSUM_FIXED_GRID
#define REPROSUM_RETURN_IF_IDLE \
  if ((reprosum_detail_u64)get_group_id(0) * share >= count) return;
#else
#define REPROSUM_RETURN_IF_IDLE
#endif

REPROSUM_FUNCTION int reprosum_detail_share_length(reprosum_detail_u64 count, reprosum_detail_u32 share) {
  return (int)min((reprosum_detail_u64)share, count - (reprosum_detail_u64)get_group_id(0) * share);
}

REPROSUM_FUNCTION struct reprosum_detail_ieee_format reprosum_detail_output_format(void) {
  const struct reprosum_detail_ieee_format format = REPROSUM_OUTPUT_FORMAT;
  return format;
}

REPROSUM_FUNCTION reprosum_accumulator reprosum_detail_state_after(const global struct reprosum_detail_work_space* space,
                                                   int shares, int part, bool has_start,
                                                   local reprosum_work_group_scratch* scratch) {
  reprosum_accumulator sum = reprosum_empty();
  if (has_start && get_local_id(0) == 0) sum = space->running[part];
  const global struct reprosum_detail_partial_state* all = space->shares;
  for (int k = (int)get_local_id(0); k < shares; k += (int)get_local_size(0)) {
    reprosum_detail_add_partial(&sum, all[k]);
  }
  return reprosum_work_group_reduce(sum, scratch);
}

kernel void reprosum_fold(REPROSUM_PARAMETERS) {
  REPROSUM_RETURN_IF_IDLE
  const int size = (int)get_local_size(0);
  const int length = reprosum_detail_share_length(count, share);
  struct reprosum_detail_thread_sum own = reprosum_detail_start_item(0);
  for (int start = (int)get_local_id(0); start < length; start += REPROSUM_BATCH * size) {
    double terms[REPROSUM_BATCH];
    REPROSUM_LOAD_BATCH(terms, start, length)
    reprosum_detail_add_batch(&own, terms);
  }
  reprosum_detail_collect_bins(&own);
  reprosum_detail_scan_partials(partials, own.sum);
  global struct reprosum_detail_partial_state* all = space->shares;
  if (get_local_id(0) == 0) all[get_group_id(0)] = reprosum_detail_partial_at(partials, size - 1);
}

kernel void reprosum_finish(REPROSUM_PARAMETERS) {
  local reprosum_work_group_scratch scratch;
  const int shares = (int)((count + share - 1) / share);
  reprosum_accumulator sum = reprosum_detail_state_after(space, shares, part, has_start != 0, &scratch);
  if (get_local_id(0) != 0) return;
  reprosum_detail_count_terms(&sum, count);
  space->running[part] = sum;
#if !REPROSUM_SCANS
  ((global reprosum_output_word*)(out + out_offset))[part] =
      (reprosum_output_word)reprosum_detail_value_bits(&sum, reprosum_detail_output_format());
#endif
}

#if REPROSUM_SCANS

REPROSUM_FUNCTION reprosum_tile_word reprosum_detail_word_of_term(reprosum_term_type term) {
  return sizeof(reprosum_term_type) == 8 ? (reprosum_tile_word)as_ulong((double)term)
                                         : as_uint((float)term);
}

REPROSUM_FUNCTION double reprosum_detail_term_in(reprosum_tile_word word) {
  return sizeof(reprosum_term_type) == 8 ? as_double((reprosum_detail_u64)word) : (double)as_float((reprosum_detail_u32)word);
}

REPROSUM_FUNCTION reprosum_detail_u64 reprosum_detail_output_bits(double value) {
  if (sizeof(reprosum_output_word) == 8) return as_ulong(value);
  if (sizeof(reprosum_output_word) == 4) return as_uint((float)value);
  const reprosum_detail_u32 special = reprosum_detail_special_of(reprosum_detail_double_format(), as_ulong(value));
  if (special != reprosum_detail_all_finite) return reprosum_detail_special_bits(reprosum_detail_output_format(), special);
  return reprosum_detail_encode(reprosum_detail_output_format(), reprosum_detail_decode(reprosum_detail_double_format(), as_ulong(value)));
}

REPROSUM_FUNCTION void reprosum_detail_scan_in_bins(const reprosum_accumulator* start,
                                    local reprosum_tile_word* run, int length) {
  const int low_bits = reprosum_detail_the_grid().low_bits;
  double bins[REPROSUM_FOLDS];
  double carry_bases[REPROSUM_FOLDS];
  REPROSUM_UNROLL_BINS
  for (int j = 0; j < REPROSUM_FOLDS; ++j) {
    bins[j] = as_double(reprosum_detail_empty_bits(start->top, j) + (reprosum_detail_u64)start->low[j]);
    carry_bases[j] = (double)(start->carry[j] - reprosum_detail_carry_of_empty_bin(reprosum_detail_the_grid())) *
                     reprosum_detail_two_to(reprosum_detail_window_unit(start->top, j) + low_bits);
  }
  const bool scaled = reprosum_detail_is_scaled(start->top);
  for (int k = 0; k < length; ++k) {
    double term = reprosum_detail_term_in(run[k]);
    double value = 0;
    if (scaled) term *= reprosum_detail_two_to(-reprosum_detail_scale_exponent());
    if (REPROSUM_EXCLUSIVE)
      value = reprosum_detail_running_value(bins, carry_bases, REPROSUM_FOLDS, low_bits, false);
    reprosum_detail_deposit(bins, REPROSUM_FOLDS, term, sizeof(reprosum_term_type) < sizeof(double));
    if (!REPROSUM_EXCLUSIVE)
      value = reprosum_detail_running_value(bins, carry_bases, REPROSUM_FOLDS, low_bits, false);
    if (scaled) value *= reprosum_detail_two_to(reprosum_detail_scale_exponent());
    run[k] = (reprosum_tile_word)reprosum_detail_output_bits(value);
  }
}

REPROSUM_FUNCTION void reprosum_detail_scan_in_integers(reprosum_accumulator sum, local reprosum_tile_word* run,
                                        int length) {
  REPROSUM_NO_UNROLL
  for (int k = 0; k < length; ++k) {
    const reprosum_detail_u64 term = as_ulong(reprosum_detail_term_in(run[k]));
    if (!REPROSUM_EXCLUSIVE) reprosum_detail_add_term(&sum, reprosum_detail_double_format(), term);
    run[k] = (reprosum_tile_word)reprosum_detail_value_bits(&sum, reprosum_detail_output_format());
    if (REPROSUM_EXCLUSIVE) reprosum_detail_add_term(&sum, reprosum_detail_double_format(), term);
  }
}

kernel void reprosum_scan(REPROSUM_PARAMETERS) {
  local reprosum_work_group_scratch scratch;
  REPROSUM_RETURN_IF_IDLE
  const int item = (int)get_local_id(0);
  const int size = (int)get_local_size(0);
  const int length = reprosum_detail_share_length(count, share);
  const int run_length = 1 << items_shift;
  local reprosum_tile_word* tile =
      (local reprosum_tile_word*)(partials + (REPROSUM_FOLDS + 1) * size);
  local reprosum_tile_word* run = tile + item * (run_length + 1);
  global reprosum_output_word* results = (global reprosum_output_word*)(out + out_offset) + part;

  reprosum_accumulator before =
      reprosum_detail_state_after(space, (int)get_group_id(0), part, has_start != 0, &scratch);
  if (!reprosum_detail_has_room_for(before.terms, count)) before.special = reprosum_detail_not_a_number;

  for (int done = 0; done < length; done += size << items_shift) {
    for (int at = item; at < size << items_shift; at += REPROSUM_BATCH * size) {
      reprosum_term_type terms[REPROSUM_BATCH];
      REPROSUM_LOAD_BATCH(terms, done + at, length)
      REPROSUM_EACH_OF_BATCH (k) {
        const int j = at + k * size;
        tile[j + (j >> items_shift)] = reprosum_detail_word_of_term(terms[k]);
      }
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    struct reprosum_detail_thread_sum own = reprosum_detail_start_item(before.top);
    for (int at = 0; at < run_length; at += REPROSUM_BATCH) {
      double terms[REPROSUM_BATCH];
      REPROSUM_EACH_OF_BATCH (k) terms[k] = reprosum_detail_term_in(run[at + k]);
      reprosum_detail_add_batch(&own, terms);
    }
    reprosum_detail_collect_bins(&own);
    reprosum_detail_scan_partials(partials, own.sum);

    reprosum_accumulator start = before;
    if (item != 0) reprosum_detail_add_partial(&start, reprosum_detail_partial_at(partials, item - 1));
    reprosum_detail_add_partial(&before, reprosum_detail_partial_at(partials, size - 1));
    if ((start.special | own.sum.special) == reprosum_detail_all_finite && own.sum.top <= start.top &&
        reprosum_detail_window_fits(start.top)) {
      reprosum_detail_scan_in_bins(&start, run, run_length);
    } else {
      reprosum_detail_scan_in_integers(start, run, min(run_length, length - done - item * run_length));
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    for (int j = item; j < min(size << items_shift, length - done); j += size) {
      results[REPROSUM_PLACE(done + j) * REPROSUM_PARTS] =
          (reprosum_output_word)tile[j + (j >> items_shift)];
    }
  }
}
#endif
#ifdef REPROSUM_AS_STRING
)reprosum" "#endif\n"
#endif
