// Arrays as the Python side describes them.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "runtime/runtime.hpp"

namespace nb = nanobind;

namespace reprosum::python {

using integers = std::vector<std::int64_t>;
// The address, the type's name, the shape, the strides, and whether the bytes are swapped.
using operand = std::tuple<std::uintptr_t, std::string, integers, integers, bool>;
using without_gil = nb::call_guard<nb::gil_scoped_release>;

inline reprosum_type type_named(const std::string& name) {
  for (const detail::type_facts& row : detail::types) {
    if (name == row.name) return row.number;
  }
  throw runtime::unsupported("there is no type " + name);
}

inline void* at_address(std::uintptr_t address) { return reinterpret_cast<void*>(address); }

inline runtime::strided_shape shape_of(const operand& it) {
  return {static_cast<int>(std::get<2>(it).size()), std::get<2>(it).data(), std::get<3>(it).data()};
}

inline void* data_of(const operand& it) { return at_address(std::get<0>(it)); }

inline runtime::array array_of(const operand& it) {
  return {data_of(it), type_named(std::get<1>(it)), shape_of(it), std::get<4>(it)};
}

inline runtime::axis_list axes_of(const integers& axes) {
  return {static_cast<int>(axes.size()), axes.data()};
}

void bind_ranks(nb::module_& module);

}  // namespace reprosum::python
