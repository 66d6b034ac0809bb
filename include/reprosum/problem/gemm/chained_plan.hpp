// The workspace of a chained product.
#pragma once

#include "../../core/state.hpp"
#include "plan.hpp"

namespace reprosum::detail::matrix {

// The type of a chunk's partial, for factors of type T.
template <class T>
using partial_t = std::conditional_t<is_half<T>, float, T>;

// A segment's partials so far. The newest are planes, each a row-major tile. Older ones have been
// folded into a partial state for each element, which is four times as large. Those fit neither
// registers nor shared memory, so planes are folded only a few at a time.
template <class T>
struct slot {
  static constexpr int most_planes = 4;

  partial_state<binned<>>* partial_states;
  T* planes;

  REPROSUM_FUNCTION static int planes_after(u64 chunks) {
    return static_cast<int>((chunks - 1) % most_planes) + 1;
  }
  REPROSUM_FUNCTION static bool has_states_after(u64 chunks) { return chunks > most_planes; }
};

// T is the partials' type.
template <class T>
struct chained_plan : gemm_plan {
  u64 partial_bytes = 0;

  // A kernel that writes every tile straight to C needs no slots.
  explicit chained_plan(const gemm_plan& tiles, bool has_slots = true) : gemm_plan(tiles) {
    if (!has_slots) return;
    const u64 longest = work.longest_segment();
    const auto elements = static_cast<u64>(tile_elements());
    partial_bytes =
        slot<T>::has_states_after(longest) ? elements * sizeof(partial_state<binned<>>) : 0;
    slot_bytes = partial_bytes + min(longest, u64{slot<T>::most_planes}) * elements * sizeof(T);
  }

  [[nodiscard]] REPROSUM_FUNCTION slot<T> slot_of(u64 worker, int member, int which) const {
    char* start = workspace + slot_offset(worker, member, which);
    return {reinterpret_cast<partial_state<binned<>>*>(start),
            reinterpret_cast<T*>(start + partial_bytes)};
  }
};

}  // namespace reprosum::detail::matrix
