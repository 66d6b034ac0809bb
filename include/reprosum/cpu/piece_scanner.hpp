// The binned cumulative sum of a piece of an array, in the two passes of piece_runs.hpp.
#pragma once

#include "coarse_runs.hpp"
#include "piece_runs.hpp"

namespace reprosum::detail::cpu {

// Whether the prefixes of up to n terms that end in this state are sure to be finite in a format.
// Each term is below the unit of the level above the top one.
template <class Method>
bool has_finite_prefixes(const state<Method>& total, u64 n, ieee_format format) {
  const int reach = unit_exponent(grid_of<Method>(), total.top + 1) + bit_length(n);
  return total.special == all_finite && reach < format.max_exponent;
}

template <class Method, class T>
class piece_scanner {
 public:
  static_assert(piece_runs::max_length <= running_prefix<Method>::max_terms);

  explicit piece_scanner(isa set)
      : sum_loop_(loop_for<sum_loop<Method, T>>(set)),
        scan_loop_(loop_for<scan_loop<Method, T>>(set)),
        coarse_(set) {}

  // The first pass. `known` is the top bin of some of the terms before the piece.
  partial_state<Method> pre_pass(const T* in, int n, top_bin known) {
    cut_ = piece_runs(n, scan_loop_.lanes);
    total_ = {known, {}};
    coarse_.clear();
    for (int run = 0; run < cut_.count; ++run, in += cut_.length, n -= cut_.length) {
      if (!coarse_.take(run, in, cut_.length, total_, runs_[run])) {
        runs_[run] = sum_block(sum_loop_, in, cut_.length, total_);
      }
      total_.merge(runs_[run]);
    }
    if (n != 0) total_.merge(sum_block(sum_loop_, in, n, total_));
    return total_;
  }

  // The second pass over the piece last summed, from the state of all terms before it.
  void scan(state<Method> sum, const T* in, T* out, int n) {
    sum.template admit<T>(load_bits(in));
    if (sum.covers(total_)) return scan_steady(sum, in, out, n);
    // The bins move within the piece, as they do a few dozen times at most in a whole array.
    for (int done = 0, length = 0; done < n; done += length) {
      sum.template admit<T>(load_bits(in + done));
      length = steady_length(sum, in + done, n - done);
      pre_pass(in + done, length, sum);
      scan_steady(sum, in + done, out + done, length);
    }
  }

 private:
  static int steady_length(const top_bin& known, const T* in, int n) {
    int length = 0;
    if (known.special != all_finite) {
      while (length < n && known.covers({0, special_of(format_of<T>(), load_bits(in + length))})) {
        ++length;
      }
    } else {
      const u32 limit = exponent_limit<Method, T>(known.top);
      while (length < n && exponent_bits_of<T>(load_bits(in + length)) < limit) ++length;
    }
    return length;
  }

  void scan_steady(state<Method>& sum, const T* in, T* out, int n) const {
    if (sum.special != all_finite) {
      const bits_t<T> value = quick_value_bits<T>(sum);
      for (int i = 0; i < n; ++i) store_bits(out + i, value);
      return;
    }
    const int lanes = scan_loop_.lanes;
    const int vector_runs = window<Method, double>{sum.top}.is_scaled() ? 0 : cut_.count;
    int done = 0;
    for (int run = 0; run < vector_runs; run += lanes, done += lanes * cut_.length) {
      running_prefix<Method> starts[max_scan_lanes];
      bool may_join = true;
      for (int lane = 0; lane < lanes; ++lane) {
        starts[lane] = running_prefix<Method>::at(sum);
        may_join = may_join && running_prefix<Method>::may_join(sum);
        sum.merge(runs_[run + lane]);
      }
      auto* scan_runs = may_join ? scan_loop_.scan_joined_runs : scan_loop_.scan_runs;
      if (may_join && coarse_.include(run + lanes, sum.top)) scan_runs = coarse_.scan_loop();
      scan_runs(in + done, out + done, cut_.length, starts);
    }
    scan_serially<T>(sum, in + done, out + done, n - done);
  }

  sum_loop<Method, T> sum_loop_;
  scan_loop<Method, T> scan_loop_;
  coarse_runs<Method, T> coarse_;
  piece_runs cut_;
  partial_state<Method> runs_[piece_runs::max_count];
  partial_state<Method> total_;
};

}  // namespace reprosum::detail::cpu
