// The first step of an element-wise all-reduce: the ranks agree, and a short array is summed.
#pragma once

#include "message.hpp"

namespace reprosum::detail::comm {

// Returns whether the header holds all the elements, each as a state. `claimed` counts elements.
inline bool pack_array(message& own, const claim& claimed, const state_kind& kind, const void* x,
                       const void* out) {
  const u64 count = checked_product(claimed.count, claimed.is_complex ? 2 : 1, "elements");
  const u64 bytes = checked_product(count, size_of(claimed.type), "bytes");
  const bool fits = own.has_room_for(kind, count);
  own.open(claimed, kind, fits ? count : 0);
  if (count == 0) return true;
  check_not_null(x, "input");
  check_same_or_apart(x, out, bytes);
  for (std::size_t i = 0; i < own.count(); ++i) {
    kind.of_term(claimed.type, x, static_cast<i64>(i), own.state(i));
  }
  return fits;
}

}  // namespace reprosum::detail::comm
