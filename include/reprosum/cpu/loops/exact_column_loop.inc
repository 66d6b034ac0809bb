// What column_loop.inc is for the exact method. Each column has a pair of doubles in one lane.

// Adds lines to the pairs that wait in `sums`, whose heads gather what the pairs have lost.
template <class Method, class T>
REPROSUM_VECTOR_FUNCTION void add_to_columns(const T* strip, std::ptrdiff_t pitch, int lines,
                                             int width, bool is_first, bool is_last,
                                             std::size_t ahead, column_sums<Method>& sums) {
  using bits = vector<u64>;
  using doubles = vector<double>;
  const bool gives_values = is_last && sums.as_values;
  const bool to_odd_values = gives_values && sums.to_odd;
  bits any_unusual{};
  for (int column = 0; column < width; column += lanes<double>) {
    const T* term = strip + column;
    doubles pair[2] = {};
    bits lost{};
    if (is_first) {
      prefetch(term, ahead);
      // Adding 0 turns -0 into +0, so no compiler may know that it is 0.
      REPROSUM_KEEP_ROUNDED(pair[0]);
      if (lines != 0) pair[0] = add(pair[0], load_as<double>(term));
    } else {
      for (int j = 0; j < 2; ++j) pair[j] = load<doubles>(sums.counts[j] + column);
      lost = load<bits>(sums.heads + column);
    }
    for (int line = is_first ? 1 : 0; line < lines; ++line) {
      prefetch(term + line * pitch, ahead);
      lost |= (bits)add_to_pair(pair, load_as<double>(term + line * pitch));
    }
    if (is_last) {
      doubles rest;
      doubles value = add_with_rest(pair[0], pair[1], &rest);
      // The top bit says that something was lost, or that a step towards the value was not finite.
      constexpr u64 magnitude = ~u64{0} >> 1;
      lost = -(lost & magnitude) | (((bits)rest & magnitude) + (u64{1} << 52));
      const bits unusual = -(lost >> 63) & upper_words;
      any_unusual |= unusual;
      if (to_odd_values) value = to_odd(value, rest);
      lost = gives_values ? (bits)value | unusual : unusual;
    }
    store_as(sums.heads + column, lost);
    if (gives_values) continue;
    for (int j = 0; j < 2; ++j) store_as(sums.counts[j] + column, (bits)pair[j]);
  }
  sums.has_unusual = is_any_set(any_unusual);
}

// It takes what sum_columns takes.
template <class Method, class T>
REPROSUM_TARGET void sum_exact_columns(const T* terms, std::ptrdiff_t pitch, int steps, int width,
                                       bool is_cached, column_sums<Method>& sums) {
  const int most_lines = is_cached ? max(steps, 1) : strip_lines;
  for (int line = 0; line < max(steps, 1); line += most_lines) {
    const std::size_t ahead =
        is_cached ? 0 : bytes_to_next_strip<T>(pitch, line, steps, width, sums.as_values);
    add_to_columns(terms + line * pitch, pitch, min(most_lines, steps - line), width, line == 0,
                   line + most_lines >= steps, ahead, sums);
  }
}
