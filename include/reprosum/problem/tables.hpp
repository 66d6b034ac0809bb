// The tables of operations and of types, and what follows from their rows.
#pragma once

#include "epilogue.hpp"
#include "layout.hpp"

namespace reprosum::detail {

enum class operation {
#define REPROSUM_OPERATION(c_name, name, number, terms, result) name = (number),
#include "../operations.def"
#undef REPROSUM_OPERATION
};

struct operation_facts {
  operation number;
  const char* name;
  term_rule terms;
  result_rule result;

  [[nodiscard]] constexpr int inputs() const { return is_product(terms) ? 2 : 1; }
  [[nodiscard]] constexpr bool takes_ddof() const { return terms == term_rule::deviation; }
  [[nodiscard]] constexpr bool needs_double_bins() const { return is_square(terms); }
  // Two bins can hold as few as 41 bits of a mean.
  [[nodiscard]] constexpr bool needs_three_bins() const { return terms == term_rule::deviation; }

  // Also for complex elements.
  [[nodiscard]] constexpr bool is_real_valued() const {
    return is_square(terms) || terms == term_rule::magnitude;
  }

  [[nodiscard]] constexpr complex_parts parts(bool is_complex) const {
    if (!is_complex) return complex_parts::none;
    if (is_product(terms)) return complex_parts::product;
    return is_real_valued() ? complex_parts::together : complex_parts::apart;
  }
};

inline constexpr operation_facts operations[] = {
#define REPROSUM_OPERATION(c_name, name, number, terms, result) \
  {operation::name, #name, term_rule::terms, result_rule::result},
#include "../operations.def"
#undef REPROSUM_OPERATION
};

#define REPROSUM_OPERATION(c_name, name, number, terms, result)         \
  static_assert(epilogue::joins(term_rule::terms, result_rule::result), \
                "reprosum: the epilogue cannot make " #name " yet");
#include "../operations.def"
#undef REPROSUM_OPERATION

template <operation what, std::size_t row = 0>
constexpr operation_facts facts_for() {
  if constexpr (operations[row].number == what) {
    return operations[row];
  } else {
    return facts_for<what, row + 1>();
  }
}

enum class type_kind { real, complex, signed_integer, unsigned_integer };

struct type_facts {
  int number;
  const char* name;
  type_kind kind;
  int bytes;
  number_type part;

  [[nodiscard]] constexpr bool is_complex() const { return kind == type_kind::complex; }
  [[nodiscard]] constexpr bool is_floating() const {
    return kind == type_kind::real || is_complex();
  }
};

inline constexpr type_facts types[] = {
#define REPROSUM_TYPE(c_name, name, number, kind, bytes, part) \
  {number, #name, type_kind::kind, bytes, number_type::part},
#include "../types.def"
#undef REPROSUM_TYPE
};

}  // namespace reprosum::detail
