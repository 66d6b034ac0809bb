// A check of a device's arithmetic, for compilers whose options can change it unseen.
#pragma once

#include "../../core/scalar_lanes.hpp"

namespace reprosum::detail::kernels {

// Operands come from memory, so the compiler cannot work the answers out for the device.
template <class Real>
struct probe_sheet {
  bits_t<Real> one, tie, past_tie, smallest, large, zero, minus_zero;
  bits_t<Real> rounded[3], underflowed[3], zeros[3], reassociated, grown, unfused, narrowed;
  u32 saw_overflow;

  REPROSUM_FUNCTION void fill_in() {
    const auto real = [](bits_t<Real> bits) { return bit_cast<Real>(bits); };
    const auto bits = [](Real value) { return bit_cast<bits_t<Real>>(value); };
    rounded[0] = bits(add(real(one), real(tie)));
    rounded[1] = bits(add(real(one), real(past_tie)));
    rounded[2] = bits(subtract(real(one | minus_zero), real(tie)));
    underflowed[0] = bits(add(real(smallest), real(smallest + 1)));
    underflowed[1] = bits(subtract(real(smallest_normal + smallest), real(smallest_normal)));
    const auto wide = convert<double>(real(smallest));
    underflowed[2] = bits(convert<Real>(add(wide, convert<double>(real(smallest + 1)))));
    zeros[0] = bits(add(real(one), real(one | minus_zero)));
    zeros[1] = bits(add(real(minus_zero), real(zero)));
    zeros[2] = bits(subtract(real(minus_zero), real(zero)));
    reassociated = bits(subtract(add(real(large), real(one)), real(large)));
    grown = bits(add_grown(add_grown(real(one), real(tie)), real(tie + zero)));
    unfused = bits(subtract(multiply(real(one + 1), real(one + 1)), real(one + 2)));
    narrowed = bits(convert<Real>(convert<float>(real(one + 1))));
    const Real huge = real(static_cast<bits_t<Real>>(infinity_bits(format_of<Real>())) - 1 + zero);
    saw_overflow =
        is_finite_exponent<Real>(exponent_bits_of<Real>(bits(multiply(huge, real(large))))) ? 0 : 1;
  }

  static probe_sheet blank() {
    constexpr ieee_format format = format_of<Real>();
    const auto power = [](int exponent) {
      return bit_cast<bits_t<Real>>(power_of_two<Real>(exponent));
    };
    const auto tie = power(-format.precision);
    const auto sign = static_cast<bits_t<Real>>(sign_bit(format));
    return {power(0), tie, tie + 1, 1, power(100), 0, sign, {}, {}, {}, {}, {}, {}, {}, {}};
  }

  // What the device lacks, or null.
  [[nodiscard]] const char* fault() const {
    if (rounded[0] != one || rounded[1] != one + 1 || rounded[2] != (one | minus_zero)) {
      return "does not round to nearest";
    }
    if (underflowed[0] != 3 || underflowed[1] != 1 || underflowed[2] != 3) {
      return "flushes subnormal numbers to zero";
    }
    if (zeros[0] != 0 || zeros[1] != 0 || zeros[2] != minus_zero) return "ignores the sign of zero";
    if (unfused != 0 || narrowed != one + (sizeof(Real) == sizeof(float) ? 1 : 0)) {
      return "leaves out roundings";
    }
    if (saw_overflow == 0) return "ignores infinities";
    return reassociated != 0 || grown != one + 2 ? "reorders additions" : nullptr;
  }

 private:
  static constexpr bits_t<Real> smallest_normal = bits_t<Real>{1}
                                                  << (format_of<Real>().precision - 1);
};

struct probe {
  probe_sheet<double> doubles = probe_sheet<double>::blank();
  probe_sheet<float> floats = probe_sheet<float>::blank();
};

// A program may hold copies of one kernel from files with different options, and the runtime runs
// whichever it likes. So the probe is a part of the kernel that it tests.
template <class Kernel>
struct probed {
  static constexpr int resident_items = Kernel::resident_items;

  Kernel kernel;
  probe* sheets;  // if not null, one work-item fills this in and the kernel does not run

  template <class Group>
  REPROSUM_FUNCTION void operator()(Group& group) const {
    if (sheets == nullptr) return kernel(group);
    sheets->doubles.fill_in();
    sheets->floats.fill_in();
  }
};

}  // namespace reprosum::detail::kernels
