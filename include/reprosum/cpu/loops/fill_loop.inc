// The loops that turn contiguous elements into doubles. They are left to the compiler to vectorise.

// With `is_plain`, both inputs have this type, in the usual byte order.
template <bool is_plain, class Iterator, class Spill>
REPROSUM_VECTOR_FUNCTION void fill_from_type(number_type type, Iterator iterator, const pass& now,
                                             offsets at, int n, u64* terms, const Spill& spill) {
  iterator.x.type = type;
  if constexpr (is_plain) {
    iterator.x.is_swapped = false;
    iterator.y = {iterator.y.data, type, false};
  }
  for (; n > 0; n -= fill_step, at = at.plus({1, 1, 0}, fill_step)) {
    fetch_ahead(iterator.x, at.x);
    if constexpr (Iterator::inputs == 2) fetch_ahead(iterator.y, at.y);
    u64 batch[fill_step * Iterator::terms_per_element];
    iterator.load(now, at, {1, 1, 0}, fill_step, batch, spill);
    std::memcpy(terms, batch, sizeof batch);
    terms += fill_step * Iterator::terms_per_element;
  }
}

// Takes a multiple of fill_step elements. Products of the usual types get loops of their own.
template <class Iterator, class Spill>
REPROSUM_TARGET void fill_contiguous(const Iterator& iterator, const pass& now, offsets at, int n,
                                     u64* terms, const Spill& spill) {
  constexpr number_type f64 = number_type::f64;
  constexpr number_type f32 = number_type::f32;
  if constexpr (Iterator::inputs == 2 && Iterator::batch > 4) {
    const auto are_both = [&](number_type type) {
      return iterator.x.type == type && iterator.y.type == type && !iterator.x.is_swapped &&
             !iterator.y.is_swapped;
    };
    if (are_both(f64)) return fill_from_type<true>(f64, iterator, now, at, n, terms, spill);
    if (are_both(f32)) return fill_from_type<true>(f32, iterator, now, at, n, terms, spill);
  }
  fill_from_type<false>(iterator.x.type, iterator, now, at, n, terms, spill);
}

template <class T, int length>
REPROSUM_VECTOR_FUNCTION void transpose_rows(const T* rows, double* __restrict lines) {
  REPROSUM_UNROLL
  for (std::size_t line = 0; line < transposed_rows * length * sizeof(T); line += cache_line) {
    prefetch(rows, prefetch_distance + line);
  }
  for (int row = 0; row < transposed_rows; ++row) {
    REPROSUM_UNROLL
    for (int i = 0; i < length; ++i) {
      lines[i * transposed_rows + row] = bit_cast<T>(load_bits(rows + row * length + i));
    }
  }
}

// Makes a line of each place in transposed_rows rows of 2, 3 or 4 terms.
template <class T>
REPROSUM_TARGET void transpose_short_rows(const T* rows, int length, double* lines) {
  if (length == 2) return transpose_rows<T, 2>(rows, lines);
  if (length == 3) return transpose_rows<T, 3>(rows, lines);
  transpose_rows<T, 4>(rows, lines);
}
