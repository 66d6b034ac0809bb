// The Transport of exchange.hpp, from mpi.h.
#pragma once

#include "handles.hpp"

namespace reprosum::detail::comm {

class mpi_transport {
 public:
  using request = MPI_Request;

  int rank = 0;
  int size = 0;

  // What this refuses leaves the rank with no way to reach the others.
  explicit mpi_transport(MPI_Comm comm) : comm_(comm) {
    check_mpi_is_running();
    if (comm == MPI_COMM_NULL) refuse_argument("the communicator is MPI_COMM_NULL");
    int is_inter = 0;
    check_mpi(MPI_Comm_test_inter(comm, &is_inter), "use the communicator");
    if (is_inter != 0) refuse_argument("an intercommunicator has no one sum; merge it first");
    MPI_Comm_rank(comm, &rank);
    MPI_Comm_size(comm, &size);
  }

  void allreduce(const merge_buffer& it) const {
    check_mpi(in_place(MPI_Allreduce, it), "merge the ranks' sums");
  }

  void exscan(const merge_buffer& it) const {
    check_mpi(in_place(MPI_Exscan, it), "merge the lower ranks' sums");
  }

  [[nodiscard]] request iallreduce(const merge_buffer& it) const {
    request started = MPI_REQUEST_NULL;
    check_mpi(in_place(MPI_Iallreduce, it, &started), "merge the ranks' sums");
    return started;
  }

  static bool complete(request& started, bool waits) {
    int flag = 1;
    check_mpi(waits ? MPI_Wait(&started, MPI_STATUS_IGNORE)
                    : MPI_Test(&started, &flag, MPI_STATUS_IGNORE),
              "finish merging the ranks' sums");
    return flag != 0;
  }

  void alltoallv(const void* send, const slices& sent, void* receive, const slices& received,
                 u64 element_bytes) const {
    MPI_Datatype type = unsigned_type(element_bytes);
    check_mpi(MPI_Alltoallv(send, sent.counts.data(), sent.starts.data(), type, receive,
                            received.counts.data(), received.starts.data(), type, comm_),
              "exchange the ranks' values");
  }

  void gatherv(const void* send, int count, void* receive, const slices& received,
               u64 element_bytes, int root) const {
    MPI_Datatype type = unsigned_type(element_bytes);
    const int* counts = received.counts.data();
    const int* starts = received.starts.data();
    check_mpi(root == every_rank
                  ? MPI_Allgatherv(send, count, type, receive, counts, starts, type, comm_)
                  : MPI_Gatherv(send, count, type, receive, counts, starts, type, root, comm_),
              "pass the sums on");
  }

 private:
  static MPI_Datatype unsigned_type(u64 bytes) {
    return bytes == 8 ? MPI_UINT64_T : bytes == 4 ? MPI_UINT32_T : MPI_UINT16_T;
  }

  template <class Reduce, class... Request>
  int in_place(Reduce reduce, const merge_buffer& it, Request... started) const {
    mpi_handles& handles = mpi_handles::get();
    return reduce(MPI_IN_PLACE, it.data, static_cast<int>(it.count),
                  handles.datatype_for(it.kind, it.element_bytes), handles.op(), comm_, started...);
  }

  MPI_Comm comm_;
};

using mpi_ranks = mpi_exchange<mpi_transport>;

inline auto ranks_of(lookup /*here*/, MPI_Comm comm) { return mpi_ranks(comm); }

}  // namespace reprosum::detail::comm
