#pragma once

#include <atomic>
#include <new>

#include "../../core/compiler.hpp"

namespace reprosum::detail::cpu {

// Uninitialised memory that is aligned to a cache line. The last block is kept for the next call,
// since the page faults of a new one can take as long as the work in it.
class kept_memory {
 public:
  static constexpr u64 largest_kept = u64{256} << 20;

  explicit kept_memory(u64 bytes) : block_(spare().exchange(nullptr)) {
    if (block_ != nullptr && block_->bytes >= bytes) return;
    release(block_);
    block_ = new (::operator new(sizeof(header) + bytes, alignment)) header{bytes};
  }

  kept_memory(const kept_memory&) = delete;
  kept_memory& operator=(const kept_memory&) = delete;
  ~kept_memory() { release(block_->bytes <= largest_kept ? spare().exchange(block_) : block_); }

  [[nodiscard]] char* get() const { return reinterpret_cast<char*>(block_ + 1); }

 private:
  struct alignas(64) header {
    u64 bytes;
  };

  static constexpr std::align_val_t alignment{alignof(header)};

  static void release(header* block) { ::operator delete(block, alignment); }

  // With no lock, so that a fork cannot leave one held.
  static std::atomic<header*>& spare() {
    static std::atomic<header*> block{nullptr};
    return block;
  }

  header* block_;
};

}  // namespace reprosum::detail::cpu
