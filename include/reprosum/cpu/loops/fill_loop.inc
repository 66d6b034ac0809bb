// The loops that turn contiguous elements into doubles. Most are left to the compiler to vectorise.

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

// What an iterator that splits products of doubles gives, in another order. Returns false if a
// product needs more than that.
template <class Iterator>
REPROSUM_VECTOR_FUNCTION bool try_splitting(const Iterator& iterator, offsets at, int n,
                                            u64* terms) {
  using bits = vector<u64>;
  const auto* x = static_cast<const double*>(iterator.x.data) + at.x;
  const auto* y = static_cast<const double*>(iterator.y.data) + at.y;
  constexpr u64 magnitude = ~u64{0} >> 1;
  bits misfits{};
  for (int i = 0; i < n; i += lanes<double>) {
    prefetch(x + i, prefetch_distance);
    prefetch(y + i, prefetch_distance);
    const auto a = load<vector<double>>(x + i);
    const auto b = load<vector<double>>(y + i);
    auto product = a * b;
    REPROSUM_KEEP_ROUNDED(product);
    auto rest = -product;
    multiply_add_to(rest, a, b);
    store_as(terms + i, (bits)product);
    store_as(terms + n + i, (bits)rest);
    // The top bits say that the product is too small or not finite, and that no factor is zero.
    const bits size = (bits)product & magnitude;
    misfits |= ((size - (u64{Iterator::lowest_split} << 32)) | (size + (u64{1} << 52))) &
               -((bits)a & magnitude) & -((bits)b & magnitude);
  }
  return !is_any_set(misfits >> 63);
}

// Takes a multiple of fill_step elements. Products of the usual types get loops of their own.
template <class Iterator, class Spill>
REPROSUM_TARGET void fill_contiguous(const Iterator& iterator, const pass& now, offsets at, int n,
                                     u64* terms, const Spill& spill) {
  [[maybe_unused]] constexpr number_type f64 = number_type::f64;
  [[maybe_unused]] constexpr number_type f32 = number_type::f32;
  if constexpr (Iterator::inputs == 2) {
    [[maybe_unused]] const auto are_both = [&](number_type type) {
      return iterator.x.type == type && iterator.y.type == type && !iterator.x.is_swapped &&
             !iterator.y.is_swapped;
    };
    if constexpr (std::is_same_v<Iterator, dot_terms<false, true, false>>) {
      if (are_both(f64) && try_splitting(iterator, at, n, terms)) return;
    } else if constexpr (Iterator::batch > 4) {
      if (are_both(f64)) return fill_from_type<true>(f64, iterator, now, at, n, terms, spill);
      if (are_both(f32)) return fill_from_type<true>(f32, iterator, now, at, n, terms, spill);
    }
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
