// Sums of segments: a launch to check the offsets, one for the shares, and one for the segments
// that span shares.
#pragma once

#include "../../problem/segment_shares.hpp"
#include "../primitives/fault_word.hpp"
#include "rows.hpp"

namespace reprosum::detail::kernels {

struct check_offsets_kernel {
  static constexpr int resident_items = 1024;

  indexed_problem problem;
  fault_word fault;

  template <class Group>
  REPROSUM_FUNCTION void operator()(Group& group) const {
    for_each_index(group, problem.results + 1, [&](u64 i) {
      if (problem.is_bad_offset(i)) fault.report(i);
    });
  }
};

template <class Method>
struct segment_work {
  segment_shares cut;
  fault_word fault;
  partial_t<Method>* partials;
};

// The group's size is a power of two.
template <class Method>
struct segments_kernel : segment_work<Method> {
  static constexpr int resident_items = row_resident_items<Method>;

  int max_rows;  // a power of two

  static constexpr std::size_t shared_bytes(int size, int max_rows) {
    std::size_t bytes = 0;
    for (int rows = 1; rows <= max_rows; rows *= 2) {
      bytes = max(bytes, row_sum<Method>::shared_bytes({rows, size / rows, false}));
    }
    return 16 + bytes;
  }

  template <class Group>
  REPROSUM_FUNCTION void operator()(Group& group) const {
    if (this->fault.position() != no_position) return;
    const segment_shares& shares = this->cut;
    const auto index = static_cast<u64>(group.index());
    const segment_shares::span own = shares.span_of(index);
    auto* vote = static_cast<u32*>(group.shared());
    REPROSUM_NO_UNROLL
    for (u64 next = own.first_touched(); next < own.last;) {
      const u64 segment = next + static_cast<u64>(group.item());
      const row_threads threads =
          choose_row_threads(group, vote, shares.terms_of(own, segment).count);
      const thread_coordinate place = thread_coordinate::of(group.item(), threads);
      const segment_shares::terms line = shares.terms_of(own, next + static_cast<u64>(place.row));
      row_sum<Method> sum(group, threads, place, vote + 4);
      add_line(sum, plain_terms{shares.problem.x}, pass{}, line.at, shares.step(), line.count,
               place.lane, threads.lanes);
      sum.finish(group, [&](const partial_t<Method>& total) REPROSUM_LAMBDA {
        if (segment >= own.last) return;
        if (shares.is_whole(own, segment)) {
          shares.store(segment, sum.state_of(total));
        } else {
          this->partials[segment_shares::partial_of(index, own, segment)] = total;
        }
      });
      next += static_cast<u64>(threads.rows);
    }
  }

 private:
  // The most rows that leave no lane with many terms. Work-item i speaks for the i-th next
  // segment.
  template <class Group>
  REPROSUM_FUNCTION row_threads choose_row_threads(Group& group, u32* vote, int own_terms) const {
    constexpr int lane_terms = 32;
    const int size_shift = bit_length(static_cast<u64>(group.size())) - 1;
    const int wanted = bit_length(static_cast<u64>(max(own_terms - 1, 0) / lane_terms));
    const int to_be_left_out = size_shift + 1 - bit_length(static_cast<u64>(group.item()));
    if (group.item() == 0) {
      *vote = static_cast<u32>(size_shift + 1 - bit_length(static_cast<u64>(max_rows)));
    }
    group.barrier();
    raise_atomically(vote, static_cast<u32>(min(min(wanted, to_be_left_out), size_shift)));
    group.barrier();
    const auto shift = static_cast<int>(*vote);
    group.barrier();
    return {group.size() >> shift, 1 << shift, false};
  }
};

// Finishes the segments that were left open. It has the same groups.
template <class Method>
struct open_segments_kernel : segment_work<Method> {
  static constexpr int resident_items = 256;

  template <class Group>
  REPROSUM_FUNCTION void operator()(Group& group) const {
    const u64 bad_position = this->fault.position();
    if (group.index() == 0 && group.item() == 0) *this->cut.problem.bad_position = bad_position;
    if (bad_position != no_position) return;
    const auto open = this->cut.left_open_by(static_cast<u64>(group.index()));
    if (open.partials == 0) return;
    row_sum<Method>(group, {1, group.size(), false}, {0, group.item()}, group.shared())
        .merge(group, this->partials + open.first_partial, open.partials,
               [&](const state<Method>& total)
                   REPROSUM_LAMBDA { this->cut.store(open.segment, total); });
  }
};

}  // namespace reprosum::detail::kernels
