// The vector loop for many short sums of scattered terms. It builds on exact_gemm_finish.inc.

template <class T, int... lane>
REPROSUM_VECTOR_FUNCTION vector<double> gather(const void* terms, i64 step, const u32* indices,
                                               std::integer_sequence<int, lane...>) {
  return vector<double>{load_widened<T, double>(terms, indices[lane] * step)...};
}

// An estimate in each lane.
template <class Vector>
struct running_estimates {
#ifdef __x86_64__
  // AVX-512 lets an addition choose its rounding. The low part is then summed once upwards and once
  // downwards, and the true one lies between. That takes 8 steps for a term, and not 14.
  static constexpr bool brackets = sizeof(Vector) == 64;
#else
  static constexpr bool brackets = false;
#endif

  Vector pair[2];
  Vector lost_or_lowest;

  REPROSUM_VECTOR_FUNCTION void add(Vector term) {
    if constexpr (brackets) {
#ifdef __x86_64__
      Vector rest;
      pair[0] = add_with_rest(pair[0], term, &rest);
      asm("vaddpd {%{ru-sae%}, %1, %0, %0|%0, %0, %1, %{ru-sae%}}" : "+v"(pair[1]) : "v"(rest));
      asm("vaddpd {%{rd-sae%}, %1, %0, %0|%0, %0, %1, %{rd-sae%}}"
          : "+v"(lost_or_lowest)
          : "v"(rest));
#endif
    } else {
      add_to_estimate(pair, &lost_or_lowest, term);
    }
  }

  [[nodiscard]] REPROSUM_VECTOR_FUNCTION Vector lost() const {
    return brackets ? subtract(pair[1], lost_or_lowest) : lost_or_lowest;
  }
};

// Past its own count, a lane adds zeros.
template <class T>
REPROSUM_VECTOR_FUNCTION void estimate_block(const gather_block& block, const u32* indices,
                                             const void* terms, i64 step,
                                             gathered_estimates& found) {
  using doubles = vector<double>;
  constexpr std::make_integer_sequence<int, lanes<double>> all;
  for (int first = 0; first < gather_block::width; first += lanes<double>) {
    const u32* own = indices + block.first_index + first;
    const u32* counts = block.counts + first;
    running_estimates<doubles> sums{{gather<T>(terms, step, own, all), {}}, {}};
    u32 k = 1;
    for (; k < counts[lanes<double> - 1]; ++k)
      sums.add(gather<T>(terms, step, own + k * gather_block::width, all));
    const auto ends =
        __builtin_convertvector(load<vector_of<i32, vector_bytes / 2>::type>(counts), doubles);
    for (; k < counts[0]; ++k) {
      const doubles term = gather<T>(terms, step, own + k * gather_block::width, all);
      sums.add(if_smaller(doubles{} + static_cast<double>(k), ends, term, doubles{}));
    }
    store_as(found.high + first, sums.pair[0]);
    store_as(found.low + first, sums.pair[1]);
    store_as(found.lost + first, sums.lost());
  }
}

// The additions keep the processor from looking far enough ahead by itself. A sum's last term is
// the likeliest to be in memory that no earlier sum has touched.
template <class T>
REPROSUM_VECTOR_FUNCTION void prefetch_block(const gather_block& coming, const u32* indices,
                                             const void* terms, i64 step) {
  const u32* last = indices + coming.first_index + (coming.counts[0] - 1) * gather_block::width;
  REPROSUM_UNROLL
  for (int lane = 0; lane < gather_block::width; ++lane)
    __builtin_prefetch(element_at<T>(terms, last[lane] * step));
  for (std::size_t line = 0; line < 4; ++line) prefetch(last, 2048 + line * cache_line);
  prefetch(&coming, 512);
}

template <class T>
REPROSUM_TARGET void estimate_gathered(const gather_block* blocks, int count, const u32* indices,
                                       const void* terms, i64 step, bool prefetches,
                                       gathered_estimates* found) {
  for (int i = 0; i < count; ++i) {
    if (prefetches) prefetch_block<T>(blocks[i + gather_block::lookahead], indices, terms, step);
    step == 1 ? estimate_block<T>(blocks[i], indices, terms, 1, found[i])
              : estimate_block<T>(blocks[i], indices, terms, step, found[i]);
  }
}

template <class T>
REPROSUM_TARGET void round_gathered(const gathered_estimates* found, int count, void* results,
                                    std::uint8_t* doubts) {
  using doubles = vector<double>;
  auto* next = static_cast<bits_t<T>*>(results);
  for (int i = 0; i < count; ++i) {
    u32 own = 0;
    for (int first = 0; first < gather_block::width;
         first += lanes<double>, next += lanes<double>) {
      const doubles pair[] = {load<doubles>(found[i].high + first),
                              load<doubles>(found[i].low + first)};
      vector<u64> bits;
      const vector<u64> open =
          round_estimates<T>(pair, load<doubles>(found[i].lost + first), true, bits);
      store_as(next, bits);
      if (!is_any_set(open)) continue;
      for (int lane = 0; lane < lanes<double>; ++lane)
        own |= open[lane] != 0 ? 1U << (first + lane) : 0;
    }
    doubts[i] = static_cast<std::uint8_t>(own);
  }
}
