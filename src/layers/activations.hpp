// Activation functions and their derivatives. They work in doubles and round once, and at an
// infinity they have their limits.
#pragma once

#include "elementary.hpp"

namespace reprosum::layers {

// x / (1 + 2^exponent). Below the bound on x, every function here that uses it is -0.
REPROSUM_FUNCTION float gated(float x, double exponent) {
  return narrow(at_least(x, -1000.0F) / (1 + in_doubles::exp2(exponent)));
}

// The derivative of x * sigmoid(u), given u and x * du/dx.
REPROSUM_FUNCTION double slope_of_gated(double u, double x_times_slope) {
  const double odds = in_doubles::exp(-u);
  const double gate = 1 / (1 + odds);
  return gate * multiply_add(odds * gate, x_times_slope, 1.0);
}

REPROSUM_FUNCTION float sigmoid(float x) { return gated(1, -log2_of_e * x); }
REPROSUM_FUNCTION float silu(float x) { return gated(x, -log2_of_e * x); }

REPROSUM_FUNCTION float silu_backward(float grad, float x) {
  const double bounded = clamped(x, -600.0F, 600.0F);
  return narrow(grad * slope_of_gated(bounded, bounded));
}

// (1 + tanh(u)) / 2 is sigmoid(2u), which does not cancel. Here 2u = x * (linear + cubic * x^2).
inline constexpr double gelu_linear = 1.5957691216057308;  // 2 sqrt(2/pi)
inline constexpr double gelu_cubic = gelu_linear * 0.044715;

REPROSUM_FUNCTION float gelu_tanh(float x) {
  return gated(x, x * horner(wide(x) * x, -log2_of_e * gelu_linear, -log2_of_e * gelu_cubic));
}

REPROSUM_FUNCTION float gelu_tanh_backward(float grad, float x) {
  const double bounded = clamped(x, -40.0F, 40.0F);
  const double square = bounded * bounded;
  return narrow(grad * slope_of_gated(bounded * horner(square, gelu_linear, gelu_cubic),
                                      bounded * horner(square, gelu_linear, 3 * gelu_cubic)));
}

// The standard normal distribution at x.
struct normal_distribution {
  REPROSUM_FUNCTION explicit normal_distribution(double x) {
    const double gaussian = in_doubles::exp2(-0.5 * log2_of_e * (x * x));
    const double tail =
        0.5 * in_doubles::erfc_of_positive(0.7071067811865476 * magnitude(x), gaussian);
    cumulative = x < 0 ? tail : 1 - tail;
    density = 0.3989422804014327 * gaussian;
  }
  double cumulative;
  double density;
};

REPROSUM_FUNCTION float gelu(float x) {
  const double bounded = at_least(x, -30.0F);
  return narrow(bounded * normal_distribution(bounded).cumulative);
}

REPROSUM_FUNCTION float gelu_backward(float grad, float x) {
  const double bounded = clamped(x, -30.0F, 30.0F);
  const normal_distribution at(bounded);
  return narrow(grad * multiply_add(bounded, at.density, at.cumulative));
}

REPROSUM_FUNCTION float softplus(float x, float beta, float threshold) {
  const float curved = narrow(in_doubles::softplus(wide(x) * beta) / beta);
  return x * beta > threshold ? x : curved;
}

// Each end is exact.
REPROSUM_FUNCTION float lerp(float x, float y, float weight) {
  const bool is_near_x = magnitude(weight) < 0.5F;
  return multiply_add(is_near_x ? weight : weight - 1, y - x, is_near_x ? x : y);
}

REPROSUM_FUNCTION float normalize(float x, float mean, float rstd, float weight, float bias) {
  return multiply_add((x - mean) * rstd, weight, bias);
}

}  // namespace reprosum::layers
