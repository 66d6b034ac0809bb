// OpenSHMEM's reductions, as the integer protocol takes them.
#pragma once

#include <shmem.h>

#include <memory>

#include "calls.hpp"
#include "integer_protocol.hpp"

namespace reprosum::shmem {

/// The processing elements of a call.
struct communicator {};

}  // namespace reprosum::shmem

namespace reprosum::detail::comm {

// Symmetric memory for one call. Allocating and freeing it are collective.
class shmem_buffers {
 public:
  shmem_buffers() : memory_(static_cast<symmetric*>(shmem_malloc(sizeof(symmetric)))) {
    if (memory_ == nullptr) throw std::bad_alloc();
    std::fill(std::begin(memory_->sync), std::end(memory_->sync), SHMEM_SYNC_VALUE);
  }

  shmem_buffers(const shmem_buffers&) = delete;
  shmem_buffers& operator=(const shmem_buffers&) = delete;
  ~shmem_buffers() { shmem_free(memory_); }

  void allreduce(integer_op op, i64* words, std::size_t count) {
    const auto reduce =
        op == integer_op::sum ? shmem_longlong_sum_to_all : shmem_longlong_max_to_all;
    for (std::size_t done = 0; done < count; done += most_words) {
      const std::size_t size = min(most_words, count - done);
      // No element may still be in the last reduction when its arrays are used again.
      shmem_barrier_all();
      std::copy_n(words + done, size, memory_->source);
      reduce(memory_->result, memory_->source, static_cast<int>(size), 0, 0, shmem_n_pes(),
             memory_->work, memory_->sync);
      std::copy_n(memory_->result, size, words + done);
    }
  }

 private:
  static constexpr std::size_t most_words = 4096;

  struct symmetric {
    long long source[most_words];
    long long result[most_words];
    long long work[most_words / 2 + 1 + SHMEM_REDUCE_MIN_WRKDATA_SIZE];
    long sync[SHMEM_REDUCE_SYNC_SIZE];
  };

  symmetric* memory_;
};

inline integer_ranks ranks_of(lookup /*here*/, shmem::communicator /*world*/) {
  const auto buffers = std::make_shared<shmem_buffers>();
  return {shmem_my_pe(), shmem_n_pes(), [buffers](integer_op op, i64* words, std::size_t count) {
            buffers->allreduce(op, words, count);
          }};
}

}  // namespace reprosum::detail::comm
