#pragma once

#include <cstddef>
#include <cstdint>

#include "../core/scatter_table.hpp"
#include "accumulator.hpp"

namespace reprosum {

/// Many sums to which any thread may add, in users' own kernels or on the host. Each equals `sum`
/// of its terms. This is a view of the caller's memory, and is passed by value.
///
/// With a binned method each term comes twice: to admit(), and when all of those calls have ended,
/// to add(). With `exact`, add() alone is enough. value() needs all additions to have ended.
///
/// A key out of range, or a term that comes out of turn, throws std::invalid_argument. In device
/// code it marks the table instead: all values are then NaN there, and on the host they throw.
template <class Method = default_method>
class scatter_sums {
  static_assert(detail::check_term_type<Method, float>());

 public:
  static std::size_t bytes_for(std::uint64_t groups) {
    detail::checked_product(groups, table::bytes(32), "bytes");
    return static_cast<std::size_t>(sizeof(header) + table::bytes(groups));
  }

  /// The memory has bytes_for(groups) bytes, aligned to 8. All zero bytes are empty sums.
  scatter_sums(void* memory, std::uint64_t groups)
      : header_(static_cast<header*>(memory)), table_{nullptr, groups} {
    detail::check_not_null(memory, "memory");
    if (reinterpret_cast<std::uintptr_t>(memory) % alignof(header) != 0) {
      detail::refuse_argument("the memory of scatter_sums must be aligned to 8 bytes");
    }
    table_.memory = header_ + 1;
  }

  [[nodiscard]] REPROSUM_HOST_DEVICE std::uint64_t groups() const { return table_.buckets; }

  template <class T>
  REPROSUM_HOST_DEVICE void admit(std::uint64_t key, T term) const {
    if (key >= groups()) return fail(bad_key, key);
    const detail::top_bin known = table_.tops()[key];
    const detail::top_bin own = table::template top_bin_of<T>(bits_of(term));
    if (own.top > known.top && detail::load_fresh(&header_->is_adding) != 0) {
      return fail(admitted_late, key);
    }
    table_.tops().raise(key, known, own);
  }

  template <class T>
  REPROSUM_HOST_DEVICE void add(std::uint64_t key, T term) const {
    if (key >= groups()) return fail(bad_key, key);
    const detail::top_bin known = table_.tops()[key];
    const detail::top_bin own = table::template top_bin_of<T>(bits_of(term));
    if (own.top > known.top) return fail(not_admitted, key);
    if (own.special != detail::all_finite) return table_.tops().raise(key, known, own);
    if (detail::load_cached(&header_->is_adding) == 0)
      detail::raise_atomically(&header_->is_adding, 1U);
    table::for_each_count(detail::decode(detail::format_of<T>(), bits_of(term)), known.top,
                          [&](int word, detail::i64 count) {
                            table_.add_count(key * table::words + static_cast<unsigned>(word),
                                             count);
                          });
  }

  template <class Out = typename accumulator<Method>::value_type>
  [[nodiscard]] REPROSUM_HOST_DEVICE Out value(std::uint64_t key) const {
    static_assert(detail::is_real<Out>,
                  "reprosum: a value must be float, double, half or bfloat16");
    detail::state<Method> sum{};
    sum.special = detail::not_a_number;
    if (key >= groups()) {
      refuse(bad_key, key);
    } else if (header_->fault != 0) {
      refuse(header_->fault, header_->key);
    } else {
      sum = table_.state_of(key, key);
    }
    return detail::bit_cast<Out>(detail::value_bits<Out>(sum));
  }

 private:
  using table = detail::scatter_table<Method>;

  enum : detail::u32 { bad_key = 1, not_admitted, admitted_late };

  struct header {
    detail::u32 is_adding;
    detail::u32 fault;
    detail::u64 key;
    detail::u64 unused[2];  // keeps a bucket's counts in one sector of a cache
  };

  template <class T>
  static constexpr bool term_is_legal = detail::check_term_type<Method, T>();

  template <class T>
  REPROSUM_HOST_DEVICE static detail::bits_t<T> bits_of(T term) {
    static_assert(term_is_legal<T>);
    return detail::bit_cast<detail::bits_t<T>>(term);
  }

  REPROSUM_HOST_DEVICE void refuse([[maybe_unused]] detail::u32 fault,
                                   [[maybe_unused]] std::uint64_t key) const {
#ifndef REPROSUM_DEVICE_PASS
    const std::string name = "key " + std::to_string(static_cast<std::int64_t>(key));
    detail::refuse_argument(
        fault == bad_key ? name + " is out of range for " + std::to_string(groups()) + " groups"
        : fault == not_admitted ? "a term for " + name + " was added without being admitted"
                                : "a term for " + name + " was admitted after additions began");
#endif
  }

  REPROSUM_HOST_DEVICE void fail(detail::u32 fault, std::uint64_t key) const {
    refuse(fault, key);
    if (detail::compare_and_swap(&header_->fault, 0U, fault) == 0) header_->key = key;
  }

  header* header_;
  table table_;
};

}  // namespace reprosum
