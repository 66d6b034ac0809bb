// The vector loop for the sums of short, contiguous rows. It builds on lane_bins.inc.

// A row's largest exponent is in one of the lanes. The row has at least one vector of terms.
template <class T>
REPROSUM_VECTOR_FUNCTION vector<u64> exponents_of_row(const T* row, int n) {
  vector<i32> largest{};
  for (int i = 0; i < n - lanes<T>; i += lanes<T>) note_exponents<lanes<T>>(largest, row + i);
  note_exponents<lanes<T>>(largest, row + n - lanes<T>);
  T magnitudes[lanes<T>];
  std::memcpy(magnitudes, &largest, sizeof largest);
  vector<i32> exponents{};
  REPROSUM_UNROLL
  for (int i = 0; i < lanes<T>; i += lanes<double>) {
    note_lane_exponents(exponents, load_as<double>(magnitudes + i));
  }
  return (vector<u64>)exponents;
}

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
      square[lane] = exponents_of_row(terms + min(first + lane, rows - 1) * pitch, n);
    }
    transpose(square);
    vector<i32> exponents{};
    REPROSUM_UNROLL
    for (int lane = 0; lane < width; ++lane) note_lane_exponents(exponents, (doubles)square[lane]);
    largest = larger(exponents, largest);
    lane_bins<Method> all;
    all.start(exponents);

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
