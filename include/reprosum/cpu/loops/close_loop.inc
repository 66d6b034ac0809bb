// Shortcuts for floats that are close in size, which doubles add without rounding. They build on
// exact_loop.inc and fill_loop.inc.
//
// If a sum's terms and all their partial sums fit the same 51 bits, then three double bins keep
// every bit of them, and no step of their value rounds. So that value is the plain sum.

// For sums of up to n of them.
template <class T>
REPROSUM_VECTOR_FUNCTION bool is_close(const exponent_span<T>& span, int n) {
  constexpr int spare_bits = 51 - 24;
  const u32 largest = span.largest();
  const int binades = static_cast<int>(largest >> 23) - static_cast<int>(span.smallest() >> 23);
  return is_finite_exponent<T>(largest) &&
         binades + bit_length(static_cast<u64>(n - 1)) <= spare_bits;
}

// Of 16 or more floats, leaving out zeros.
template <class T>
REPROSUM_TARGET u32 smallest_exponent(const T* terms, int n) {
  constexpr int step = 16;
  exponent_span<T> span;
  for (int i = 0; i + step < n; i += step) span.template note<step>(terms + i);
  span.template note<step>(terms + n - step);
  return span.smallest();
}

// The sums of transposed_rows rows of 2, 3 or 4 floats, if they are close.
template <class T>
REPROSUM_TARGET bool sum_close_short_rows(const T* rows, int length, u64* values) {
  exponent_span<T> span;
  for (int i = 0; i < length; ++i) span.template note<transposed_rows>(rows + i * transposed_rows);
  if (!is_close(span, length)) return false;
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
    exponent_span<T> span;
    vector<double> sums[width];
    for (int lane = 0; lane < width; ++lane) {
      const T* row = terms + (first + lane) * pitch;
      span.template note<lanes<T>>(row + n - lanes<T>);
      vector<double> even = pairs != ends.whole ? load_as<double>(row + pairs) : vector<double>{};
      vector<double> odd = ends.last_of(row);
      for (int i = 0; i < pairs; i += lanes<T>) {
        prefetch(row + i, ends.ahead);
        span.template note<lanes<T>>(row + i);
        even = add(even, load_as<double>(row + i));
        odd = add(odd, load_as<double>(row + i + width));
      }
      sums[lane] = add(even, odd);
    }
    if (!is_close(span, n)) break;
    transpose(sums);
    vector<double> total{};
    REPROSUM_UNROLL
    for (const vector<double>& part : sums) total = add(total, part);
    store_as(values + first, (vector<u64>)total);
  }
  return first;
}
