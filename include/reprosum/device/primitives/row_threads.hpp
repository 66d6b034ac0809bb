// A group that works on several rows at once, with some threads per row. Those talk through
// shared memory, so they may lie in any way across sub-groups.
#pragma once

#include "collectives.hpp"

namespace reprosum::detail::kernels {

struct row_threads {
  int rows;
  int lanes;  // threads per row; the group has rows * lanes work-items
  bool rows_interleave;

  [[nodiscard]] REPROSUM_FUNCTION constexpr int size() const { return rows * lanes; }
};

// A work-item's place. Neighbouring work-items get neighbouring terms.
struct thread_coordinate {
  int row;
  int lane;

  REPROSUM_FUNCTION static thread_coordinate of(int item, const row_threads& shape) {
    const auto id = static_cast<u32>(item);
    const auto fastest = static_cast<u32>(shape.rows_interleave ? shape.rows : shape.lanes);
    const auto fast = static_cast<int>(id % fastest);
    const auto slow = static_cast<int>(id / fastest);
    return shape.rows_interleave ? thread_coordinate{fast, slow} : thread_coordinate{slow, fast};
  }
};

// The functions below are for the whole group. `exchange` has room for a value from each work-item,
// and a barrier must pass before it is used again.

// Returns row r's merge to work-item r, which leads it. So the leaders are neighbours.
template <class Group, class State>
REPROSUM_FUNCTION State merge_row_threads(Group& group, const row_threads& shape,
                                          thread_coordinate place, State own, State* exchange) {
  constexpr int radix = 8;
  if (shape.lanes == 1) return own;
  exchange[place.lane * shape.rows + place.row] = own;
  REPROSUM_NO_UNROLL
  for (int lanes = shape.lanes; lanes > 1; lanes = (lanes + radix - 1) / radix) {
    group.barrier();
    const int mergers = (lanes + radix - 1) / radix * shape.rows;
    if (group.item() >= mergers) continue;
    own = exchange[group.item()];
    REPROSUM_NO_UNROLL
    for (int i = group.item() + mergers; i < lanes * shape.rows; i += mergers) {
      own.merge(exchange[i]);
    }
    exchange[group.item()] = own;
  }
  return own;
}

template <class State>
struct row_prefix {
  State before;  // of the lower lanes
  State total;
};

template <class Group, class State>
REPROSUM_FUNCTION row_prefix<State> scan_row_threads(Group& group, const row_threads& shape,
                                                     thread_coordinate place, State own,
                                                     State* exchange) {
  if (shape.lanes == 1) return {State{}, own};
  if constexpr (Group::linear_packing) {
    // Shuffles spare most of the barriers, and the shared memory's bank conflicts.
    if (shape.rows == 1) {
      row_prefix<State> found{scan_group(group, own, exchange), exchange[0]};
      REPROSUM_NO_UNROLL
      for (int i = 1; i < group.sub_groups(); ++i) found.total.merge(exchange[i]);
      return found;
    }
  }
  const int stride = shape.rows_interleave ? shape.rows : 1;
  State* slot = exchange + group.item();
  *slot = own;
  group.barrier();
  REPROSUM_NO_UNROLL
  for (int delta = 1; delta < shape.lanes; delta *= 2) {
    if (place.lane >= delta) own.merge(slot[-delta * stride]);
    group.barrier();
    *slot = own;
    group.barrier();
  }
  return {place.lane != 0 ? slot[-stride] : State{}, slot[(shape.lanes - 1 - place.lane) * stride]};
}

}  // namespace reprosum::detail::kernels
