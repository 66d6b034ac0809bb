// Sums with the same bits on any number of GPUs under NCCL, and all of cuda.hpp.
// The calls are collective, as those of mpi.hpp are. Give each rank a thread or a process of its
// own: a call has steps that depend on each other, so it cannot be inside ncclGroupStart and
// ncclGroupEnd.
#pragma once

#include <nccl.h>

#include <thread>

#include "api/collectives.hpp"
#include "comm/integer_protocol.hpp"
#include "comm/stream_protocol.hpp"
#include "cuda.hpp"

namespace reprosum::nccl {

/// A communicator, and the stream that its messages go in. Its device must be the current one.
struct communicator {
  ncclComm_t comm;
  on_cuda where;

  communicator(ncclComm_t given, const on_cuda& stream = on_cuda()) : comm(given), where(stream) {}
};

}  // namespace reprosum::nccl

namespace reprosum::detail::comm {

inline void check_nccl(ncclResult_t status, const char* action) {
  if (status == ncclSuccess) return;
  throw device_error(
      std::string("reprosum: NCCL could not ") + action + ": " + ncclGetErrorString(status),
      status);
}

// A non-blocking communicator may return before its work is in the stream. Nothing else may use
// the communicator, or follow in the stream, until it is.
inline void finish_call(ncclComm_t comm, ncclResult_t status, const char* action) {
  while (status == ncclInProgress) {
    check_nccl(ncclCommGetAsyncError(comm, &status), action);
    if (status == ncclInProgress) std::this_thread::yield();
  }
  check_nccl(status, action);
}

inline int rank_in(const nccl::communicator& ranks) {
  if (ranks.comm == nullptr) refuse_argument("the NCCL communicator is null");
  // It may still be starting, or be busy with a call of the user's.
  finish_call(ranks.comm, ncclInProgress, "use the communicator");
  int rank = 0;
  check_nccl(ncclCommUserRank(ranks.comm, &rank), "use the communicator");
  return rank;
}

// On words in the device's memory.
inline integer_allreduce in_stream(const nccl::communicator& ranks) {
  return [ranks](integer_op op, i64* words, std::size_t count) {
    finish_call(
        ranks.comm,
        ncclAllReduce(words, words, count, ncclInt64, op == integer_op::sum ? ncclSum : ncclMax,
                      ranks.comm, ranks.where.stream()),
        "merge the ranks' sums");
  };
}

inline integer_ranks engine_of(const nccl::communicator& ranks) {
  const int rank = rank_in(ranks);
  return {rank, through_device(ranks.where, in_stream(ranks))};
}

}  // namespace reprosum::detail::comm

namespace reprosum::nccl {

// These wait, and their accumulators are in host memory.
#include "api/public_forms.inc"

/// Merges accumulators in the device's memory, in stream order. It never waits and a graph can
/// capture it, so it cannot check that the ranks give one count and one method.
/// If a rank's pointer is bad, that rank throws, and the others' accumulators are marked as
/// overfull.
template <class Method>
void allreduce_async(const communicator& ranks, accumulator<Method>* fields, std::uint64_t count) {
  detail::comm::rank_in(ranks);
  detail::comm::merge_in_stream(ranks.where, detail::accumulator_access::state_at(fields), count,
                                detail::comm::in_stream(ranks));
}

}  // namespace reprosum::nccl
