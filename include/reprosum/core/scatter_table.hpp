// The states of many sums, to which any thread may add any term. Zero bytes are an empty table.
//
// A binned table takes each term twice. First all terms raise their buckets' tops; then, with the
// bins in place, all add their counts. Maxima and integer sums do not depend on the order.
#pragma once

#include "atomics.hpp"
#include "exact_state.hpp"

namespace reprosum::detail {

// A byte for each bucket holds its top and its non-finite terms, so that many fit in a cache.
class top_table {
 public:
  REPROSUM_FUNCTION explicit top_table(void* memory) : words_(static_cast<u32*>(memory)) {}

  REPROSUM_FUNCTION static constexpr u64 bytes(u64 buckets) {
    return divide_up<u64>(buckets, 32) * 32;
  }

  REPROSUM_FUNCTION top_bin operator[](u64 bucket) const {
    return unpack(load_cached(words_ + bucket / 4), bucket);
  }

  // `known` is what the table has held for the bucket at some time.
  REPROSUM_FUNCTION void raise(u64 bucket, top_bin known, top_bin term) const {
    if (term.top <= known.top && (term.special & ~known.special) == 0) return;
    update_atomically(words_ + bucket / 4, [&](u32 word) {
      const top_bin old = unpack(word, bucket);
      const u32 byte = static_cast<u32>(max(old.top, term.top)) | (old.special | term.special) << 6;
      return (word & ~(0xFFU << shift(bucket))) | byte << shift(bucket);
    });
  }

  // For a table in which no bucket gets any other top.
  REPROSUM_FUNCTION void set_only_top(u64 bucket, int top) const {
    set_bits(words_ + bucket / 4, static_cast<u32>(top) << shift(bucket));
  }

 private:
  REPROSUM_FUNCTION static u32 shift(u64 bucket) { return static_cast<u32>(bucket) % 4 * 8; }

  REPROSUM_FUNCTION static top_bin unpack(u32 word, u64 bucket) {
    return {static_cast<int>(word >> shift(bucket) & 63), word >> shift(bucket) >> 6 & 3};
  }

  u32* words_;
};

template <class Method>
struct scatter_table {
  // The integers of one bucket. Three bins take four, which keeps them in one sector of a cache.
  static constexpr int words = [] {
    if constexpr (is_exact<Method>) {
      return decltype(state<Method>::total)::size;
    } else {
      return Method::folds == 3 ? 4 : Method::folds;
    }
  }();

  void* memory;
  u64 buckets;
  u64 places = buckets;  // for integers. With fewer than the buckets, ranges of those take turns

  // The reaches, whether any integer has wrapped round, the integers, and how often each has.
  REPROSUM_FUNCTION static constexpr u64 bytes(u64 buckets, u64 places) {
    return top_table::bytes(buckets) + flag_bytes + 2 * places * words * sizeof(u64);
  }
  REPROSUM_FUNCTION static constexpr u64 bytes(u64 buckets) { return bytes(buckets, buckets); }

  [[nodiscard]] REPROSUM_FUNCTION top_table tops() const { return top_table(memory); }

  template <class T>
  REPROSUM_FUNCTION static top_bin top_bin_of(bits_t<T> term) {
    const u32 special = special_of(format_of<T>(), term);
    if constexpr (!is_exact<Method>) {
      if (special == all_finite)
        return {top_of(grid_of<Method>(), decode(format_of<T>(), term)), 0};
    }
    return {0, special};
  }

  // An addition in two steps, so that a thread can have several under way.
  [[nodiscard]] REPROSUM_FUNCTION u64 start_adding(u64 word, i64 count) const {
    return fetch_add(counts() + word, static_cast<u64>(count));
  }

  REPROSUM_FUNCTION void finish_adding(u64 word, i64 count, u64 before) const {
    const u64 after = before + static_cast<u64>(count);
    if (static_cast<i64>((before ^ after) & (static_cast<u64>(count) ^ after)) < 0) {
      fetch_add(wraps() + word, count < 0 ? ~u64{0} : 1);
      raise_atomically(has_wraps(), u64{1});
    }
  }

  REPROSUM_FUNCTION void add_count(u64 word, i64 count) const {
    if (count != 0) finish_adding(word, count, start_adding(word, count));
  }

  // Calls add(word, count) for what a finite term adds to a bucket with this top, which covers it.
  template <class Add>
  REPROSUM_FUNCTION static void for_each_count(dyadic term, [[maybe_unused]] int top, Add add) {
    if constexpr (is_exact<Method>) {
      for_each_piece(term.mantissa, term.exponent - state<Method>::unit, add);
    } else {
      i64 slices[Method::folds] = {};
      add_slices(grid_of<Method>(), slices, Method::folds, top, term);
      REPROSUM_UNROLL_BINS
      for (int j = 0; j < Method::folds; ++j) add(j, slices[j]);
    }
  }

  // When all additions are done.
  [[nodiscard]] REPROSUM_FUNCTION state<Method> state_of(u64 bucket, u64 place) const {
    const auto* count = reinterpret_cast<const i64*>(counts()) + place * words;
    const auto* wrapped = reinterpret_cast<const i64*>(wraps()) + place * words;
    const bool wraps_count = *has_wraps() != 0;
    state<Method> sum{};
    static_cast<top_bin&>(sum) = tops()[bucket];
    if constexpr (is_exact<Method>) {
      REPROSUM_NO_UNROLL
      for (int i = 0; i < words; ++i) {
        sum.total.digits[i] += count[i] & 0xFFFFFFFF;
        if (i + 1 < words) sum.total.digits[i + 1] += count[i] >> digit_bits;
        if (wraps_count && i + 2 < words) sum.total.digits[i + 2] += wrapped[i];
      }
    } else {
      constexpr int low_bits = grid_of<Method>().low_bits;
      REPROSUM_UNROLL_BINS
      for (int j = 0; j < Method::folds; ++j) {
        sum.low[j] = count[j];
        if (wraps_count) sum.carry[j] = times_power_of_two(wrapped[j], 64 - low_bits);
      }
    }
    sum.normalise();
    return sum;
  }

  // For the bucket that has the next turn.
  REPROSUM_FUNCTION void clear(u64 place) const {
    const bool wraps_count = *has_wraps() != 0;
    for (u64 word = place * words; word < (place + 1) * words; ++word) {
      counts()[word] = 0;
      if (wraps_count) wraps()[word] = 0;
    }
  }

 private:
  static constexpr u64 flag_bytes = 32;

  // Wrapping is rare, and the flag keeps that half of the table out of the cache.
  [[nodiscard]] REPROSUM_FUNCTION u64* has_wraps() const {
    return static_cast<u64*>(memory) + top_table::bytes(buckets) / sizeof(u64);
  }
  [[nodiscard]] REPROSUM_FUNCTION u64* counts() const {
    return has_wraps() + flag_bytes / sizeof(u64);
  }
  [[nodiscard]] REPROSUM_FUNCTION u64* wraps() const { return counts() + places * words; }
};

}  // namespace reprosum::detail
