// Python's arrays and number types, as the runtime takes them.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>
#include <algorithm>

#include "runtime/runtime.hpp"

namespace nb = nanobind;

namespace reprosum::python {

using detail::i64;
using detail::operation_facts;
using detail::operations;
using detail::too_many_axes;
using detail::type_facts;
using detail::types;
using without_gil = nb::call_guard<nb::gil_scoped_release>;

// A shape, strides or axes. They are held in place, as an allocation would slow a short call.
class integers {
 public:
  // NumPy's most axes, and those that a product adds.
  static constexpr int capacity = 64 + 2;

  integers() {}  // NOLINT(modernize-use-equals-default): that would let {} clear all values
  integers(const integers& other) { append(other.begin(), other.end()); }
  integers& operator=(const integers& other) {
    size_ = other.size_;
    std::copy(other.begin(), other.end(), values_);
    return *this;
  }

  void push_back(i64 value) {
    if (size_ == capacity) detail::refuse_argument("an array has more than 64 axes");
    values_[size_++] = value;
  }
  template <class Integer>
  void append(const Integer* first, const Integer* last) {
    while (first < last) push_back(*first++);
  }
  void clear() { size_ = 0; }

  [[nodiscard]] int size() const { return size_; }
  [[nodiscard]] const i64* begin() const { return values_; }
  [[nodiscard]] const i64* end() const { return values_ + size_; }
  [[nodiscard]] i64 operator[](int i) const { return values_[i]; }
  [[nodiscard]] i64 product() const {
    i64 all = 1;
    for (const i64 value : *this) all *= value;
    return all;
  }
  [[nodiscard]] bool has(i64 value) const { return std::find(begin(), end(), value) != end(); }
  bool operator==(const integers& other) const {
    return std::equal(begin(), end(), other.begin(), other.end());
  }
  bool operator!=(const integers& other) const { return !(*this == other); }

 private:
  int size_ = 0;
  i64 values_[capacity];
};

// An array whose memory the caller keeps alive. Strides count elements.
struct operand {
  static constexpr int on_host = -1;

  void* data = nullptr;
  const type_facts* type = nullptr;
  bool is_swapped = false;
  bool is_writable = true;
  int device = on_host;  // or else of CUDA
  integers shape;
  integers strides;

  [[nodiscard]] int rank() const { return shape.size(); }
  [[nodiscard]] i64 size() const { return shape.product(); }
  [[nodiscard]] bool is_contiguous() const;
  [[nodiscard]] bool overlaps(const operand& other) const;

  void add_axis(i64 extent, i64 stride) {
    shape.push_back(extent);
    strides.push_back(stride);
  }
  void set_contiguous(const integers& extents);
  // Its first element alone, for add_axis to make a view of.
  [[nodiscard]] operand origin() const {
    operand first;
    first.data = data;
    first.type = type;
    first.is_swapped = is_swapped;
    return first;
  }
};

// Reads a NumPy array or a DLPack capsule. False for anything else, for a device that the core
// cannot reach, and for strides that are not whole elements. The type is null if the core lacks it.
bool describe(nb::handle array, operand& found);

// The row of anything that names a type in NumPy or PyTorch, or else null.
const type_facts* type_named(nb::handle dtype);

// The type of a complex number's parts, or else the type itself.
inline const type_facts& part_of(const type_facts& type) {
  if (!type.is_complex()) return type;
  return *std::find_if(std::begin(types), std::end(types), [&](const type_facts& row) {
    return row.kind == detail::type_kind::real && row.part == type.part;
  });
}

bool is_plain_numpy_array(nb::handle object);
nb::object new_numpy_array(const integers& shape, const type_facts& type);
nb::object new_numpy_scalar(void* value, const type_facts& type);

// operator.index, which saturates.
i64 index_of(nb::handle number);
nb::tuple tuple_of(const integers& values);
// A function of the package's Python side.
nb::object from_package(const char* module, const char* name);

inline void* at_address(std::uintptr_t address) { return reinterpret_cast<void*>(address); }

inline runtime::axis_list axes_of(const integers& axes) { return {axes.size(), axes.begin()}; }

inline runtime::strided_shape shape_of(const operand& it) {
  return {it.rank(), it.shape.begin(), it.strides.begin()};
}

// It points into the operand.
inline runtime::array array_of(const operand& it) {
  if (it.type == nullptr) throw runtime::unsupported("an array is of a type that no sum takes");
  return {it.data, it.type->number, shape_of(it), it.is_swapped};
}

void bind_operands(nb::module_& module);
void bind_operations(nb::module_& module);
void bind_aggregation(nb::module_& module);
void bind_layers(nb::module_& module);
void bind_calls(nb::module_& module);
void bind_ranks(nb::module_& module);

}  // namespace reprosum::python

template <>
struct nb::detail::type_caster<reprosum::python::operand> {
  NB_TYPE_CASTER(reprosum::python::operand, const_name("Memory"))

  template <class Flags>
  bool from_python(handle source, Flags /*flags*/, cleanup_list* /*cleanup*/) noexcept {
    try {
      return describe(source, value);
    } catch (const std::exception&) {
      return false;
    }
  }
};
