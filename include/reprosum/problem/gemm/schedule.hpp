// Which worker takes which chunks of which block. A block is a tile, or one tile for each member of
// a cluster; a worker is a thread, a group or a cluster. Stream-K is from Osama, Merrill, Cecka,
// Garland and Owens, "Stream-K: Work-centric Parallel Decomposition for Dense Matrix-Matrix
// Multiplication on the GPU" (2023).
#pragma once

#include "tuning.hpp"

namespace reprosum::detail::matrix {

// Consecutive chunks of one block.
struct segment {
  u64 block;
  u64 first_chunk;
  u64 chunks;
  // Which of the worker's two slots holds its partials. Only its first and its last segment can be
  // a part of a block, and those stay in their slots until all workers have ended.
  int slot;
};

// The first blocks go whole to the workers in turn. The chunks of the rest, in one sequence, are
// cut into even shares.
struct work_schedule {
  u64 blocks;
  u64 chunks;  // of each block
  u64 workers;
  u64 whole_blocks;
  u64 share;
  u64 longer_shares;  // so many workers have one chunk more

  work_schedule() = default;

  work_schedule(u64 all_blocks, u64 chunks_each, u64 all_workers, schedule kind)
      : blocks(all_blocks), chunks(chunks_each), workers(all_workers), whole_blocks(blocks) {
    if (kind == schedule::stream_k) whole_blocks = 0;
    if (kind == schedule::automatic) {
      const u64 rest = blocks % workers;
      if (divide_up(rest * chunks, workers) < chunks) whole_blocks -= rest;
    }
    const u64 streamed = checked_product(blocks - whole_blocks, chunks, "chunks");
    share = streamed / workers;
    longer_shares = streamed % workers;
  }

  [[nodiscard]] REPROSUM_FUNCTION u64 share_start(u64 worker) const {
    return worker * share + min(worker, longer_shares);
  }

  [[nodiscard]] bool may_split() const {
    return whole_blocks != blocks && chunks > 1 && workers > 1;
  }

  [[nodiscard]] u64 longest_segment() const {
    return whole_blocks != 0 ? chunks : min(chunks, share + (longer_shares != 0 ? 1 : 0));
  }

  // Where a worker stands among its segments.
  struct running_prefix {
    u64 whole_block;
    u64 position;
  };

  [[nodiscard]] REPROSUM_FUNCTION running_prefix start_of(u64 worker) const {
    return {worker, share_start(worker)};
  }

  // It has no chunks once the worker is done.
  REPROSUM_FUNCTION segment next(u64 worker, running_prefix& at) const {
    if (at.whole_block < whole_blocks) {
      at.whole_block += workers;
      return {at.whole_block - workers, 0, chunks, 0};
    }
    const u64 first = at.position % chunks;
    const segment found{whole_blocks + at.position / chunks, first,
                        min(chunks - first, share_start(worker + 1) - at.position),
                        at.position == share_start(worker) ? 0 : 1};
    at.position += found.chunks;
    return found;
  }

  // The block that this worker starts and leaves to others to end, or `blocks` if there is none.
  [[nodiscard]] REPROSUM_FUNCTION u64 block_left_open_by(u64 worker) const {
    const u64 end = share_start(worker + 1);
    const u64 inside = end % chunks;
    return inside != 0 && end - inside >= share_start(worker) ? whole_blocks + end / chunks
                                                              : blocks;
  }

  // The slot that holds the worker's own part of that block.
  [[nodiscard]] REPROSUM_FUNCTION int slot_for(u64 first_worker, u64 block) const {
    return share_start(first_worker) == (block - whole_blocks) * chunks ? 0 : 1;
  }

  // Calls visit(worker, segment) for the parts of that block.
  REPROSUM_TAKES_HOST_LAMBDAS
  template <class Visit>
  REPROSUM_FUNCTION void for_each_part(u64 first_worker, u64 block, Visit visit) const {
    const u64 begin = (block - whole_blocks) * chunks;
    for (u64 worker = first_worker, done = 0; done < chunks; ++worker) {
      const u64 end = min(share_start(worker + 1) - begin, chunks);
      visit(worker, segment{block, done, end - done, done == 0 ? slot_for(worker, block) : 0});
      done = end;
    }
  }
};

}  // namespace reprosum::detail::matrix
