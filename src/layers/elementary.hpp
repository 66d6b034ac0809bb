// The elementary functions of floats. All but exp work in doubles, to about 32 bits, and round
// once.
#pragma once

#include "polynomials.hpp"

namespace reprosum::layers {

inline constexpr double log2_of_e = 1.4426950408889634;
inline constexpr double log_of_2 = 0.6931471805599453;
inline constexpr double log10_of_2 = 0.3010299956639812;

namespace in_doubles {

// 2^x = power * (1 + excess). It saturates far outside the range of floats.
struct exponential {
  REPROSUM_FUNCTION explicit exponential(double x) {
    x = clamped(x, -1000.0, 1000.0);
    const double shifted = x + shifter;
    const double fraction = x - (shifted - shifter);
    power = bit_cast<double>((bit_cast<u64>(shifted) + 1023) << 52);
    excess = fraction * exp2_polynomial(fraction);
  }
  double power;
  double excess;
};

REPROSUM_FUNCTION double exp2(double x) {
  const exponential it(x);
  return multiply_add(it.power, it.excess, it.power);
}

REPROSUM_FUNCTION double exp(double x) { return exp2(x * log2_of_e); }

REPROSUM_FUNCTION double expm1(double x) {
  const exponential it(x * log2_of_e);
  return multiply_add(it.power, it.excess, it.power - 1);
}

// For a positive normal number, which it splits into a power of two and a factor near 1.
REPROSUM_FUNCTION double log2_of_normal(double x) {
  constexpr u64 one = u64{1023} << 52;
  constexpr u64 root_of_half = 0x3FE6A09E667F3BCD;
  const u64 biased = (bit_cast<u64>(x) + (one - root_of_half)) >> 52;
  const auto factor = bit_cast<double>(bit_cast<u64>(x) + one - (biased << 52));
  const double exponent = bit_cast<double>(bit_cast<u64>(shifter) + biased) - (shifter + 1023);
  const double s = (factor - 1) / (factor + 1);
  return multiply_add(s, log2_polynomial(s * s), exponent);
}

// For any number but a subnormal double.
REPROSUM_FUNCTION double log2(double x) {
  const double usual = log2_of_normal(x);
  const double of_positive = x < wide(infinity) ? usual : x;
  const double of_others = x == 0 ? wide(-infinity) : wide(not_a_number());
  return x > 0 ? of_positive : of_others;
}

REPROSUM_FUNCTION double log1p(double x) {
  const double usual = log2(1 + x) * log_of_2;
  return magnitude(x) < 0x1p-20 ? multiply_add(-0.5 * x, x, x) : usual;
}

// log(1 + exp(x))
REPROSUM_FUNCTION double softplus(double x) { return at_least(x, 0.0) + log1p(exp(-magnitude(x))); }

// For x >= 0, given exp(-x^2). Beyond 15 that factor leaves nothing that a float can show.
REPROSUM_FUNCTION double erfc_of_positive(double x, double gaussian) {
  const double reciprocal = 1 / (x + 3);
  return gaussian * reciprocal * erfc_polynomial(multiply_add(-6.0, reciprocal, 1.0));
}

REPROSUM_FUNCTION double erfc(double x) {
  const double tail = erfc_of_positive(magnitude(x), exp(-x * x));
  return x < 0 ? 2 - tail : tail;
}

// For x >= 0, given exp(-x^2).
REPROSUM_FUNCTION double erf_of_positive(double x, double gaussian) {
  const double near_zero = x * erf_polynomial(x * x);
  const double elsewhere = 1 - erfc_of_positive(x, gaussian);
  return x < 0.25 ? near_zero : elsewhere;
}

// One of Halley's steps from y towards erfinv(x), for x >= 0.
REPROSUM_FUNCTION double improved_erfinv(double x, double y) {
  constexpr double half_root_of_pi = 0.886226925452758;
  const double gaussian = exp(-y * y);
  const double newton = (erf_of_positive(y, gaussian) - x) * half_root_of_pi / gaussian;
  return y - newton / multiply_add(y, newton, 1.0);
}

// The sine and the cosine of a whole number of quarter turns and at most half of another.
struct rotation {
  REPROSUM_FUNCTION rotation(double quarters, double fraction) {
    const double sine = fraction * sin_polynomial(fraction * fraction);
    const double cosine = cos_polynomial(fraction * fraction);
    const auto quadrant = bit_cast<u64>(quarters + shifter);
    const u64 swap = (bit_cast<u64>(sine) ^ bit_cast<u64>(cosine)) & (0 - (quadrant & 1));
    sin = bit_cast<double>(bit_cast<u64>(sine) ^ swap ^ (quadrant >> 1 << 63));
    cos = bit_cast<double>(bit_cast<u64>(cosine) ^ swap ^ ((quadrant + 1) >> 1 << 63));
  }
  double sin;
  double cos;
};

// Payne and Hanek's reduction, without a table. A float times a piece of 2/pi is exact, and so is
// dropping its whole turns. The running fraction is rounded only when it is too large for later
// pieces to cancel it.
REPROSUM_FUNCTION rotation rotation_by(float radians) {
  const double x = radians;
  double quarters = 0;
  double fraction = 0;
  const double rest = with_pieces_of_two_over_pi([&](double piece) REPROSUM_LAMBDA {
    const double product = x * piece;
    const double part = multiply_add(-4.0, nearest_integer(0.25 * product), product);
    const double whole = ((fraction + part) + shifter) - shifter;
    quarters += whole;
    fraction += part - whole;
  });
  return {quarters, multiply_add(x, rest, fraction)};
}

}  // namespace in_doubles

// It stays in floats, since softmax spends its time here. Cody and Waite's reduction leaves an
// exact part and a small one, which meet only in the last additions.
REPROSUM_FUNCTION float exp(float x) {
  constexpr float float_shifter = 0x1.8p23F;
  const float bounded = clamped(x, -104.0F, 89.0F);
  const float shifted = multiply_add(bounded, 0x1.715476p0F, float_shifter);
  const float whole = shifted - float_shifter;
  const float high = multiply_add(whole, -0x1.62e4p-1F, bounded);
  const float low = whole * -0x1.7f7d1cp-20F;
  const float r = high + low;
  const float near_one = 1 + (high + multiply_add(r * r, exp_polynomial(r), low));
  // Two factors reach the subnormals with one rounding. Some processors are slow to underflow,
  // which a zero spares the masked columns of a softmax.
  const u32 exponents = bit_cast<u32>(shifted) - bit_cast<u32>(float_shifter) + 2 * 127;
  const u32 half = exponents >> 1;
  return (x < -104.0F ? 0 : near_one) * bit_cast<float>(half << 23) *
         bit_cast<float>((exponents - half) << 23);
}

REPROSUM_FUNCTION float expm1(float x) {
  const float usual = narrow(in_doubles::expm1(x));
  return x == 0 ? x : usual;
}

REPROSUM_FUNCTION float tanh(float x) {
  const double grown = in_doubles::expm1(2 * wide(magnitude(x)));
  return times_sign(narrow(grown / (grown + 2)), x);
}

REPROSUM_FUNCTION float erf(float x) {
  const double size = magnitude(x);
  return times_sign(narrow(in_doubles::erf_of_positive(size, in_doubles::exp(-size * size))), x);
}

// It starts from Winitzki's approximation, which has three digits.
REPROSUM_FUNCTION float erfinv(float x) {
  const double size = magnitude(x);
  const double log = in_doubles::log1p(-size * size);
  const double middle = multiply_add(0.5, log, 4.33);
  const double rest = -6.8 * log;
  const double start = square_root(rest / (square_root(middle * middle + rest) + middle));
  const double root = in_doubles::improved_erfinv(size, in_doubles::improved_erfinv(size, start));
  return times_sign(size == 1 ? infinity : narrow(root), x);
}

REPROSUM_FUNCTION float sin(float x) {
  return times_sign(narrow(in_doubles::rotation_by(magnitude(x)).sin), x);
}

REPROSUM_FUNCTION float cos(float x) { return narrow(in_doubles::rotation_by(magnitude(x)).cos); }

REPROSUM_FUNCTION float tan(float x) {
  const in_doubles::rotation it = in_doubles::rotation_by(magnitude(x));
  return times_sign(narrow(it.sin / it.cos), x);
}

REPROSUM_FUNCTION float rsqrt(float x) { return narrow(1 / square_root(wide(x))); }
REPROSUM_FUNCTION float cube(float x) { return narrow(wide(x) * x * x); }
REPROSUM_FUNCTION float inverse_square(float x) { return narrow(1 / (wide(x) * x)); }

// The special cases are C's, except that the powers 0.5 and -0.5 are sqrt and rsqrt, as in PyTorch.
// The short ways are taken here too, so it does not matter whether the host knows the exponent.
REPROSUM_FUNCTION float pow(float x, float y) {
  const float size = magnitude(x);
  float power = narrow(in_doubles::exp2(y * in_doubles::log2(size)));
  power = size == 1 && !is_nan(y) ? 1 : power;
  const bool is_whole = nearest_integer(y) == y;
  const float of_whole = nearest_integer(0.5F * y) == 0.5F * y ? power : times_sign(power, x);
  const float of_fraction = x < 0 && x > -infinity ? not_a_number() : power;
  power = is_whole ? of_whole : of_fraction;
  power = y == 0 || x == 1 ? 1 : power;
  power = y == 2 ? x * x : power;
  power = y == 3 ? cube(x) : power;
  power = y == 0.5F ? square_root(x) : power;
  power = y == -0.5F ? rsqrt(x) : power;
  power = y == -1 ? 1 / x : power;
  return y == -2 ? inverse_square(x) : power;
}

}  // namespace reprosum::layers
