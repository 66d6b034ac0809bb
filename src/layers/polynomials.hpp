// Made by scripts/fit_polynomials.py. A change here changes the bits of results.
#pragma once

#include "arithmetic.hpp"

namespace reprosum::layers {

// (exp(x) - 1 - x) / x^2.
// On [-0.347, 0.347] its relative error is 2^-26.6.
REPROSUM_FUNCTION float exp_polynomial(float x) {
  return horner(x, 0x1.p-1F, 0x1.555556p-3F, 0x1.5554e8p-5F, 0x1.1110ep-7F, 0x1.6d43d2p-10F,
                0x1.a1258cp-13F);
}

// (2^x - 1) / x.
// On [-0.5, 0.5] its relative error is 2^-31.8.
REPROSUM_FUNCTION double exp2_polynomial(double x) {
  return horner(x, 0x1.62e42fefa39efp-1, 0x1.ebfbe045f4d3cp-3, 0x1.c6b08d883dca1p-5,
                0x1.3b2a1b7152befp-7, 0x1.5d879ead06a85p-10, 0x1.443fffc90db59p-13,
                0x1.00a58159473efp-16);
}

// log2((1 + s) / (1 - s)) / s, where x = s^2.
// On [0, 0.0295] its relative error is 2^-45.1.
REPROSUM_FUNCTION double log2_polynomial(double x) {
  return horner(x, 0x1.71547652b825p+1, 0x1.ec709dc53e5b7p-1, 0x1.2776c2906b728p-1,
                0x1.a61a3171a430cp-2, 0x1.4794d984b97a8p-2, 0x1.21b8ad9ff3e29p-2);
}

// sin(t pi/2) / t, where x = t^2.
// On [0, 0.2503] its relative error is 2^-37.6.
REPROSUM_FUNCTION double sin_polynomial(double x) {
  return horner(x, 0x1.921fb5443b4cfp+0, -0x1.4abbce56a0175p-1, 0x1.466bbabde66bcp-4,
                -0x1.32ca98774059cp-8, 0x1.4bc6ee91ca68bp-13);
}

// cos(t pi/2), where x = t^2.
// On [0, 0.2503] its relative error is 2^-33.8.
REPROSUM_FUNCTION double cos_polynomial(double x) {
  return horner(x, 0x1.ffffffff96e57p-1, -0x1.3bd3cc72e19ap+0, 0x1.03c1dc0408e53p-2,
                -0x1.55c570527293fp-6, 0x1.d9c0684b18d12p-11);
}

// erf(t) / t, where x = t^2.
// On [0, 0.0625] its relative error is 2^-30.8.
REPROSUM_FUNCTION double erf_polynomial(double x) {
  return horner(x, 0x1.20dd75018ad59p+0, -0x1.812731b77565ap-2, 0x1.ce14df101264bp-4,
                -0x1.ada022bf59b6ap-6);
}

// (t + 3) exp(t^2) erfc(t), where x = (t - 3) / (t + 3).
// On [-1, 0.667] its relative error is 2^-32.5.
REPROSUM_FUNCTION double erfc_polynomial(double x) {
  return horner(x, 0x1.12f21ddde44c6p+0, -0x1.c44c472a6c956p-1, 0x1.2e3269009932cp-1,
                -0x1.3deb1c82adcf2p-2, 0x1.e99623563e07bp-4, -0x1.b78ce9c417199p-6,
                -0x1.3e47cf76716ddp-10, 0x1.8e24534ab59e7p-9, -0x1.1b786da53c653p-11,
                -0x1.289a97718e724p-12, 0x1.7ea35ba3592efp-14, 0x1.09e1c36c540dp-15,
                -0x1.81c9610a49db1p-19);
}

// Calls use(piece) for the first 140 bits of 2/pi, 28 at a time, and returns the rest.
template <class Use>
REPROSUM_FUNCTION double with_pieces_of_two_over_pi(Use use) {
  use(0x1.45f306cp-1);
  use(0x1.c9c882ap-29);
  use(0x1.4fe13a8p-59);
  use(0x1.f47d4dp-86);
  use(0x1.bb81b6cp-113);
  return 0x1.4acc9e21c821p-143;
}

}  // namespace reprosum::layers
