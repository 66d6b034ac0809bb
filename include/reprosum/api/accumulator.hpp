#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <vector>

#include "../core/packed_state.hpp"
#include "../core/product_state.hpp"
#include "../problem/checks.hpp"
#include "bytes.hpp"
#include "ranges.hpp"

namespace reprosum {

namespace detail {
struct accumulator_access;

// The method whose rules and loops serve an accumulator's plain terms.
template <class Method>
using term_method = std::conditional_t<std::is_same_v<Method, exact_products>, exact, Method>;
}  // namespace detail

/// A running sum whose state depends only on which terms went in, not on their order or grouping.
///
/// It is trivially copyable, all zero bytes are an empty one, and all but the byte functions work
/// in device code. It uses integer arithmetic, so no floating-point mode affects it.
///
/// Passing `Method::capacity` throws std::length_error and changes nothing. In device code it
/// marks the accumulator instead: its value is then NaN there, and using it on the host throws.
template <class Method = default_method>
class accumulator {
  // The check is in a function, since Clang drops all members of a class whose own check fails.
  static_assert(detail::check_term_type<detail::term_method<Method>, float>());

 public:
  using method_type = Method;
  using value_type = std::conditional_t<detail::has_float_bins<Method>, float, double>;

  accumulator() = default;

  /// Holds one term.
  template <class T, std::enable_if_t<std::is_arithmetic_v<T> || detail::is_real<T>, int> = 0>
  REPROSUM_HOST_DEVICE explicit accumulator(T term) {
    *this += term;
  }

  /// Adds one term.
  template <class T, std::enable_if_t<std::is_arithmetic_v<T> || detail::is_real<T>, int> = 0>
  REPROSUM_HOST_DEVICE accumulator& operator+=(T term) {
    static_assert(term_is_legal<T>);
    return add_bits<T>(detail::bit_cast<detail::bits_t<T>>(term));
  }

  /// Adds the term with the other sign.
  template <class T, std::enable_if_t<std::is_arithmetic_v<T> || detail::is_real<T>, int> = 0>
  REPROSUM_HOST_DEVICE accumulator& operator-=(T term) {
    static_assert(term_is_legal<T>);
    using bits = detail::bits_t<T>;
    return add_bits<T>(
        static_cast<bits>(detail::bit_cast<bits>(term) ^ detail::sign_bit(detail::format_of<T>())));
  }

  /// Adds the true product, as one term. Only a dot_accumulator can.
  template <class T, class Other>
  REPROSUM_HOST_DEVICE accumulator& add_product(T a, Other b) {
    constexpr bool holds_products = std::is_same_v<Method, detail::exact_products>;
    static_assert(holds_products,
                  "reprosum: products go into a dot_accumulator or a complex_dot_accumulator");
    static_assert(std::is_same_v<T, Other>, "reprosum: both factors must have one type");
    if constexpr (holds_products && std::is_same_v<T, Other>) {
      static_assert(term_is_legal<T>);
      detail::check_room(state_, 1);
      detail::add_true_product<T>(state_, detail::bit_cast<detail::bits_t<T>>(a),
                                  detail::bit_cast<detail::bits_t<T>>(b));
    }
    return *this;
  }

  /// Adds all of the other's terms.
  REPROSUM_HOST_DEVICE accumulator& operator+=(const accumulator& other) {
    detail::check_room(state_, other.state_.terms);
    state_.merge(other.state_);
    return *this;
  }

  friend REPROSUM_HOST_DEVICE accumulator operator+(accumulator a, const accumulator& b) {
    return a += b;
  }

  /// Equal accumulators have the same state and the same count of terms.
  friend REPROSUM_HOST_DEVICE bool operator==(const accumulator& a, const accumulator& b) {
    return a.count() == b.count() && a.state_.normal_bins() == b.state_.normal_bins();
  }

  friend REPROSUM_HOST_DEVICE bool operator!=(const accumulator& a, const accumulator& b) {
    return !(a == b);
  }

  /// The sum, rounded to `Out`.
  template <class Out = value_type>
  [[nodiscard]] REPROSUM_HOST_DEVICE Out value() const {
    static_assert(detail::is_real<Out>,
                  "reprosum: a value must be float, double, half or bfloat16");
    detail::check_room(state_, 0);
    return detail::bit_cast<Out>(
        static_cast<detail::bits_t<Out>>(detail::value_bits(detail::format_of<Out>(), state_)));
  }

  /// How many terms went in.
  [[nodiscard]] REPROSUM_HOST_DEVICE std::uint64_t count() const { return state_.terms; }

  /// A form that opens on any machine and in every later release. Equal states give equal bytes.
  [[nodiscard]] std::vector<unsigned char> to_bytes() const {
    detail::check_room(state_, 0);
    return detail::bytes::write(state_);
  }

  /// Throws std::invalid_argument for bytes that are damaged, truncated or of another method.
  /// An exact accumulator also opens those of binned<double, 3>, with all that the bins hold.
  [[nodiscard]] static accumulator from_bytes(const void* data, std::size_t size) {
    accumulator result;
    result.state_ = detail::bytes::read<Method>(static_cast<const unsigned char*>(data), size);
    return result;
  }

  template <class Bytes>
  [[nodiscard]] static accumulator from_bytes(const Bytes& bytes) {
    auto view = detail::input_range(bytes);
    static_assert(sizeof *view.data == 1, "reprosum: from_bytes needs a range of bytes");
    detail::line_up(view);
    const detail::range_line all(view, detail::spacing::contiguous, "bytes");
    return from_bytes(all.data(), static_cast<std::size_t>(all.size()));
  }

 private:
  friend struct detail::accumulator_access;

  template <class T>
  static constexpr bool term_is_legal = detail::check_term_type<detail::term_method<Method>, T>();

  template <class T>
  REPROSUM_HOST_DEVICE accumulator& add_bits(detail::bits_t<T> bits) {
    if constexpr (detail::is_exact<Method>) {
      if (state_.template try_adding<T>(bits)) return *this;
    }
    detail::check_room(state_, 1);
    state_.template add<T>(bits);
    return *this;
  }

  // A wrong method has been refused above, and must not cause further errors.
  detail::counted_state<
      std::conditional_t<detail::is_method<detail::term_method<Method>>, Method, default_method>>
      state_{};
};

/// An exact accumulator that also takes true products, which span twice a double's range. Its value
/// has the bits of `dot`.
using dot_accumulator = accumulator<detail::exact_products>;

namespace detail {

struct accumulator_access {
  template <class Method>
  REPROSUM_FUNCTION static counted_state<Method>& state_of(accumulator<Method>& sum) {
    return sum.state_;
  }

  // The accumulator may be in device memory, so this does not touch it.
  template <class Method>
  static counted_state<Method>* state_at(accumulator<Method>* sum) {
    static_assert(sizeof(accumulator<Method>) == sizeof(counted_state<Method>));
    return reinterpret_cast<counted_state<Method>*>(sum);
  }
};

}  // namespace detail
}  // namespace reprosum
