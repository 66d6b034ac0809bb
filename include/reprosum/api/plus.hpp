// The addition to hand to std::reduce, Thrust and their like.
#pragma once

#include "complex_accumulator.hpp"

namespace reprosum {
namespace detail {

template <class T>
using has_method = typename T::method_type;

// The number that a T is, or stands for, as Thrust's reference to device memory does.
template <class T, class = void>
struct number_behind : stands_for<T> {};
template <class T>
struct number_behind<T, std::enable_if_t<!ranges::is_detected<has_method, T> &&
                                         std::is_convertible_v<T, typename T::value_type>>>
    : stands_for<typename T::value_type> {};

template <class T>
using number_t = typename number_behind<T>::type;

// An algorithm converts its sum to a number if its initial value is one. Without that conversion it
// would fail with a page of errors of its own.
template <class T>
REPROSUM_HOST_DEVICE void refuse_initial_number() {
  static_assert(
      sizeof(T) == 0,
      "reprosum: with reprosum::plus, the initial value and the result must be an "
      "accumulator, since a number would be rounded at each step; start from "
      "reprosum::accumulator<>() or complex_accumulator<>(), and take value() at the end");
}

// The accumulator that algorithms pass around.
template <class Method>
struct partial_sum : accumulator<Method> {
  partial_sum() = default;
  REPROSUM_HOST_DEVICE partial_sum(const accumulator<Method>& sum) : accumulator<Method>(sum) {}

  // Thrust starts a thread's sum from its first term. An accumulator must not convert so: it could
  // then be added to a number, and std::reduce would take it with std::plus, which rounds pairs.
  template <class T,
            std::enable_if_t<std::is_arithmetic_v<number_t<T>> || is_real<number_t<T>>, int> = 0>
  REPROSUM_HOST_DEVICE partial_sum(const T& term)
      : accumulator<Method>(static_cast<number_t<T>>(term)) {}

  template <class T, std::enable_if_t<std::is_arithmetic_v<T>, int> = 0>
  REPROSUM_HOST_DEVICE operator T() const {
    refuse_initial_number<T>();
    return {};
  }

  // std::reduce adds pairs of real terms first, even if its initial value is complex.
  operator complex_accumulator<Method>() const { return {*this, {}}; }
};

template <class Method>
struct complex_partial_sum : complex_accumulator<Method> {
  template <class T>
  operator std::complex<T>() const {
    refuse_initial_number<T>();
    return {};
  }

  // Likewise if the initial value is another accumulator.
  template <class Sum, std::enable_if_t<ranges::is_detected<has_method, Sum> &&
                                            !std::is_same_v<Sum, complex_accumulator<Method>>,
                                        int> = 0>
  operator Sum() const {
    static_assert(sizeof(Sum) == 0,
                  "reprosum: with complex terms, the initial value must be a complex_accumulator "
                  "with the method that plus names");
    return {};
  }
};

template <class T>
using has_parts = typename T::part_type;

template <class... Operands>
inline constexpr bool has_complex =
    ((is_complex<Operands> || ranges::is_detected<has_parts, Operands>) || ...);

template <class Method>
constexpr bool check_plus_method() {
  static_assert(is_method<term_method<Method>>,
                "reprosum: plus takes a method and not a type; write plus<>");
  return is_method<term_method<Method>>;
}

}  // namespace detail

/// Adds terms and accumulators, in any mix, into an accumulator. So an algorithm may group them as
/// it likes, and one whose initial value is a plain number does not compile.
template <class Given = default_method>
class plus {
  // So that the error stands alone.
  using Method = std::conditional_t<detail::check_plus_method<Given>(), Given, default_method>;

 public:
  /// An empty accumulator that a term also converts to, as some of Thrust's algorithms need.
  [[nodiscard]] REPROSUM_HOST_DEVICE static detail::partial_sum<Method> identity() { return {}; }

  /// For host code.
  template <class A, class B, std::enable_if_t<detail::has_complex<A, B>, int> = 0>
  [[nodiscard]] detail::complex_partial_sum<Method> operator()(const A& a, const B& b) const {
    detail::complex_partial_sum<Method> sum;
    add_complex(sum, a);
    add_complex(sum, b);
    return sum;
  }

  template <class A, class B, std::enable_if_t<!detail::has_complex<A, B>, int> = 0>
  [[nodiscard]] REPROSUM_HOST_DEVICE detail::partial_sum<Method> operator()(const A& a,
                                                                            const B& b) const {
    detail::partial_sum<Method> sum;
    // A copy is much quicker than a merge.
    if constexpr (std::is_base_of_v<accumulator<Method>, A>) {
      sum = a;
    } else {
      add(sum, a);
    }
    add(sum, b);
    return sum;
  }

 private:
  template <class T>
  static void add_complex([[maybe_unused]] complex_accumulator<Method>& sum,
                          [[maybe_unused]] const T& other) {
    if constexpr (detail::is_complex<T> || std::is_base_of_v<complex_accumulator<Method>, T>) {
      sum += other;
    } else {
      add(sum.real(), other);
    }
  }

  template <class T>
  REPROSUM_HOST_DEVICE static void add([[maybe_unused]] accumulator<Method>& sum,
                                       [[maybe_unused]] const T& other) {
    constexpr bool fits = std::is_base_of_v<accumulator<Method>, T> ||
                          !detail::ranges::is_detected<detail::has_method, T>;
    static_assert(
        fits, "reprosum: plus must name the accumulator's method, as in plus<binned<double, 3>>");
    if constexpr (fits) sum += static_cast<const detail::number_t<T>&>(other);
  }
};

}  // namespace reprosum
