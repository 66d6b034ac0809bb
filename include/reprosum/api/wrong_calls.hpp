// One error for a call that fits no form, where a compiler would list every form and why it failed.
//
// Each function gets a last overload, which takes anything and says what the forms are. It needs a
// conversion for every argument, so each real form beats it, and so does a function of the user's
// or of std with the same name.
#pragma once

#include "../problem/tables.hpp"

namespace reprosum {
namespace detail {

struct any {
  // Several values are a list in braces.
  template <class... Values>
  any(const Values&... /*values*/) {}
};

}  // namespace detail

// clang-format off
#define REPROSUM_THREE detail::any = {}, detail::any = {}, detail::any = {}
#define REPROSUM_NINE REPROSUM_THREE, REPROSUM_THREE, REPROSUM_THREE

// The number that it returns lets most callers compile, so that the error stands alone.
#define REPROSUM_OTHERWISE(name, parameters, ...) \
  template <class Out = void>                     \
  auto name parameters {                          \
    constexpr bool fits = sizeof(Out*) == 0;      \
    __VA_ARGS__;                                  \
    return 0.0;                                   \
  }
#define REPROSUM_SAY(name, unless, forms)                                                       \
  static_assert(fits || (unless), "reprosum: no form of " #name " takes these arguments. It takes " forms)
#define REPROSUM_FORMS(name, forms) \
  REPROSUM_OTHERWISE(name, (REPROSUM_NINE), REPROSUM_SAY(name, false, forms))
#define REPROSUM_PRODUCT_FORMS(name, forms) \
  REPROSUM_OTHERWISE(name, (REPROSUM_NINE, REPROSUM_NINE), REPROSUM_SAY(name, false, forms))

#define REPROSUM_OPERATION(c_name, name, number, terms, result)                                   \
  REPROSUM_OTHERWISE(name, (REPROSUM_NINE),                                                       \
    REPROSUM_SAY(name, detail::is_product(detail::term_rule::terms),                              \
      "([where,] range), ([where,] pointer, count), ([where,] first, last) or "                   \
      "([where,] view, axes, out_view), and then options; it has no initial value");              \
    REPROSUM_SAY(name, !detail::is_product(detail::term_rule::terms),                             \
      "([where,] x_range, y_range), ([where,] x, y, count) with pointers of one type, "           \
      "([where,] first, last, y_first) or ([where,] x_view, y_view, axes, out_view), and then a " \
      "method; it has no initial value"))                                                         \
  REPROSUM_FORMS(name##_async,                                                                    \
    "(where, pointer, count, result_pointer) or (where, view, axes, out_view), and then "         \
    "options; a dot product has y after x")
#include "../operations.def"
#undef REPROSUM_OPERATION

REPROSUM_FORMS(transform_sum,
  "([where,] range, [y_range,] function), ([where,] pointer, [y_pointer,] count, function), "
  "([where,] first, last, [y_first,] function) or ([where,] view, [y_view,] axes, function, "
  "out_view), and then a method; the function must be const, and take a const element of each input")
REPROSUM_FORMS(transform_sum_async,
  "(where, pointer, [y_pointer,] count, function, result_pointer) or (where, view, [y_view,] axes, "
  "function, out_view), and then a method")
REPROSUM_FORMS(accumulate,
  "([where,] accumulator, range), ([where,] accumulator, pointer, count) or ([where,] accumulator, "
  "first, last), with an accumulator that is a variable and not const")
REPROSUM_FORMS(accumulate_async, "(where, accumulator_pointer, pointer, count)")
REPROSUM_FORMS(cumsum,
  "([where,] range, out_range), ([where,] pointer, out_pointer, count), ([where,] first, last, "
  "out_iterator) or ([where,] view, axis, out_view), and then options; the first two may have an "
  "accumulator instead of those")
REPROSUM_FORMS(cumsum_async,
  "(where, pointer, out_pointer, count) or (where, view, axis, out_view), and then options; the "
  "first may have a pointer to an accumulator instead of those")
REPROSUM_FORMS(segment_sum,
  "([where,] range, offsets_range, out_range) or ([where,] pointer, count, offsets_pointer, "
  "segments, out_pointer), and then a method")
REPROSUM_FORMS(segment_sum_async,
  "(where, pointer, count, offsets_pointer, segments, out_pointer, bad_position), and then a method")
REPROSUM_FORMS(group_sum,
  "([where,] range, keys_range, out_range) or ([where,] pointer, count, keys_pointer, groups, "
  "out_pointer), and then a method")
REPROSUM_FORMS(group_sum_async,
  "(where, pointer, count, keys_pointer, groups, out_pointer, bad_position), and then a method")

#define REPROSUM_GEMM(where)                                                                     \
  "(" where " alpha, a_view, b_view, beta, c_view, [bias_view,] [method]) with array_views, "    \
  "or (" where " layout, "                                                                       \
  "transpose_a, transpose_b, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc, [batch, [method]]) "  \
  "with pointers of one type"
#define REPROSUM_GEMV(where)                                                                     \
  "(" where " alpha, a_view, x_view, beta, y_view, [bias_view,] [method]) with array_views, "    \
  "or (" where " layout, "                                                                       \
  "transpose, m, n, alpha, a, lda, x, incx, beta, y, incy, [method]) with pointers of one type"
REPROSUM_PRODUCT_FORMS(gemm, REPROSUM_GEMM("[where,]"))
REPROSUM_PRODUCT_FORMS(gemm_async, REPROSUM_GEMM("where,"))
REPROSUM_PRODUCT_FORMS(gemv, REPROSUM_GEMV("[where,]"))
REPROSUM_PRODUCT_FORMS(gemv_async, REPROSUM_GEMV("where,"))
// clang-format on

#undef REPROSUM_GEMV
#undef REPROSUM_GEMM
#undef REPROSUM_PRODUCT_FORMS
#undef REPROSUM_FORMS
#undef REPROSUM_SAY
#undef REPROSUM_OTHERWISE
#undef REPROSUM_NINE
#undef REPROSUM_THREE

}  // namespace reprosum
