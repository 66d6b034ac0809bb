// The loops that turn contiguous elements into doubles. They are left to the compiler to vectorise.

// Takes a multiple of fill_step elements.
template <class Source, class Spill>
REPROSUM_TARGET void fill_contiguous(const Source& given, const stage& now, offsets at, int n,
                                     u64* terms, const Spill& spill) {
  // A copy cannot alias the terms.
  const Source source = given;
  for (; n > 0; n -= fill_step, at = at.plus({1, 1, 0}, fill_step)) {
    fetch_ahead(source.x, at.x);
    if constexpr (Source::inputs == 2) fetch_ahead(source.y, at.y);
    u64 batch[fill_step * Source::terms_per_element];
    source.load(now, at, {1, 1, 0}, fill_step, batch, spill);
    std::memcpy(terms, batch, sizeof batch);
    terms += fill_step * Source::terms_per_element;
  }
}

template <class T, int length>
REPROSUM_VECTOR_FUNCTION void transpose_rows(const T* rows, double* __restrict lines) {
  REPROSUM_UNROLL
  for (std::size_t line = 0; line < transposed_rows * length * sizeof(T); line += cache_line) {
    prefetch(rows, prefetch_distance + line);
  }
  T block[transposed_rows * length];
  std::memcpy(block, reinterpret_cast<const char*>(rows), sizeof block);
  for (int row = 0; row < transposed_rows; ++row) {
    REPROSUM_UNROLL
    for (int i = 0; i < length; ++i) lines[i * transposed_rows + row] = block[row * length + i];
  }
}

// Makes a line of each place in transposed_rows rows of 2, 3 or 4 terms.
template <class T>
REPROSUM_TARGET void transpose_short_rows(const T* rows, int length, double* lines) {
  if (length == 2) return transpose_rows<T, 2>(rows, lines);
  if (length == 3) return transpose_rows<T, 3>(rows, lines);
  transpose_rows<T, 4>(rows, lines);
}
