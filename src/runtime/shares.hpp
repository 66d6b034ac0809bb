// A rank's part of the collective operations, with types and methods chosen at run time. The layer
// above has the engine that merges the messages.
#pragma once

#include <reprosum/comm/message.hpp>

#include "runtime.hpp"

namespace reprosum::runtime::shares {

using detail::comm::message;

const detail::comm::state_kind& kind_of(reprosum_method how);

// The type of a complex number's parts, or else the type itself.
reprosum_type part_of(reprosum_type type);

void pack_accumulators(message& own, const std::vector<any_accumulator*>& sums, int root);
void unpack_accumulators(message& all, const std::vector<any_accumulator*>& sums);

// A sum or a dot product of all elements. Returns the result, which is in host memory, as an
// output.
detail::output_array pack_total(message& own, const place& at, reprosum_operation what,
                                const array& x, const array* y, const array& result,
                                reprosum_method how);

// The arrays have one axis with no gaps. `lower` is the state of the lower ranks' terms.
void pack_cumsum(message& own, const place& at, const array& x, const array& out,
                 reprosum_method how);
void finish_cumsum(const place& at, const array& x, const array& out, void* lower,
                   reprosum_method how);

// For an element-wise all-reduce of an array that has one axis.
detail::comm::claim claim_of_array(const array& x, reprosum_method how);

}  // namespace reprosum::runtime::shares
