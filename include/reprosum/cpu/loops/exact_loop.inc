// The vector loop of exact sums. It builds on vector_loops.inc, and is included after it.

// Deposits a multiple of exact_step terms as if all fitted the window, and writes what is left of
// each to `rests`, which may be `terms`.
template <class T>
REPROSUM_TARGET exact_outcome deposit_in_window(const T* terms, int n, exact_window place,
                                                double* rests) {
  using bits = vector<u64>;
  constexpr int folds = exact_window::folds;
  constexpr int chains = 2;
  constexpr int step_terms = chains * lanes<double>;
  static_assert(exact_step % step_terms == 0);

  vector<double> bins[chains][folds];
  for (auto& chain : bins) {
    REPROSUM_UNROLL
    for (int j = 0; j < folds; ++j) chain[j] = (vector<double>)(bits{} + place.empty_bits(j));
  }
  vector<i32> exponents{};
  bits left{};
  for (int i = 0; i < n; i += step_terms) {
    REPROSUM_UNROLL
    for (std::size_t line = 0; line < step_terms * sizeof(T); line += cache_line) {
      prefetch(terms + i, prefetch_distance + line);
    }
    note_exponents<step_terms>(exponents, terms + i);
    REPROSUM_UNROLL
    for (int chain = 0; chain < chains; ++chain) {
      const int at = i + chain * lanes<double>;
      const auto rest = deposit_exactly(bins[chain], folds, load_as<double>(terms + at));
      left |= (bits)rest;
      store_as(rests + at, rest);
    }
  }

  exact_outcome outcome{};
  REPROSUM_UNROLL
  for (int j = 0; j < folds; ++j) {
    outcome.counts[j] = static_cast<i64>(
        sum_of_lanes((bits)bins[0][j] + (bits)bins[1][j] - chains * place.empty_bits(j)));
  }
  outcome.largest =
      exponent_bits_of<double>(widen<T>(bits_t<T>{largest_of(exponents)} << exponent_shift<T>));
  outcome.has_rests = is_any_set(left << 1);
  return outcome;
}
