// The types of the operations' arguments: elements, ranges and options.
#pragma once

#include <cstdint>
#include <type_traits>
#include <utility>

#include "../problem/checks.hpp"
#include "../problem/prefix.hpp"
#include "ranges.hpp"

// <complex> would be a fifth of the time to compile a file that calls sum.
#ifdef __GLIBCXX__
namespace std {
_GLIBCXX_BEGIN_NAMESPACE_VERSION
template <class>
class complex;  // NOLINT(bugprone-std-namespace-modification): as the library declares it
_GLIBCXX_END_NAMESPACE_VERSION
}  // namespace std
#else
#include <complex>
#endif

namespace reprosum {

/// An option of variance and stddev: they divide by n - ddof.
struct ddof {
  std::uint64_t value;
};

namespace detail {

template <class T>
struct part_of : stands_for<T> {};
template <class Real>
struct part_of<std::complex<Real>> : stands_for<Real> {};

template <class T>
using part_t = typename part_of<std::remove_cv_t<T>>::type;

template <class T>
inline constexpr bool is_complex = !std::is_same_v<part_t<T>, std::remove_cv_t<T>>;

// The library's own real type where there is one, so that vendors' types share its kernels.
template <class T>
using stored_t = std::conditional_t<is_real<T>, real_t<T>, T>;

// The caller's choice of a result type, or the usual one.
template <class Chosen, class Usual>
using result_t = std::conditional_t<std::is_void_v<Chosen>, Usual, Chosen>;

template <class Method, class T>
input_array input_of(const T* x) {
  static_assert(check_term_type<Method, part_t<T>>());
  static_assert(!is_complex<T> || std::is_floating_point_v<part_t<T>>,
                "reprosum: complex numbers must be of float or double");
  return {x, type_of<part_t<T>>};
}

template <bool complex, class Out>
output_array output_of(Out* out) {
  static_assert(!std::is_const_v<Out>, "reprosum: the output must not be const");
  static_assert(is_real<part_t<Out>>,
                "reprosum: results must be float, double, half or bfloat16, or complex of those");
  static_assert(is_complex<Out> == complex,
                "reprosum: the output must be complex if the result is, and only then");
  return {out, type_of<part_t<Out>>};
}

// Options come last, in any order.

template <class... Options>
using if_options = std::enable_if_t<((is_method<Options> || std::is_same_v<Options, ddof> ||
                                      std::is_same_v<Options, prefix>)&&...),
                                    int>;

template <class... Options>
struct method_in : stands_for<default_method> {};
template <class First, class... Rest>
struct method_in<First, Rest...>
    : std::conditional_t<is_method<First>, stands_for<First>, method_in<Rest...>> {};

// The method among options that may hold, besides it, one of type Allowed.
template <class Allowed, class... Options>
struct checked_method : method_in<Options...> {
  static_assert(((is_method<Options> || std::is_same_v<Options, Allowed>)&&...),
                "reprosum: ddof is only for variance and stddev, and prefix only for cumsum");
  static_assert((0 + ... + int{is_method<Options>}) <= 1 &&
                    (0 + ... + int{!is_method<Options>}) <= 1,
                "reprosum: an option is given twice");
};

template <class Allowed, class... Options>
using method_t = typename checked_method<Allowed, Options...>::type;

template <class Wanted, class... Options>
Wanted option_in(const Options&... options) {
  Wanted found{};
  [[maybe_unused]] const auto take = [&]([[maybe_unused]] const auto& option) {
    if constexpr (std::is_same_v<decltype(option), const Wanted&>) found = option;
  };
  (take(options), ...);
  return found;
}

}  // namespace detail
}  // namespace reprosum
