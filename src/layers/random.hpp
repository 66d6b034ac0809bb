// Random numbers that depend on a key and an element's index alone.
#pragma once

#include "elementary.hpp"
#include "elements.hpp"
#include "layers.hpp"

namespace reprosum::layers {

struct random_words {
  u32 of[4];
};

// Philox4x32-10, from Salmon, Moraes, Dror and Shaw, "Parallel random numbers: as easy as 1, 2, 3".
REPROSUM_FUNCTION random_words philox(u64 key, u64 counter) {
  auto a = static_cast<u32>(counter);
  auto b = static_cast<u32>(counter >> 32);
  u32 c = 0;
  u32 d = 0;
  for (u32 round = 0; round < 10; ++round) {
    const u64 first = u64{0xD2511F53} * a;
    const u64 second = u64{0xCD9E8D57} * c;
    a = static_cast<u32>(second >> 32) ^ b ^ (static_cast<u32>(key) + round * 0x9E3779B9);
    c = static_cast<u32>(first >> 32) ^ d ^ (static_cast<u32>(key >> 32) + round * 0xBB67AE85);
    b = static_cast<u32>(second);
    d = static_cast<u32>(first);
  }
  return {{a, b, c, d}};
}

// word / 2^32. Not every instruction set converts unsigned integers.
REPROSUM_FUNCTION double fraction_of(u32 word) {
  return multiply_add(static_cast<double>(static_cast<i32>(word ^ 0x80000000U)), 0x1p-32, 0.5);
}

// What rounds to the upper bound wraps round to the lower one.
REPROSUM_FUNCTION float uniform(const random_call& call, reprosum_type type, u32 word) {
  const double value = multiply_add(fraction_of(word), call.second - call.first, call.first);
  const float nearest = rounded_to(type, narrow(value));
  return nearest < rounded_to(type, narrow(call.second)) ? nearest : narrow(call.first);
}

// Box and Muller's transform, which makes two numbers of two words.
struct normal_pair {
  REPROSUM_FUNCTION normal_pair(const random_call& call, u32 for_radius, u32 for_angle) {
    const double logarithm = in_doubles::log2_of_normal(fraction_of(for_radius) + 0x1p-33);
    const double radius = call.second * square_root(-2 * log_of_2 * logarithm);
    const double angle = 4 * fraction_of(for_angle);
    const double quarters = (angle + shifter) - shifter;
    const in_doubles::rotation turned(quarters, angle - quarters);
    first = narrow(multiply_add(radius, turned.cos, call.first));
    second = narrow(multiply_add(radius, turned.sin, call.first));
  }
  float first;
  float second;
};

REPROSUM_FUNCTION float bernoulli(float probability, u32 word) {
  return fraction_of(word) < probability ? 1 : 0;
}

// An integer takes all 128 bits of its own counter, as a fraction of the range. So no range has a
// bias that could be seen.
REPROSUM_FUNCTION void store_integer(const random_call& call, const layout& all, i64 index) {
  const random_words words = philox(call.key, static_cast<u64>(index));
  const u128 range = u128{call.span} + 1;
  const u128 low = (u64{words.of[1]} << 32 | words.of[0]) * range;
  const u128 high = (u64{words.of[3]} << 32 | words.of[2]) * range + (low >> 64);
  const auto value = static_cast<i64>(static_cast<u64>(call.lowest) + static_cast<u64>(high >> 64));
  const operand& out = all.operands[0];
  store_number(out.type, out.data, offsets_of<1>(all, index).of[0], value);
}

}  // namespace reprosum::layers
