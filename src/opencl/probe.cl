// Fills in the sheets of device/primitives/probe.hpp, which the host judges.

#define REPROSUM_FILL_SHEET(real, word, sheet, format, grow)                                       \
  {                                                                                                \
    const real one = as_##real(sheet[0]), tie = as_##real(sheet[1]);                               \
    const real large = as_##real(sheet[4]), zero = as_##real(sheet[5]);                            \
    const real smallest = as_##real(sheet[3]), twice_that = as_##real(sheet[3] + 1);               \
    const real minus_one = as_##real(sheet[0] | sheet[6]), minus_zero = as_##real(sheet[6]);       \
    const real past_one = as_##real(sheet[0] + 1);                                                 \
    const word normal = (word)1 << (format.precision - 1);                                         \
    const real answers[] = {one + tie,                                                             \
                            one + as_##real(sheet[2]),                                             \
                            minus_one - tie,                                                       \
                            smallest + twice_that,                                                 \
                            as_##real(normal + sheet[3]) - as_##real(normal),                      \
                            (real)((double)smallest + (double)as_##real(sheet[3] + 1 + sheet[5])), \
                            one + minus_one,                                                       \
                            minus_zero + zero,                                                     \
                            minus_zero - zero,                                                     \
                            (large + one) - large,                                                 \
                            grow(grow(one, tie), as_##real(sheet[1] + sheet[5])),                  \
                            past_one * past_one - as_##real(sheet[0] + 2),                         \
                            (real)(float)past_one};                                                \
    const real huge = as_##real((word)infinity_bits(format) - 1 + sheet[5]);                       \
    for (int k = 0; k < 13; ++k) sheet[7 + k] = as_##word(answers[k]);                             \
    *(global u32*)(sheet + 20) = special_of(format, as_##word(huge * large));                      \
  }

REPROSUM_FUNCTION float add_grown_float(float bin, float term) {
  return bin + as_float(as_uint(term) | 1);
}

kernel void reprosum_probe(global ulong* doubles) {
  global uint* floats = (global uint*)(doubles + 21);
  REPROSUM_FILL_SHEET(double, ulong, doubles, double_format(), add_grown)
  REPROSUM_FILL_SHEET(float, uint, floats, float_format(), add_grown_float)
}
