// The vector loops for many sums at once, one in each lane. They build on vector_loops.inc.

inline constexpr u64 upper_words = ~u64{0} << 32;

// Keys are in the upper word of each lane.
REPROSUM_VECTOR_FUNCTION void note_lane_keys(vector<i32>& largest, vector<double> terms) {
  const auto key = (vector<i32>)((vector<u64>)terms & (upper_words >> 1 & upper_words));
  largest = key > largest ? key : largest;
}

// The bins of a different sum in each lane.
template <class Method>
struct lane_bins {
  using bits = vector<u64>;
  using doubles = vector<double>;
  using words = vector<i32>;
  static constexpr int folds = Method::folds;

  doubles bins[folds];
  doubles carry_bases[folds];
  words keys;
  words tops;

  // Terms from this key on are not finite or need scaling.
  REPROSUM_VECTOR_FUNCTION static u32 plain_limit() {
    return key_limit<Method, double>(window<Method, double>::highest_unscaled);
  }

  // level_of and window::empty_bits, for each lane's largest key.
  REPROSUM_VECTOR_FUNCTION void start(words largest_keys) {
    constexpr bin_grid grid = grid_of<Method>();
    const auto finest_bin = (words)(bits{} + empty_bin<double>(grid.finest_exponent));
    const auto one_level = (vector<u32>)(bits{} + (u64{grid.bin_width} << 52));
    keys = largest_keys;
    const words ceiling = (keys >> 20) - (1022 + grid.finest_exponent);
    tops = (ceiling > 0 ? ceiling : 0) * (65536 / grid.bin_width + 1) >> 16;
    auto empty = (words)((vector<u32>)tops * one_level + (vector<u32>)finest_bin);
    REPROSUM_UNROLL_BINS
    for (int j = 0; j < folds; ++j) {
      bins[j] = (doubles)empty;
      carry_bases[j] = (doubles)((bits)empty | u64{1} << 63);
      empty = (words)((vector<u32>)empty - one_level);
      empty = empty > finest_bin ? empty : finest_bin;
    }
  }

  REPROSUM_VECTOR_FUNCTION void write_values(column_sums<Method>& sums, int column) const {
    const auto values = (bits)running_value(bins, carry_bases, folds, grid_of<Method>().low_bits);
    store_as(sums.heads + column, values | unusual());
  }

  REPROSUM_VECTOR_FUNCTION void write_tallies(column_sums<Method>& sums, int column) const {
    store_as(sums.heads + column, (bits)tops >> 32 | unusual());
    REPROSUM_UNROLL_BINS
    for (int j = 0; j < folds; ++j) {
      store_as(sums.counts[j] + column, (bits)bins[j] - ((bits)carry_bases[j] << 1 >> 1));
    }
  }

 private:
  [[nodiscard]] REPROSUM_VECTOR_FUNCTION bits unusual() const {
    return (bits)(keys >= static_cast<i32>(plain_limit())) & upper_words;
  }
};

// Sums the columns of a block that has `steps` lines, `pitch` terms apart. The width is a multiple
// of column_step. Each column is read twice: for its top, and then from the cache for its counts.
template <class Method, class T>
REPROSUM_TARGET void sum_columns(const T* terms, std::ptrdiff_t pitch, int steps, int width,
                                 bool fetches_ahead, column_sums<Method>& sums) {
  const bool as_values = sums.as_values;

  // The next block is fetched in order, at the pace at which this one is used.
  const auto line_bytes = static_cast<std::size_t>(width) * sizeof(T);
  auto ahead = static_cast<std::size_t>(pitch * steps) * sizeof(T);
  std::size_t within = 0;

  vector<i32> largest{};
  for (int column = 0; column < width; column += lanes<double>) {
    vector<i32> keys{};
    for (int step = 0; step < steps; ++step) {
      note_lane_keys(keys, load_as<double>(terms + step * pitch + column));
    }
    largest = keys > largest ? keys : largest;
    lane_bins<Method> own;
    own.start(keys);
    for (int step = 0; step < steps; ++step) {
      if (fetches_ahead) {
        prefetch(terms, ahead + within);
        within += lanes<double> * sizeof(T);
        if (within == line_bytes) {
          within = 0;
          ahead += static_cast<std::size_t>(pitch) * sizeof(T);
        }
      }
      deposit(own.bins, own.folds, load_as<double>(terms + step * pitch + column), sizeof(T) < 8);
    }
    if (as_values) {
      own.write_values(sums, column);
    } else {
      own.write_tallies(sums, column);
    }
  }
  sums.has_unusual = largest_of(largest) >= lane_bins<Method>::plain_limit();
}

