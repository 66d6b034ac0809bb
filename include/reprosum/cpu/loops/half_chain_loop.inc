// The chained method's loop for halves, which are packed as floats. It builds on
// chained_gemm_loop.inc and exact_gemm_pack.inc.
//
// A product of two halves is exact in a float, and so is scaling it to the step's unit, which
// leaves only the cut to an integer. That fails near the ends of a float's range, where half_step
// itself takes the step.

// Any sum with a zero's exponent is below all others, and any with an infinity's or a NaN's is
// above them, even with a zero's.
inline constexpr i32 exponent_of_zero = -1000;
inline constexpr i32 exponent_of_special = 10000;

template <class T>
REPROSUM_VECTOR_FUNCTION vector<i32> step_exponents(vector<float> values) {
  using integers = vector<i32>;
  const auto magnitude = (integers)values & 0x7FFFFFFF;
  integers exponent =
      larger((magnitude >> 23) - 127, integers{} + (2 - format_of<T>().max_exponent));
  exponent = if_smaller(magnitude, integers{} + 1, integers{} + exponent_of_zero, exponent);
  REPROSUM_KEEP_ROUNDED(exponent);  // GCC would join the two choices, and then go lane by lane
  return if_smaller(magnitude, integers{} + 0x7F800000, exponent, integers{} + exponent_of_special);
}

// One step for one row and a vector of columns. Returns false if it has left the sums as they were.
template <class Floats, class Integers>
REPROSUM_VECTOR_FUNCTION bool try_half_step(const float* a, const i32* a_exponents, const float* b,
                                            const i32* b_exponents, int pitch, int count,
                                            Floats& sums) {
  using words = vector<u32>;
  // From here up, a product that underflows is cut to zero anyway.
  constexpr i32 lowest_top = -100;
  constexpr i32 highest_top = 120;
  Integers tops[] = {step_exponents<float>(sums), Integers{} + exponent_of_zero};
#pragma GCC unroll 16
  for (int k = 0; k < count; ++k)
    tops[k % 2] = larger(tops[k % 2], load<Integers>(b_exponents + k * pitch) + a_exponents[k]);
  const Integers found = larger(tops[0], tops[1]);
  // If all are zero, any unit will do.
  const Integers top = found < exponent_of_zero / 2 ? Integers{} : found;
  const auto scale = (Floats)((words)(127 + half_step::kept_bits - top) << 23);
  if (is_any_set((words)((top - lowest_top) | (highest_top - top)) >> 31)) return false;

  auto total = (words) __builtin_convertvector(multiply(sums, scale), Integers);
#pragma GCC unroll 16
  for (int k = 0; k < count; ++k) {
    const Floats product = load<Floats>(b + k * pitch) * (Floats)(words{} + load_bits(a + k));
    total += (words) __builtin_convertvector(multiply(product, scale), Integers);
  }
  // The true total is under 66 * 2^25, so one that has wrapped round looks larger than 62 * 2^25.
  const words sign = total & 0x80000000;
  const words size = (Integers)total < 0 ? -total : total;
  if (is_any_set((size + (2U << 25)) >> 31)) return false;
  // A conversion that has rounded up goes back by one place.
  const Floats nearest = __builtin_convertvector((Integers)size, Floats);
  const words cut =
      (words)nearest - ((size - (words) __builtin_convertvector(nearest, Integers)) >> 31);
  sums = multiply((Floats)(cut | sign), (Floats)((words)(127 - half_step::kept_bits + top) << 23));
  return true;
}

template <class T>
REPROSUM_TARGET void multiply_half_panels(const float* rows, const float* columns, int depth,
                                          float* sums, int pitch, bool starts, int used_rows,
                                          fetch_run /*next_sums*/, fetch_run /*next_terms*/) {
  using floats = vector<float>;
  using integers = vector<i32>;
  constexpr int length = half_step::length;
  constexpr int width = panel_vectors * lanes<float>;
  for (int i = 0; starts && i < used_rows; ++i)
    std::memset(sums + i * pitch, 0, width * sizeof(float));
  for (int first = 0; first < depth; first += length) {
    const int count = min(int{length}, depth - first);
    const float* b = columns + first * width;
    alignas(vector_bytes) i32 b_exponents[length * width];
    for (int j = 0; j < count * width; j += lanes<float>)
      store_as(b_exponents + j, step_exponents<T>(load<floats>(b + j)));
    for (int i = 0; i < used_rows; ++i) {
      const float* a = rows + i * packed_pitch<float> + first;
      alignas(vector_bytes) i32 a_exponents[length];
      for (int k = 0; k < count; k += lanes<float>)
        store_as(a_exponents + k, step_exponents<T>(load<floats>(a + k)));
      for (int j = 0; j < width; j += lanes<float>) {
        float* own = sums + i * pitch + j;
        auto values = load<floats>(own);
        if (count == length ? try_half_step<floats, integers>(
                                  a, a_exponents, b + j, b_exponents + j, width, length, values)
                            : try_half_step<floats, integers>(
                                  a, a_exponents, b + j, b_exponents + j, width, count, values)) {
          store_as(own, values);
          continue;
        }
        for (int lane = 0; lane < lanes<float>; ++lane)
          own[lane] = half_step::of(type_of<T>, a, 1, b + j + lane, width, count, own[lane]);
      }
    }
  }
}
