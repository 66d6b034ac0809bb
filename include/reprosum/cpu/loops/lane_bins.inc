// The bins of many sums at once, one in each lane of a vector. They build on vector_loops.inc.

inline constexpr u64 upper_words = ~u64{0} << 32;

// Exponents are in the upper word of each lane.
REPROSUM_VECTOR_FUNCTION void note_lane_exponents(vector<i32>& largest, vector<double> terms) {
  const auto exponent_bits = (vector<i32>)((vector<u64>)terms & (upper_words >> 1 & upper_words));
  largest = larger(exponent_bits, largest);
}

template <class Method>
struct lane_bins {
  using bits = vector<u64>;
  using doubles = vector<double>;
  using words = vector<i32>;
  static constexpr int folds = Method::folds;

  doubles bins[folds];
  doubles carry_bases[folds];
  words exponents;
  words tops;

  // Terms from this exponent on are not finite or need scaling.
  REPROSUM_VECTOR_FUNCTION static u32 plain_limit() {
    return exponent_limit<Method, double>(window<Method, double>::highest_unscaled);
  }

  // top_of and window::empty_bits, for each lane's largest exponent.
  REPROSUM_VECTOR_FUNCTION void start(words largest_exponents) {
    constexpr bin_grid grid = grid_of<Method>();
    const auto finest_bin = (words)(bits{} + empty_bin<double>(grid.finest_exponent));
    const auto one_level = (vector<u32>)(bits{} + (u64{grid.bin_width} << 52));
    exponents = largest_exponents;
    const words ceiling = (exponents >> 20) - (1022 + grid.finest_exponent);
    tops = larger(ceiling, words{}) * (65536 / grid.bin_width + 1) >> 16;
    auto empty = (words)((vector<u32>)tops * one_level + (vector<u32>)finest_bin);
    REPROSUM_UNROLL_BINS
    for (int j = 0; j < folds; ++j) {
      bins[j] = (doubles)empty;
      carry_bases[j] = (doubles)((bits)empty | u64{1} << 63);
      empty = (words)((vector<u32>)empty - one_level);
      empty = larger(empty, finest_bin);
    }
  }

  // The largest exponents that leave the tops where they are. They are unusual where `exponents`
  // are.
  [[nodiscard]] REPROSUM_VECTOR_FUNCTION words limits() const {
    constexpr bin_grid grid = grid_of<Method>();
    const auto field = (vector<u32>)((tops + 1) * grid.bin_width + 1022 + grid.finest_exponent);
    const auto limit = (words)((field << 20) - 1);
    return larger(limit, exponents);
  }

  REPROSUM_VECTOR_FUNCTION void write_values(column_sums<Method>& sums, int column) const {
    const auto values =
        (bits)running_value(bins, carry_bases, folds, grid_of<Method>().low_bits, false);
    store_as(sums.heads + column, values | unusual());
  }

  REPROSUM_VECTOR_FUNCTION void write(column_sums<Method>& sums, int column, bool as_values) const {
    if (as_values) return write_values(sums, column);
    store_as(sums.heads + column, (bits)tops >> 32 | unusual());
    REPROSUM_UNROLL_BINS
    for (int j = 0; j < folds; ++j) {
      store_as(sums.counts[j] + column, (bits)bins[j] - ((bits)carry_bases[j] << 1 >> 1));
    }
  }

 private:
  [[nodiscard]] REPROSUM_VECTOR_FUNCTION bits unusual() const {
    return (bits)(exponents >= static_cast<i32>(plain_limit())) & upper_words;
  }
};
