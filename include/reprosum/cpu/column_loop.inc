// The vector loop for many sums at once, one in each lane. It builds on vector_loops.inc.

// Sums the columns of a block that has `steps` lines, `pitch` terms apart. The width is a multiple
// of column_step. Each column is read twice: for its top, and then from the cache for its counts.
template <class Method, class T>
REPROSUM_TARGET void sum_columns(const T* terms, std::ptrdiff_t pitch, int steps, int width,
                                 bool fetches_ahead, column_sums<Method>& sums) {
  using bits = vector<u64>;
  using doubles = vector<double>;
  using words = vector<i32>;
  constexpr int folds = Method::folds;
  constexpr bin_grid grid = grid_of<Method>();
  constexpr u64 upper_words = ~u64{0} << 32;
  const auto plain_limit =
      static_cast<i32>(key_limit<Method, double>(window<Method, double>::highest_unscaled));
  const auto finest_bin = (words)(bits{} + empty_bin<double>(grid.finest_exponent));
  const auto one_level = (words)(bits{} + (u64{grid.bin_width} << 52));
  const bool as_values = sums.as_values;

  // The next block is fetched in order, at the pace at which this one is used.
  const auto line_bytes = static_cast<std::size_t>(width) * sizeof(T);
  auto ahead = static_cast<std::size_t>(pitch * steps) * sizeof(T);
  std::size_t within = 0;

  words largest{};
  for (int column = 0; column < width; column += lanes<double>) {
    words keys{};
    for (int step = 0; step < steps; ++step) {
      const auto term = (bits)load_as<double>(terms + step * pitch + column);
      const auto key = (words)(term & (upper_words >> 1 & upper_words));
      keys = key > keys ? key : keys;
    }
    largest = keys > largest ? keys : largest;
    // level_of and window::empty_bits, in the upper word of each lane.
    const words ceiling = (keys >> 20) - (1022 + grid.finest_exponent);
    const words tops = (ceiling > 0 ? ceiling : 0) * (65536 / grid.bin_width + 1) >> 16;
    auto empty = (words)((vector<u32>)tops * (vector<u32>)one_level + (vector<u32>)finest_bin);
    doubles bins[folds];
    doubles carry_bases[folds];
    REPROSUM_UNROLL_BINS
    for (int j = 0; j < folds; ++j) {
      bins[j] = (doubles)empty;
      carry_bases[j] = (doubles)((bits)empty | u64{1} << 63);
      empty = (words)((vector<u32>)empty - (vector<u32>)one_level);
      empty = empty > finest_bin ? empty : finest_bin;
    }
    for (int step = 0; step < steps; ++step) {
      if (fetches_ahead) {
        prefetch(terms, ahead + within);
        within += lanes<double> * sizeof(T);
        if (within == line_bytes) {
          within = 0;
          ahead += static_cast<std::size_t>(pitch) * sizeof(T);
        }
      }
      deposit(bins, folds, load_as<double>(terms + step * pitch + column), sizeof(T) < 8);
    }

    const bits unusual = (bits)(keys >= plain_limit) & upper_words;
    if (as_values) {
      const auto values = (bits)running_value(bins, carry_bases, folds, grid.low_bits);
      store_as(sums.heads + column, values | unusual);
    } else {
      store_as(sums.heads + column, (bits)tops >> 32 | unusual);
      REPROSUM_UNROLL_BINS
      for (int j = 0; j < folds; ++j) {
        store_as(sums.counts[j] + column, (bits)bins[j] - ((bits)carry_bases[j] << 1 >> 1));
      }
    }
  }
  sums.has_unusual = largest_of(largest) >= static_cast<u32>(plain_limit);
}
