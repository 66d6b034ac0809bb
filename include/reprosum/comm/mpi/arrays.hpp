// The element-wise all-reduce.
#pragma once

#include <optional>

#include "../arrays.hpp"
#include "block_exchange.hpp"

namespace reprosum::detail::comm {

struct array_sum {
  const void* x;
  void* out;
  claim claimed;
  const state_kind& kind;
  column_work work;
};

// describe() gives an array_sum, or throws for bad arguments.
template <class Describe>
void allreduce_array(const mpi_ranks& ranks, Describe describe) {
  std::optional<block_exchange> blocks;
  output_array results{};
  message all = ranks.merge(usual_room, [&](message& own) {
    const array_sum it = describe();
    results = {it.out, it.claimed.type};
    if (pack_array(own, it.claimed, it.kind, it.x, it.out)) return;
    const u64 count = it.claimed.count * (it.claimed.is_complex ? 2 : 1);
    blocks.emplace(
        ranks, elementwise_call{collective::allreduce, it.x, it.out, results.type, count}, it.work);
  });
  blocks ? blocks->run() : all.write_values(results);
}

}  // namespace reprosum::detail::comm
