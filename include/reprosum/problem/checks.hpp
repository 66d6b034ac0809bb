// The argument checks that every executor shares. They read no user memory.
#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>

#include "../core/exact_state.hpp"

namespace reprosum::detail {

[[noreturn]] inline void refuse_argument(const std::string& cause) {
  throw std::invalid_argument("reprosum: " + cause);
}

[[noreturn]] inline void refuse_count(u64 held, u64 more, u64 capacity) {
  const std::string limit = "the method's capacity of " + std::to_string(capacity) + " terms";
  if (held > capacity || more == ~u64{0}) {
    throw std::length_error("reprosum: a count or an accumulator has passed " + limit);
  }
  throw std::length_error("reprosum: " + (held == 0 ? "" : std::to_string(held) + " + ") +
                          std::to_string(more) + " terms exceed " + limit);
}

// On a device nothing can be thrown, and counted_state::count marks the state instead.
template <class Method>
REPROSUM_FUNCTION void check_room([[maybe_unused]] const counted_state<Method>& sum,
                                  [[maybe_unused]] u64 more) {
#ifndef REPROSUM_DEVICE_PASS
  if (!sum.has_room_for(more)) refuse_count(sum.terms, more, Method::capacity);
#endif
}

// A product that fits a signed 64-bit integer.
REPROSUM_OUT_OF_LINE inline u64 checked_product(u64 a, u64 b, const char* what) {
  u64 product = 0;
  if (__builtin_mul_overflow(a, b, &product) || product > static_cast<u64>(PTRDIFF_MAX)) {
    throw std::length_error(std::string("reprosum: the number of ") + what +
                            " overflows: " + std::to_string(a) + " times " + std::to_string(b));
  }
  return product;
}

inline void check_not_null(const void* pointer, const char* name) {
  if (pointer == nullptr) refuse_argument(std::string("the ") + name + " pointer is null");
}

inline bool overlap(const void* a, u64 a_bytes, const void* b, u64 b_bytes) {
  const auto a_address = reinterpret_cast<std::uintptr_t>(a);
  const auto b_address = reinterpret_cast<std::uintptr_t>(b);
  if (a_bytes == 0 || b_bytes == 0) return false;
  return a_address < b_address ? b_address - a_address < a_bytes : a_address - b_address < b_bytes;
}

inline void check_same_or_apart(const void* in, const void* out, u64 bytes) {
  check_not_null(out, "output");
  if (in != out && overlap(in, bytes, out, bytes)) {
    refuse_argument("the output partly overlaps the input; it must be the input or apart from it");
  }
}

}  // namespace reprosum::detail
