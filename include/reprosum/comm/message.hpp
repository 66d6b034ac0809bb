// What one rank brings to a collective call, and afterwards what all ranks brought.
//
// It starts with a header whose size no argument decides, so that a rank with bad arguments can
// still send one. States that fit travel inline, in the header, and the call is then a single
// collective. Otherwise they all follow as the message's body.
#pragma once

#include <atomic>
#include <exception>
#include <vector>

#include "agreement.hpp"
#include "state_kind.hpp"

namespace reprosum::detail::comm {

// Holds 14 accumulators of the default method, or an exact one. The whole header is then under
// 1 KiB, which shared-memory transports still send on their shortest path.
inline constexpr std::size_t usual_inline_bytes = 896;

// An MPI operator gets no context, so it finds the states' functions by the id in the header.
inline std::atomic<const state_kind*>& kind_with_id(std::uint8_t id) {
  static std::atomic<const state_kind*> kinds[256];
  return kinds[id];
}

class message {
 public:
  // pack(*this) calls open() and fills the states. What it throws is kept for check().
  template <class Pack>
  message(int rank, std::size_t inline_bytes, Pack pack)
      : header_words_((sizeof(preamble) + inline_bytes) / sizeof(u64)), words_(header_words_) {
    set_agreed({0, 0, agreement::nobody, agreement::none});
    try {
      pack(*this);
    } catch (...) {
      failure_ = std::current_exception();
      agreement own = agreed();
      own.failed_rank = rank;
      set_agreed(own);
    }
  }

  // Makes that many empty states, and returns the first.
  void* open(const signature& call, const state_kind& kind, u64 states) {
    if (states > INT_MAX) {
      throw std::length_error("reprosum: " + std::to_string(states) +
                              " accumulators are too many for one collective call");
    }
    const auto words = static_cast<std::size_t>(states) * kind.bytes / sizeof(u64);
    const bool fits = preamble_words + words <= header_words_;
    if (!fits) words_.resize(header_words_ + words);
    kind_ = &kind;
    count_ = static_cast<std::size_t>(states);
    kind_with_id(kind.id).store(&kind, std::memory_order_release);
    store_element(header(), 0, preamble{agreement::of(call, kind.id), fits ? states : 0});
    return state(0);
  }

  [[nodiscard]] bool fits_inline(const state_kind& kind, u64 states) const {
    return states <= (header_bytes() - sizeof(preamble)) / kind.bytes;
  }

  void* header() { return words_.data(); }
  [[nodiscard]] std::size_t header_bytes() const { return header_words_ * sizeof(u64); }
  [[nodiscard]] bool has_body() const { return words_.size() > header_words_; }

  [[nodiscard]] const state_kind& kind() const { return *kind_; }
  [[nodiscard]] std::size_t count() const { return count_; }

  void* state(std::size_t i) {
    const std::size_t first = has_body() ? header_words_ : preamble_words;
    return words_.data() + first + i * kind_->bytes / sizeof(u64);
  }

  [[nodiscard]] agreement agreed() const { return preamble_at(words_.data()).agreed; }
  void set_agreed(const agreement& all) { store_element(header(), 0, all); }

  static void merge_headers(void* into, const void* other) {
    preamble sum = preamble_at(into);
    sum.agreed.merge(preamble_at(other).agreed);
    store_element(into, 0, sum);
    // A rank that has never seen this id uses another method, so the call fails in the end.
    const state_kind* kind = kind_with_id(sum.agreed.kind_id()).load(std::memory_order_acquire);
    if (!sum.agreed.holds() || kind == nullptr) return;
    for (std::size_t i = 0, at = sizeof(preamble); i < sum.inline_states; ++i, at += kind->bytes) {
      kind->merge(static_cast<char*>(into) + at, static_cast<const char*>(other) + at);
    }
  }

  // Once the headers are merged: throws on every rank or on none.
  void check() const {
    if (failure_) std::rethrow_exception(failure_);
    agreed().check();
  }

  // Once the states are merged: likewise.
  void check_capacity() {
    for (std::size_t i = 0; i < count_; ++i) {
      const auto terms = load_element<u64>(state(i), 0);
      if (terms > kind_->capacity) refuse_count(terms, 0, kind_->capacity);
    }
  }

  void write_values(const output_array& out) {
    for (std::size_t i = 0; i < count_; ++i) {
      out.store(static_cast<i64>(i), kind_->value(state(i), out.type));
    }
  }

 private:
  // The start of a header.
  struct preamble {
    agreement agreed;
    u64 inline_states;
  };
  static constexpr std::size_t preamble_words = sizeof(preamble) / sizeof(u64);

  static preamble preamble_at(const void* header) { return load_element<preamble>(header, 0); }

  std::size_t header_words_;
  std::vector<u64> words_;
  const state_kind* kind_ = nullptr;
  std::size_t count_ = 0;
  std::exception_ptr failure_;
};

}  // namespace reprosum::detail::comm