// A row's largest key is in one of the lanes. The row has at least one vector of terms.
template <class T>
REPROSUM_VECTOR_FUNCTION vector<u64> keys_of_row(const T* row, int n) {
  vector<i32> largest{};
  for (int i = 0; i < n - lanes<T>; i += lanes<T>) note_keys<lanes<T>>(largest, row + i);
  note_keys<lanes<T>>(largest, row + n - lanes<T>);
  T magnitudes[lanes<T>];
  std::memcpy(magnitudes, &largest, sizeof largest);
  vector<i32> keys{};
  REPROSUM_UNROLL
  for (int i = 0; i < lanes<T>; i += lanes<double>) {
    note_lane_keys(keys, load_as<double>(magnitudes + i));
  }
  return (vector<u64>)keys;
}

// How rows of n contiguous terms, which start `pitch` terms apart, are read in vectors of doubles.
template <class T>
class row_ends {
 public:
  int whole;          // the terms in whole vectors
  std::size_t ahead;  // the bytes to the same place in the row that is fetched for later

  REPROSUM_VECTOR_FUNCTION row_ends(std::ptrdiff_t pitch, int n)
      : whole(n - n % width), last_(n - width) {
    const auto rows_ahead =
        width + static_cast<std::ptrdiff_t>(prefetch_distance / sizeof(T)) / std::ptrdiff_t{n};
    ahead = static_cast<std::size_t>(rows_ahead * pitch) * sizeof(T);
    for (int lane = width - n % width; lane < width; ++lane) is_new_[lane] = ~u64{0};
  }

  // The other terms, among zeros.
  REPROSUM_VECTOR_FUNCTION vector<double> last_of(const T* row) const {
    return (vector<double>)((vector<u64>)load_as<double>(row + last_) & is_new_);
  }

 private:
  static constexpr int width = lanes<double>;

  int last_;
  vector<u64> is_new_{};
};

// The values of rows of n contiguous terms, which start `pitch` terms apart. The terms of a row are
// deposited across the lanes. Placing the bins and rounding take one lane for each row.
template <class Method, class T>
REPROSUM_TARGET void sum_rows(const T* terms, std::ptrdiff_t pitch, int n, int rows,
                              column_sums<Method>& sums) {
  using bits = vector<u64>;
  using doubles = vector<double>;
  constexpr int folds = Method::folds;
  constexpr int width = lanes<double>;

  const row_ends<T> ends(pitch, n);
  vector<i32> largest{};
  for (int first = 0; first < rows; first += width) {
    bits square[width];
    for (int lane = 0; lane < width; ++lane) {
      square[lane] = keys_of_row(terms + min(first + lane, rows - 1) * pitch, n);
    }
    transpose(square);
    vector<i32> keys{};
    REPROSUM_UNROLL
    for (int lane = 0; lane < width; ++lane) note_lane_keys(keys, (doubles)square[lane]);
    largest = keys > largest ? keys : largest;
    lane_bins<Method> all;
    all.start(keys);

    bits counts[folds][width];
    for (int lane = 0; lane < width; ++lane) {
      const T* row = terms + min(first + lane, rows - 1) * pitch;
      doubles bins[folds];
      REPROSUM_UNROLL_BINS
      for (int j = 0; j < folds; ++j) bins[j] = (doubles)(bits{} + ((bits)all.bins[j])[lane]);
      for (int i = 0; i < ends.whole; i += width) {
        prefetch(row + i, ends.ahead);
        deposit(bins, folds, load_as<double>(row + i), sizeof(T) < 8);
      }
      if (ends.whole != n) deposit(bins, folds, ends.last_of(row), sizeof(T) < 8);
      REPROSUM_UNROLL_BINS
      for (int j = 0; j < folds; ++j) counts[j][lane] = (bits)bins[j];
    }

    // Each lane of a row holds its empty bin once. The sums wrap, and end with just one of those.
    REPROSUM_UNROLL_BINS
    for (int j = 0; j < folds; ++j) {
      transpose(counts[j]);
      auto total = (bits)all.bins[j];
      REPROSUM_UNROLL
      for (int lane = 0; lane < width; ++lane) total += counts[j][lane] - (bits)all.bins[j];
      all.bins[j] = (doubles)total;
    }
    all.write_values(sums, first);
  }
  sums.has_unusual = largest_of(largest) >= lane_bins<Method>::plain_limit();
}
