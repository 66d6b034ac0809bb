// The loop of sums by key. It builds on vector_loops.inc.

// Adds terms to their groups' bins until one needs more than that, and returns how many it took.
// Only one lane is used: that keeps the ORs in the vector registers.
template <class Method, class Key>
REPROSUM_TARGET int add_by_key(const Key* keys, i64 step, const u64* terms, int n,
                               key_range own_keys, group_bins<Method>* table) {
  using pair = typename vector_of<double, 16>::type;
  for (int i = 0; i < n; ++i) {
    const u64 key = load_element<Key>(keys, i * step);
    const u64 group = key - own_keys.first;
    if (__builtin_expect(group >= own_keys.count, 0)) {
      if (key >= own_keys.limit) return i;
      continue;
    }
    group_bins<Method>& own = table[group];
    if (key_of<double>(terms[i]) >= own.limit || own.room == 0) return i;
    --own.room;
    pair bins[Method::folds];
    REPROSUM_UNROLL_BINS
    for (int j = 0; j < Method::folds; ++j) bins[j] = pair{own.bins[j], 0};
    deposit(bins, Method::folds, pair{load_element<double>(terms, i), 0}, false);
    REPROSUM_UNROLL_BINS
    for (int j = 0; j < Method::folds; ++j) own.bins[j] = bins[j][0];
  }
  return n;
}
