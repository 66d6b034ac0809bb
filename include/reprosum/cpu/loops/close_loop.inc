// Shortcuts for floats that are close in size, which doubles add without rounding. They build on
// vector_loops.inc, row_loop.inc and fill_loop.inc.
//
// If a sum's terms and all their partial sums fit the same 51 bits, then three double bins keep
// every bit of them, and no step of their value rounds. So that value is the plain sum.

// The largest and the smallest of the floats that are not zero.
class float_span {
 public:
  template <int count>
  REPROSUM_VECTOR_FUNCTION void note(const float* terms) {
    note_exponents<count>(largest_, terms);
    REPROSUM_UNROLL
    for (int i = 0; i < count; i += lanes<float>) {
      const auto negated = (vector<i32>)(-load<vector<u32>>(terms + i) & 0x7FFFFFFFU);
      negated_smallest_ = larger(negated, negated_smallest_);
    }
  }

  // Above every exponent, if all are zero.
  [[nodiscard]] REPROSUM_VECTOR_FUNCTION u32 smallest() const {
    return 0x80000000U - largest_of(negated_smallest_);
  }

  // For sums of up to n of them.
  [[nodiscard]] REPROSUM_VECTOR_FUNCTION bool is_close(int n) const {
    constexpr int spare_bits = 51 - 24;
    const u32 largest = largest_of(largest_);
    const int binades = static_cast<int>(largest >> 23) - static_cast<int>(smallest() >> 23);
    return is_finite_exponent<float>(largest) &&
           binades + bit_length(static_cast<u64>(n - 1)) <= spare_bits;
  }

 private:
  vector<i32> largest_{};
  vector<i32> negated_smallest_{};
};

// Of 16 or more floats, leaving out zeros.
template <class T>
REPROSUM_TARGET u32 smallest_exponent(const T* terms, int n) {
  constexpr int step = 16;
  float_span span;
  for (int i = 0; i + step < n; i += step) span.note<step>(terms + i);
  span.note<step>(terms + n - step);
  return span.smallest();
}

// Adds a multiple of exact_step floats into that many doubles, if they are close.
template <class T>
REPROSUM_TARGET bool condense(const T* terms, int n, double* sums) {
  constexpr int chains = exact_step / lanes<double>;
  vector<double> running[chains] = {};
  float_span span;
  for (int i = 0; i < n; i += exact_step) {
    prefetch(terms + i, prefetch_distance);
    span.note<exact_step>(terms + i);
    REPROSUM_UNROLL
    for (int chain = 0; chain < chains; ++chain) {
      running[chain] = add(running[chain], load_as<double>(terms + i + chain * lanes<double>));
    }
  }
  REPROSUM_UNROLL
  for (int chain = 0; chain < chains; ++chain)
    store_as(sums + chain * lanes<double>, running[chain]);
  return span.is_close(n / exact_step);
}

// The sums of transposed_rows rows of 2, 3 or 4 floats, if they are close.
template <class T>
REPROSUM_TARGET bool sum_close_short_rows(const T* rows, int length, u64* values) {
  float_span span;
  for (int i = 0; i < length; ++i) span.note<transposed_rows>(rows + i * transposed_rows);
  if (!span.is_close(length)) return false;
  alignas(64) double lines[4 * transposed_rows];
  transpose_short_rows(rows, length, lines);
  vector<double> sums[transposed_rows / lanes<double>] = {};
  for (const double* line = lines; line != lines + length * transposed_rows;) {
    REPROSUM_UNROLL
    for (vector<double>& sum : sums) {
      sum = add(sum, load<vector<double>>(line));
      line += lanes<double>;
    }
  }
  std::memcpy(values, sums, sizeof sums);
  return true;
}

// The sums of rows of 16 or more floats, for as long as they are close. Returns how many it took.
template <class T>
REPROSUM_TARGET int sum_close_rows(const T* terms, std::ptrdiff_t pitch, int n, int rows,
                                   u64* values) {
  constexpr int width = lanes<double>;
  const row_ends<T> ends(pitch, n);
  const int pairs = n - n % lanes<T>;
  int first = 0;
  for (; first + width <= rows; first += width) {
    float_span span;
    vector<double> sums[width];
    for (int lane = 0; lane < width; ++lane) {
      const T* row = terms + (first + lane) * pitch;
      span.note<lanes<T>>(row + n - lanes<T>);
      vector<double> even = pairs != ends.whole ? load_as<double>(row + pairs) : vector<double>{};
      vector<double> odd = ends.last_of(row);
      for (int i = 0; i < pairs; i += lanes<T>) {
        prefetch(row + i, ends.ahead);
        span.note<lanes<T>>(row + i);
        even = add(even, load_as<double>(row + i));
        odd = add(odd, load_as<double>(row + i + width));
      }
      sums[lane] = add(even, odd);
    }
    if (!span.is_close(n)) break;
    transpose(sums);
    vector<double> total{};
    REPROSUM_UNROLL
    for (const vector<double>& part : sums) total = add(total, part);
    store_as(values + first, (vector<u64>)total);
  }
  return first;
}
