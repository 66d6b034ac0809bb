// What one rank brings to a collective call, and afterwards what all ranks brought.
//
// It starts with a header whose size no argument decides, so that a rank with bad arguments can
// still send one. States that fit travel inside it, and the call is then a single collective.
#pragma once

#include <atomic>
#include <exception>
#include <vector>

#include "agreement.hpp"
#include "state_kind.hpp"

namespace reprosum::detail::comm {

// For 14 accumulators of the default method, or an exact one. With the agreement that is under 1
// KiB, which shared-memory transports still send on their shortest path.
inline constexpr std::size_t usual_room = 896;

// An engine's operator gets no context, so it finds a kind by its id.
inline std::atomic<const state_kind*>& kind_with_id(std::uint8_t id) {
  static std::atomic<const state_kind*> kinds[256];
  return kinds[id];
}

class message {
 public:
  explicit message(std::size_t room)
      : header_words_((sizeof(fields) + room) / sizeof(u64)), words_(header_words_) {
    set_agreed({0, 0, agreement::nobody, agreement::none});
  }

  // pack(*this) calls open() and fills the states. What it throws is kept for check().
  template <class Pack>
  message(int rank, std::size_t room, Pack pack) : message(room) {
    try {
      pack(*this);
    } catch (...) {
      failure_ = std::current_exception();
      mark_failed(rank);
    }
  }

  void mark_failed(int rank) {
    agreement own = agreed();
    own.failed_rank = rank;
    set_agreed(own);
  }

  // Returns that many empty states.
  void* open(const claim& claimed, const state_kind& kind, u64 states) {
    if (states > INT_MAX) {
      throw std::length_error("reprosum: " + std::to_string(states) +
                              " accumulators are too many for one collective call");
    }
    const auto words = static_cast<std::size_t>(states) * kind.bytes / sizeof(u64);
    const bool fits = field_words + words <= header_words_;
    if (!fits) words_.resize(header_words_ + words);
    kind_ = &kind;
    count_ = static_cast<std::size_t>(states);
    kind_with_id(kind.id).store(&kind, std::memory_order_release);
    set_fields({agreement::of(claimed, kind.id), fits ? states : 0});
    return state(0);
  }

  [[nodiscard]] bool has_room_for(const state_kind& kind, u64 states) const {
    return states <= (header_bytes() - sizeof(fields)) / kind.bytes;
  }

  void* header() { return words_.data(); }
  [[nodiscard]] std::size_t header_bytes() const { return header_words_ * sizeof(u64); }
  [[nodiscard]] bool has_states_outside() const { return words_.size() > header_words_; }

  [[nodiscard]] const state_kind& kind() const { return *kind_; }
  [[nodiscard]] std::size_t count() const { return count_; }

  void* state(std::size_t i) {
    const std::size_t first = has_states_outside() ? header_words_ : field_words;
    return words_.data() + first + i * kind_->bytes / sizeof(u64);
  }

  [[nodiscard]] agreement agreed() const { return fields_at(words_.data()).agreed; }
  void set_agreed(const agreement& all) { store_element(header(), 0, all); }

  static void merge_headers(void* into, const void* other) {
    fields sum = fields_at(into);
    sum.agreed.merge(fields_at(other).agreed);
    store_element(into, 0, sum);
    // A rank that lacks the kind has another, so the call fails in the end.
    const state_kind* kind = kind_with_id(sum.agreed.kind_id()).load(std::memory_order_acquire);
    if (!sum.agreed.holds() || kind == nullptr) return;
    for (std::size_t i = 0, at = sizeof(fields); i < sum.states; ++i, at += kind->bytes) {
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
  struct fields {
    agreement agreed;
    u64 states;  // inside the header
  };
  static constexpr std::size_t field_words = sizeof(fields) / sizeof(u64);

  static fields fields_at(const void* header) { return load_element<fields>(header, 0); }
  void set_fields(const fields& it) { store_element(header(), 0, it); }

  std::size_t header_words_;
  std::vector<u64> words_;
  const state_kind* kind_ = nullptr;
  std::size_t count_ = 0;
  std::exception_ptr failure_;
};

}  // namespace reprosum::detail::comm
