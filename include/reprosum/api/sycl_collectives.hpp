// Accumulators across a work-group, in users' own SYCL kernels. They are built from the standard's
// integer collectives, because standard SYCL gives a function no local memory of its own.
#pragma once

#include <sycl/sycl.hpp>

#include "../device/primitives/state_collectives.hpp"
#include "accumulator.hpp"

namespace reprosum {

namespace detail::sycl_backend {

template <class Group>
struct group_words {
  Group group;

  [[nodiscard]] u64 max(u64 word) const {
    return sycl::reduce_over_group(group, word, sycl::maximum<u64>());
  }
  [[nodiscard]] u64 sum(u64 word) const {
    return sycl::reduce_over_group(group, word, sycl::plus<u64>());
  }
  [[nodiscard]] u64 max_so_far(u64 word) const {
    return sycl::inclusive_scan_over_group(group, word, sycl::maximum<u64>());
  }
  [[nodiscard]] u64 sum_so_far(u64 word) const {
    return sycl::inclusive_scan_over_group(group, word, sycl::plus<u64>());
  }
};

template <class Group>
using if_group = std::enable_if_t<sycl::is_group_v<Group>, int>;

}  // namespace detail::sycl_backend

/// Returns, to every work-item, the merge of the accumulators of a work-group or a sub-group.
/// All of its work-items must call this.
template <class Group, class Method, detail::sycl_backend::if_group<Group> = 0>
accumulator<Method> reduce_over_group(Group group, accumulator<Method> own) {
  auto& state = detail::accumulator_access::state_of(own);
  state = detail::kernels::reduce_states(detail::sycl_backend::group_words<Group>{group}, state);
  return own;
}

/// Likewise, but of the work-items up to and including the caller, in the order of their linear
/// ids.
template <class Group, class Method, detail::sycl_backend::if_group<Group> = 0>
accumulator<Method> inclusive_scan_over_group(Group group, accumulator<Method> own) {
  auto& state = detail::accumulator_access::state_of(own);
  state = detail::kernels::scan_states(detail::sycl_backend::group_words<Group>{group}, state);
  return own;
}

}  // namespace reprosum
