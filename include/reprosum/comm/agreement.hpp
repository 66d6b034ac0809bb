// What the ranks of a collective call must have in common, and how they learn that they do not.
#pragma once

#include <climits>
#include <stdexcept>
#include <string>

#include "../problem/checks.hpp"
#include "../problem/tables.hpp"

namespace reprosum {

/// Another rank could not do its part of a collective call. That rank gets the error itself.
class rank_error : public std::runtime_error {
 public:
  explicit rank_error(int rank)
      : std::runtime_error("reprosum: rank " + std::to_string(rank) +
                           " failed in this collective call; its own error names the cause"),
        rank_(rank) {}

  /// The lowest rank that failed.
  [[nodiscard]] int rank() const { return rank_; }

 private:
  int rank_;
};

namespace detail::comm {

// It takes three bits of a byte, whose other five hold the operation of a total.
enum class routine : std::uint8_t { accumulators = 1, cumsum, arrays, total, shared_sums };

inline constexpr int every_rank = -1;

// The arguments that must be the same on all ranks, apart from the method.
struct signature {
  routine called;
  u64 count = 1;  // for a total, which has no count to agree on, its ddof
  number_type type = {};
  bool is_complex = false;
  int root = every_rank;
  int order = 0;  // in which a matrix stores its axes, since ranks pair elements as they are stored
  operation reduction = {};  // of a total
};

// Every rank throws it, or none.
struct methods_differ : std::invalid_argument {
  using std::invalid_argument::invalid_argument;
};

// Whether the ranks merged so far have one signature, and whether one of them failed. Merging is
// associative and commutative in all that check() reads.
struct agreement {
  static constexpr i32 nobody = INT32_MAX;
  // A mismatch is a set of these. The highest is reported, since it may explain the lower ones.
  enum : u32 {
    none,
    on_order = 1,
    on_count = 2,
    on_root = 4,
    on_method = 8,
    on_type = 16,
    on_operation = 32
  };

  // From the top: a byte each for the order, the operation, the type and the method; then the root.
  u64 code;
  u64 count;
  i32 failed_rank;
  u32 mismatch;

  static agreement of(const signature& it, std::uint8_t kind_id) {
    const u64 what = static_cast<u64>(it.called) | static_cast<u64>(it.reduction) << 3;
    const u64 type = 2 * static_cast<u64>(it.type) + (it.is_complex ? 1 : 0);
    return {static_cast<u64>(it.order % 251) << 56 | what << 48 | type << 40 | u64{kind_id} << 32 |
                static_cast<u32>(it.root),
            it.count, nobody, none};
  }

  [[nodiscard]] bool holds() const { return failed_rank == nobody && mismatch == none; }
  [[nodiscard]] bool sizes_differ() const { return (mismatch & ~u32{on_root | on_order}) != 0; }

  void merge(const agreement& other) {
    const u64 changed = code ^ other.code;
    mismatch |= other.mismatch;
    if (count != other.count) mismatch |= on_count;
    if (static_cast<u32>(changed) != 0) mismatch |= on_root;
    if ((changed >> 32 & 0xFF) != 0) mismatch |= on_method;
    if ((changed >> 40 & 0xFF) != 0) mismatch |= on_type;
    if ((changed >> 48 & 0xFF) != 0) mismatch |= on_operation;
    if (changed >> 56 != 0) mismatch |= on_order;
    failed_rank = min(failed_rank, other.failed_rank);
  }

  void check() const {
    if (failed_rank != nobody) throw rank_error(failed_rank);
    constexpr const char* names[] = {
        "",         "order in which their matrices are stored", "count", "root", "method", "type",
        "operation"};
    if (mismatch == none) return;
    const auto called = static_cast<routine>(code >> 48 & 7);
    const char* name = names[bit_length(mismatch)];
    if (mismatch == on_count && called == routine::total) name = "ddof";
    if (mismatch == on_count && called == routine::shared_sums) name = "count of components";
    const std::string cause = std::string("the ranks disagree on the ") + name;
    if (bit_length(mismatch) == bit_length(on_method)) throw methods_differ("reprosum: " + cause);
    refuse_argument(cause);
  }
};

}  // namespace detail::comm
}  // namespace reprosum
