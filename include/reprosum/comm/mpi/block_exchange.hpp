// Element-wise sums across ranks in bounded memory. In each round, every rank gets all ranks' raw
// values of one block, sums them, and passes the results on.
#pragma once

#include <algorithm>

#include "engine.hpp"

namespace reprosum::detail::comm {

enum class collective { allreduce, reduce, reduce_scatter, scan, exscan };

// Counts are in real numbers. `out` may be `in`.
struct elementwise_call {
  collective pattern;
  const void* in;
  void* out;
  number_type type;
  u64 count;
  int root = 0;                  // of reduce
  std::vector<u64> shares = {};  // of reduce_scatter: each rank's results

  [[nodiscard]] bool is_scan() const { return pattern >= collective::scan; }
};

// Sums the columns of a dense block into `sums`. For a scan, it sets the block to their prefixes.
using column_work = std::function<void(void* block, u64 lines, u64 width, void* sums)>;

// Copies to or from a call's buffers, which only MPI may be able to reach. It gives MPI's status.
using buffer_copy = int (*)(void* to, const void* from, u64 bytes);

class block_exchange {
 public:
  // Allocates all that it needs, so that run() cannot fail on one rank for lack of memory.
  // Only reduce_scatter needs `copy`: the other patterns just send and receive the buffers.
  block_exchange(const mpi_ranks& ranks, elementwise_call call, column_work work,
                 buffer_copy copy = nullptr)
      : ranks_(ranks),
        size_(static_cast<u64>(ranks.size)),
        call_(std::move(call)),
        work_(std::move(work)),
        copy_(copy),
        element_(size_of(call_.type)),
        width_(widest()),
        block_(new char[size_ * width_ * element_]),
        spare_(new char[(is_scatter() ? size_ : 1) * width_ * element_]),
        counts_(size_),
        starts_(size_),
        line_counts_(size_),
        line_starts_(size_) {}

  void run() { is_scatter() ? run_scattered() : run_evenly(); }

 private:
  // A round's block stays in the second-level cache, unless its messages would then be too short.
  static constexpr u64 round_bytes = u64{1} << 20;
  static constexpr u64 shortest_message = u64{4} << 10;
  static constexpr u64 width_step = 64;

  [[nodiscard]] bool is_scatter() const { return call_.pattern == collective::reduce_scatter; }

  [[nodiscard]] u64 width_for(u64 count) const {
    return divide_up(divide_up(count, size_), width_step) * width_step;
  }

  [[nodiscard]] u64 widest() const {
    const u64 most =
        max(round_bytes / size_, shortest_message) / element_ / width_step * width_step;
    return min(most, is_scatter() ? call_.count : width_for(call_.count));
  }

  [[nodiscard]] MPI_Datatype datatype() const {
    return element_ == 8 ? MPI_UINT64_T : element_ == 4 ? MPI_UINT32_T : MPI_UINT16_T;
  }

  [[nodiscard]] const char* in_at(u64 i) const {
    return static_cast<const char*>(call_.in) + i * element_;
  }

  [[nodiscard]] char* out_at(u64 i) const { return static_cast<char*>(call_.out) + i * element_; }

  [[nodiscard]] int own_count() const { return counts_[static_cast<std::size_t>(ranks_.rank)]; }

  // Sends each rank its part, and sums the parts that come back into spare_.
  void sum_own_block(const void* parts) {
    for (u64 line = 0; line < size_; ++line) {
      line_counts_[line] = own_count();
      line_starts_[line] = static_cast<int>(line) * own_count();
    }
    check_mpi(MPI_Alltoallv(parts, counts_.data(), starts_.data(), datatype(), block_.get(),
                            line_counts_.data(), line_starts_.data(), datatype(), ranks_.comm),
              "exchange the ranks' values");
    if (own_count() != 0) work_(block_.get(), size_, static_cast<u64>(own_count()), spare_.get());
  }

  void run_evenly() {
    for (u64 done = 0; done < call_.count; done += size_ * width_) {
      const u64 count = min(size_ * width_, call_.count - done);
      const u64 width = width_for(count);
      for (u64 owner = 0; owner < size_; ++owner) {
        const u64 start = min(owner * width, count);
        starts_[owner] = static_cast<int>(start);
        counts_[owner] = static_cast<int>(min(width, count - start));
      }
      sum_own_block(in_at(done));
      check_mpi(call_.is_scan() ? return_prefixes(done) : gather_sums(done), "pass the sums on");
    }
  }

  int gather_sums(u64 done) {
    if (call_.pattern == collective::allreduce) {
      return MPI_Allgatherv(spare_.get(), own_count(), datatype(), out_at(done), counts_.data(),
                            starts_.data(), datatype(), ranks_.comm);
    }
    return MPI_Gatherv(spare_.get(), own_count(), datatype(),
                       ranks_.rank == call_.root ? out_at(done) : nullptr, counts_.data(),
                       starts_.data(), datatype(), call_.root, ranks_.comm);
  }

  int return_prefixes(u64 done) {
    const bool is_exclusive = call_.pattern == collective::exscan;
    const bool gets_nothing = is_exclusive && ranks_.rank == 0;
    if (is_exclusive) {
      line_counts_[0] = 0;
      for (u64 line = 1; line < size_; ++line) line_starts_[line] -= own_count();
    }
    if (gets_nothing) counts_.assign(size_, 0);
    return MPI_Alltoallv(block_.get(), line_counts_.data(), line_starts_.data(), datatype(),
                         gets_nothing ? spare_.get() : out_at(done), counts_.data(), starts_.data(),
                         datatype(), ranks_.comm);
  }

  // In place, a round's results land only on values that this or an earlier round has sent.
  void run_scattered() {
    const u64 longest = *std::max_element(call_.shares.begin(), call_.shares.end());
    for (u64 done = 0; done < longest; done += width_) {
      for (u64 owner = 0, first = 0; owner < size_; first += call_.shares[owner++]) {
        const u64 count = min(width_, max(call_.shares[owner], done) - done);
        starts_[owner] = static_cast<int>(owner * width_);
        counts_[owner] = static_cast<int>(count);
        if (count == 0) continue;
        check_mpi(copy_(&spare_[owner * width_ * element_], in_at(first + done), count * element_),
                  "read the terms");
      }
      sum_own_block(spare_.get());
      if (own_count() == 0) continue;
      check_mpi(copy_(out_at(done), spare_.get(), static_cast<u64>(own_count()) * element_),
                "write the sums");
    }
  }

  mpi_ranks ranks_;
  u64 size_;
  elementwise_call call_;
  column_work work_;
  buffer_copy copy_;
  u64 element_;
  u64 width_;
  std::unique_ptr<char[]> block_;
  std::unique_ptr<char[]> spare_;  // this rank's sums; before that, the parts that a scatter sends
  std::vector<int> counts_;
  std::vector<int> starts_;
  std::vector<int> line_counts_;
  std::vector<int> line_starts_;
};

}  // namespace reprosum::detail::comm
