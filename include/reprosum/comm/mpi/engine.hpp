// Merges the messages of a communicator's ranks.
#pragma once

#include <functional>
#include <memory>

#include "handles.hpp"

namespace reprosum::detail::comm {

struct mpi_ranks {
  MPI_Comm comm;
  int rank = 0;
  int size = 0;

  // What this refuses leaves the rank with no way to reach the others.
  explicit mpi_ranks(MPI_Comm given) : comm(given) {
    check_mpi_is_running();
    if (comm == MPI_COMM_NULL) refuse_argument("the communicator is MPI_COMM_NULL");
    int is_inter = 0;
    check_mpi(MPI_Comm_test_inter(comm, &is_inter), "use the communicator");
    if (is_inter != 0) refuse_argument("an intercommunicator has no one sum; merge it first");
    MPI_Comm_rank(comm, &rank);
    MPI_Comm_size(comm, &size);
  }

  void check_root(int root) const {
    if (root >= 0 && root < size) return;
    refuse_argument("the root " + std::to_string(root) + " is not among the " +
                    std::to_string(size) + " ranks");
  }

  // Blocks unless there is a request.
  void merge_in_place(void* data, std::size_t count, MPI_Datatype datatype,
                      MPI_Request* request = nullptr) const {
    const auto n = static_cast<int>(count);
    MPI_Op op = mpi_handles::get().op();
    check_mpi(request == nullptr
                  ? MPI_Allreduce(MPI_IN_PLACE, data, n, datatype, op, comm)
                  : MPI_Iallreduce(MPI_IN_PLACE, data, n, datatype, op, comm, request),
              "merge the ranks' sums");
  }

  void merge_header(message& own, MPI_Request* request = nullptr) const {
    merge_in_place(own.header(), 1, mpi_handles::get().of_header(own), request);
  }

  void merge_states_outside(message& own, MPI_Request* request = nullptr) const {
    if (!own.has_states_outside()) return;
    merge_in_place(own.state(0), own.count(), mpi_handles::get().of_states(own.kind()), request);
  }

  template <class Pack>
  [[nodiscard]] message merge(std::size_t room, Pack pack) const {
    message own(rank, room, pack);
    merge_header(own);
    own.check();
    merge_states_outside(own);
    own.check_capacity();
    return own;
  }

  // The state of the lower ranks' terms, for a message of one state.
  template <class Pack>
  [[nodiscard]] std::vector<u64> merge_lower_ranks(std::size_t room, Pack pack) const {
    std::vector<u64> mine;
    const message all = merge(room, [&](message& own) {
      pack(own);
      const auto* words = static_cast<const u64*>(own.state(0));
      mine.assign(words, words + own.kind().bytes / sizeof(u64));
    });
    check_mpi(MPI_Exscan(MPI_IN_PLACE, mine.data(), 1, mpi_handles::get().of_states(all.kind()),
                         mpi_handles::get().op(), comm),
              "merge the lower ranks' sums");
    if (rank == 0) mine.assign(mine.size(), 0);
    return mine;
  }
};

inline mpi_ranks engine_of(MPI_Comm comm) { return mpi_ranks(comm); }

// A merge under way. States outside the header cannot wait for the ranks to agree, since all
// ranks must start their collectives in one order.
class pending_merge {
 public:
  template <class Pack>
  pending_merge(const mpi_ranks& ranks, std::size_t room, Pack pack,
                std::function<void(message&)> deliver)
      : own_(std::make_unique<message>(ranks.rank, room, pack)), deliver_(std::move(deliver)) {
    ranks.merge_header(*own_, &header_);
    ranks.merge_states_outside(*own_, &states_);
  }

  // Whether the merge has ended. Then it throws or delivers, and must not be used again.
  bool advance(bool waits) {
    if (!has_ended(header_, waits)) return false;
    if (own_->agreed().sizes_differ() && states_ != MPI_REQUEST_NULL) {
      // That collective may never end, and MPI has no way to cancel it or take back its memory.
      own_.release()->check();
    }
    if (!has_ended(states_, waits)) return false;
    own_->check();
    own_->check_capacity();
    deliver_(*own_);
    return true;
  }

 private:
  static bool has_ended(MPI_Request& request, bool waits) {
    int flag = 1;
    check_mpi(waits ? MPI_Wait(&request, MPI_STATUS_IGNORE)
                    : MPI_Test(&request, &flag, MPI_STATUS_IGNORE),
              "finish merging the ranks' sums");
    return flag != 0;
  }

  std::unique_ptr<message> own_;
  std::function<void(message&)> deliver_;
  MPI_Request header_ = MPI_REQUEST_NULL;
  MPI_Request states_ = MPI_REQUEST_NULL;
};

}  // namespace reprosum::detail::comm
