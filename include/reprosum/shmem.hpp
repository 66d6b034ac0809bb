// Sums with the same bits on any number of OpenSHMEM processing elements, and all of reprosum.hpp.
// The calls are collective, as those of mpi.hpp are. No argument needs to be in symmetric memory.
#pragma once

#include <shmem.h>

#include <memory>

#include "api/collectives.hpp"
#include "comm/integer_protocol.hpp"
#include "reprosum.hpp"

namespace reprosum::shmem {

/// The processing elements of a call. `world` is all of them.
struct communicator {};
inline constexpr communicator world{};

}  // namespace reprosum::shmem

namespace reprosum::detail::comm {

// Symmetric memory for one call. Allocating and freeing it are collective.
class shmem_messages {
 public:
  shmem_messages() : memory_(static_cast<symmetric*>(shmem_malloc(sizeof(symmetric)))) {
    if (memory_ == nullptr) throw std::bad_alloc();
    std::fill(std::begin(memory_->sync), std::end(memory_->sync), SHMEM_SYNC_VALUE);
  }

  shmem_messages(const shmem_messages&) = delete;
  shmem_messages& operator=(const shmem_messages&) = delete;
  ~shmem_messages() { shmem_free(memory_); }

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

inline integer_ranks engine_of(shmem::communicator /*world*/) {
  return {shmem_my_pe(), [messages = std::make_shared<shmem_messages>()](integer_op op, i64* words,
                                                                         std::size_t count) {
            messages->allreduce(op, words, count);
          }};
}

}  // namespace reprosum::detail::comm

namespace reprosum::shmem {
#include "api/public_forms.inc"
}  // namespace reprosum::shmem
