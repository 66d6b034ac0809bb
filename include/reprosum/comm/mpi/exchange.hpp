// Merges the messages of an MPI communicator's ranks.
//
// This file and block_exchange.hpp do not include mpi.h. They call MPI through a Transport, which
// transport.hpp makes from mpi.h, and the Python package from mpi4py. It has:
//
//   rank, size
//   allreduce(buffer), exscan(buffer)   in place, with an operator that calls merge_elements()
//   iallreduce(buffer)                  returns a Transport::request
//   complete(request, waits)            whether it has ended; it may be asked again after that
//   alltoallv(send, slices, receive, slices, element_bytes)
//   gatherv(send, count, receive, slices, element_bytes, root)   the root may be every_rank
#pragma once

#include <memory>

#include "../calls.hpp"

namespace reprosum::detail::comm {

// What MPI reduces: a header, or else states.
struct merge_buffer {
  void* data;
  std::size_t count;
  const state_kind* kind;  // null for a header
  std::size_t element_bytes;

  static merge_buffer of_header(message& it) {
    return {it.header(), 1, nullptr, it.header_bytes()};
  }
  static merge_buffer of_body(message& it) { return of_states(it.state(0), it.count(), it.kind()); }
  static merge_buffer of_states(void* states, std::size_t count, const state_kind& kind) {
    return {states, count, &kind, kind.bytes};
  }
};

inline void merge_elements(const merge_buffer& into, const void* other) {
  const auto merge = into.kind != nullptr ? into.kind->merge : message::merge_headers;
  for (std::size_t at = 0; at < into.count * into.element_bytes; at += into.element_bytes) {
    merge(static_cast<char*>(into.data) + at, static_cast<const char*>(other) + at);
  }
}

// Where each rank's elements lie in a buffer: MPI's counts and displacements.
struct slices {
  std::vector<int> counts;
  std::vector<int> starts;

  explicit slices(std::size_t ranks) : counts(ranks), starts(ranks) {}
};

// The Ranks of calls.hpp.
template <class Transport>
struct mpi_exchange : Transport {
  using Transport::Transport;

  template <class Pack>
  [[nodiscard]] message merge(std::size_t inline_bytes, Pack pack) const {
    message own(this->rank, inline_bytes, pack);
    this->allreduce(merge_buffer::of_header(own));
    own.check();
    if (own.has_body()) this->allreduce(merge_buffer::of_body(own));
    own.check_capacity();
    return own;
  }

  // The state of the lower ranks' terms, for a message of one state.
  template <class Pack>
  [[nodiscard]] std::vector<u64> merge_lower_ranks(std::size_t inline_bytes, Pack pack) const {
    std::vector<u64> mine;
    const message all = merge(inline_bytes, [&](message& own) {
      pack(own);
      const auto* words = static_cast<const u64*>(own.state(0));
      mine.assign(words, words + own.kind().bytes / sizeof(u64));
    });
    this->exscan(merge_buffer::of_states(mine.data(), 1, all.kind()));
    if (this->rank == 0) mine.assign(mine.size(), 0);
    return mine;
  }
};

// merge_accumulators without blocking. The body cannot wait for the ranks to agree, since all ranks
// must start their collectives in one order.
template <class Transport>
class pending_merge {
 public:
  // What check() throws fails the call too, but only once the message has the others' size.
  template <class Describe>
  pending_merge(const Transport& ranks, std::size_t inline_bytes, Describe describe,
                const std::function<void()>& check = {})
      : ranks_(ranks),
        own_(std::make_unique<message>(ranks.rank, inline_bytes,
                                       [&](message& own) {
                                         (list_ = describe()).pack(own, ranks.size);
                                         if (check) check();
                                       })),
        header_(ranks.iallreduce(merge_buffer::of_header(*own_))) {
    if (own_->has_body()) body_ = ranks.iallreduce(merge_buffer::of_body(*own_));
  }

  pending_merge(const pending_merge&) = delete;
  pending_merge& operator=(const pending_merge&) = delete;

  // MPI has no way to cancel a collective, so an unfinished one keeps its memory for ever.
  ~pending_merge() { [[maybe_unused]] const message* kept = own_.release(); }

  // Whether the merge has ended. The call that ends it throws, or writes the accumulators.
  bool advance(bool waits) {
    if (!own_) return true;
    if (!ranks_.complete(header_, waits)) return false;
    // Bodies of different sizes may never finish merging.
    if (body_ && own_->agreed().sizes_differ()) own_.release()->check();
    if (body_ && !ranks_.complete(*body_, waits)) return false;
    const std::unique_ptr<message> all = std::move(own_);
    all->check();
    all->check_capacity();
    list_.unpack(*all, ranks_.rank);
    return true;
  }

 private:
  Transport ranks_;
  accumulator_list list_{};
  std::unique_ptr<message> own_;
  typename Transport::request header_;
  std::optional<typename Transport::request> body_;
};

}  // namespace reprosum::detail::comm
