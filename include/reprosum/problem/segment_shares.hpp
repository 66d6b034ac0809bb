// How the work of segment sums is shared. Segments and terms are merged into one sequence, in which
// a segment comes just before its terms, and each worker takes an equal share of that. So neither
// long segments nor empty ones can unbalance the workers.
//
// A share has two partial sums, which start empty: for the segment that began before it, and for
// the one that it leaves open.
#pragma once

#include "problems.hpp"

namespace reprosum::detail {

struct segment_shares {
  indexed_problem problem;
  int part;   // of complex numbers
  u64 share;  // under 2^31

  // The places of a share, and the segments that begin in it.
  struct span {
    u64 begin;
    u64 end;
    u64 first;
    u64 last;

    [[nodiscard]] REPROSUM_FUNCTION u64 first_touched() const { return first != 0 ? first - 1 : 0; }
  };

  struct terms {
    offsets at;
    int count;
  };

  struct open_segment {
    u64 segment;
    u64 first_partial;
    u64 partials;  // 0 if no segment is left open
  };

  [[nodiscard]] REPROSUM_FUNCTION span span_of(u64 index) const {
    const u64 begin = share * index;
    return {begin, begin + share, segments_before(begin), segments_before(begin + share)};
  }

  [[nodiscard]] REPROSUM_FUNCTION offsets step() const { return {problem.step, 0, 0}; }

  [[nodiscard]] REPROSUM_FUNCTION terms terms_of(const span& own, u64 segment) const {
    if (segment >= own.last) return {{}, 0};
    const u64 from = max(place_of(segment) + 1, own.begin);
    const u64 to = min(place_of(segment + 1), own.end);
    return {offsets{part, 0, 0}.plus(step(), static_cast<i64>(from - segment - 1)),
            to > from ? static_cast<int>(to - from) : 0};
  }

  [[nodiscard]] REPROSUM_FUNCTION bool is_whole(const span& own, u64 segment) const {
    return segment >= own.first && place_of(segment + 1) <= own.end;
  }

  REPROSUM_FUNCTION static u64 partial_of(u64 index, const span& own, u64 segment) {
    return 2 * index + (segment >= own.first ? 1 : 0);
  }

  [[nodiscard]] REPROSUM_FUNCTION open_segment left_open_by(u64 index) const {
    const u64 after = segments_before(share * (index + 1));
    if (after == 0 || place_of(after - 1) < share * index) return {};
    return {after - 1, 2 * index + 1, 2 * ((place_of(after) - 1) / share - index)};
  }

  template <class Method>
  REPROSUM_FUNCTION void store(u64 segment, const state<Method>& sum) const {
    problem.store(segment, part, problem.value_of(sum));
  }

 private:
  [[nodiscard]] REPROSUM_FUNCTION u64 place_of(u64 segment) const {
    return segment + problem.indices[segment];
  }

  [[nodiscard]] REPROSUM_FUNCTION u64 segments_before(u64 place) const {
    u64 low = 0;
    for (u64 high = problem.results; low < high;) {
      const u64 middle = low + (high - low) / 2;
      if (place_of(middle) < place) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    return low;
  }
};

}  // namespace reprosum::detail
