// Reductions and scans of states across a sub-group or a group. Every member must call them.
// `exchange` is shared memory with room for one value for each sub-group. A barrier must pass
// before it is used again.
#pragma once

#include "../../core/state.hpp"
#include "work_group.hpp"

namespace reprosum::detail::kernels {

// Once the lanes agree on the top, their bins line up and add as plain integers.
template <class Group, class State>
REPROSUM_FUNCTION void agree_on_top(Group& group, State& own) {
  own.raise(static_cast<int>(group.sub_group_max(static_cast<u32>(own.top))));
  own.special = group.sub_group_or(own.special);
}

// Leaves the sub-group's total in every lane.
template <class Group, class Method>
REPROSUM_FUNCTION void reduce_sub_group(Group& group, partial_state<Method>& own) {
  agree_on_top(group, own);
  REPROSUM_UNROLL_BINS
  for (int j = 0; j < Method::folds; ++j) own.counts[j] = group.sub_group_sum(own.counts[j]);
}

template <class Group, class Method>
REPROSUM_FUNCTION void reduce_sub_group(Group& group, state<Method>& own) {
  agree_on_top(group, own);
  REPROSUM_UNROLL_BINS
  for (int j = 0; j < Method::folds; ++j) {
    own.low[j] = group.sub_group_sum(own.low[j]);
    own.carry[j] = group.sub_group_sum(own.carry[j]);
  }
  own.normalise();
}

template <class Group>
REPROSUM_FUNCTION bool is_leader(const Group& group) {
  return group.sub_group() == 0 && group.lane() == 0;
}

// Leaves the group's total in its leader.
template <class Group, class State>
REPROSUM_FUNCTION void reduce_group(Group& group, State& own, State* exchange) {
  reduce_sub_group(group, own);
  if (group.sub_groups() == 1) return;
  if (group.lane() == 0) exchange[group.sub_group()] = own;
  group.barrier();
  if (group.sub_group() != 0) return;
  own = {};
  REPROSUM_NO_UNROLL
  for (int i = group.lane(); i < group.sub_groups(); i += group.lanes()) own.merge(exchange[i]);
  reduce_sub_group(group, own);
}

// The work-item's place when the group is ordered by sub-group, then by lane. Ends with a barrier
// if it uses `exchange`.
template <class Group>
REPROSUM_FUNCTION int rank_in_group(Group& group, int* exchange) {
  if constexpr (Group::linear_packing) {
    return group.item();
  } else {
    if (group.lane() == 0) exchange[group.sub_group()] = group.lanes();
    group.barrier();
    int rank = group.lane();
    for (int i = 0; i < group.sub_group(); ++i) rank += exchange[i];
    group.barrier();
    return rank;
  }
}

// Returns the merge of all values of a lower rank, and leaves each sub-group's total in `exchange`.
// A later term must not change an earlier prefix, so here the lanes may not agree on a top.
template <class Group, class State>
REPROSUM_FUNCTION State scan_group(Group& group, State own, State* exchange) {
  REPROSUM_NO_UNROLL
  for (int delta = 1; delta < group.lanes(); delta *= 2) {
    const State earlier = group.shuffle_up(own, delta);
    if (group.lane() >= delta) own.merge(earlier);
  }
  if (group.lane() == group.lanes() - 1) exchange[group.sub_group()] = own;
  State before = group.shuffle_up(own, 1);
  if (group.lane() == 0) before = {};
  group.barrier();
  REPROSUM_NO_UNROLL
  for (int i = 0; i < group.sub_group(); ++i) before.merge(exchange[i]);
  return before;
}

}  // namespace reprosum::detail::kernels
