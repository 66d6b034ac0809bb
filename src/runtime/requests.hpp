// The checks that templates make at compile time, and the choice of a method's table.
#pragma once

#include <reprosum/problem/layout_builder.hpp>

#include "method_tables.hpp"

namespace reprosum::runtime {

inline bool is_complex(reprosum_type type) {
  return type == REPROSUM_COMPLEX128 || type == REPROSUM_COMPLEX64;
}

// The type of an element, or of its parts.
detail::number_type number_type_of(reprosum_type type, const char* name);

detail::input_array input_of(const array& x, reprosum_method how);
detail::output_array output_of(const array& out, bool has_complex_result);
detail::indexed_sums indexed_sums_of(const array& x, const array& indices, reprosum_method how);

reduction request_for(const place& at, reprosum_operation what, const array& x, const array* y,
                      const dims& axes, const array& out, reprosum_method how, u64 ddof);

const state_table& states_of(reprosum_method how);

// Calls use(table) in the way that the place needs.
void with_operations(const place& at, reprosum_method how,
                     const std::function<void(const operation_table&)>& use);

}  // namespace reprosum::runtime
