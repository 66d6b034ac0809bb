// PyTorch's tensors as the layers' operands: reading, broadcasting and allocating them.
// Only layers.cpp includes this.
#pragma once

#include <reprosum/cpu/threads/float_mode.hpp>

#include "layers/elements.hpp"
#include "layers/layers.hpp"
#include "operations.hpp"

namespace reprosum::python::layer_tensors {

using detail::refuse_argument;

// reprosum/torch/_kernels.py supplies these.
struct torch_functions {
  nb::object tensor_type, to_dlpack, is_neg, data_ptr, empty_like, new_empty, new_empty_strided;
  nb::object get_num_threads, current_stream;
  nb::dict dtypes;
  isa instruction_set = isa::best;
};

// It is never freed, as the interpreter may be gone by then.
inline torch_functions* torch = nullptr;

inline const type_facts& float32() { return runtime::type_numbered(REPROSUM_FLOAT32); }

// A tensor, or a constant with no axes, whose `object` is null.
struct tensor : operand {
  tensor() {}  // NOLINT(modernize-use-equals-default): that would let {} clear all values

  [[nodiscard]] bool is_constant() const { return !object.is_valid(); }

  // Along an axis of a shape of `axes` axes, to which it is broadcast.
  [[nodiscard]] i64 step(int axis, int axes) const {
    const int own = axis - (axes - rank());
    return own < 0 || shape[own] == 1 ? 0 : strides[own];
  }

  nb::object object;
  float constant = 0;
};

// Some of a call's tensors.
struct tensor_list {
  const tensor* first;
  int size;

  [[nodiscard]] const tensor* begin() const { return first; }
  [[nodiscard]] const tensor* end() const { return first + size; }
};

inline bool is_tensor(nb::handle x) {
  return PyObject_TypeCheck(x.ptr(), reinterpret_cast<PyTypeObject*>(torch->tensor_type.ptr())) !=
         0;
}

inline void open(nb::handle given, tensor& found) {
  if (!is_tensor(given))
    throw runtime::unsupported("expected a tensor, not " + text_of(given.type()));
  if (!describe(torch->to_dlpack(given), found))
    throw runtime::unsupported("a tensor is neither on the CPU nor on a CUDA device");
  if (found.type == nullptr || found.type->is_complex())
    throw runtime::unsupported("the layers take no tensor of " + text_of(given.attr("dtype")));
  if (torch->is_neg(given).is(Py_True) || (found.data == nullptr && found.size() != 0))
    throw runtime::unsupported(
        "a lazily negated or zero tensor must be made plain first, by clone()");
  found.object = nb::borrow(given);
}

inline void check_is_float(const type_facts& type) {
  if (layers::is_float(type.number)) return;
  throw runtime::unsupported(
      std::string("the layers compute in float32, float16 and bfloat16, not ") + type.name);
}

// A number, or a tensor with no axes on the CPU, becomes a constant. That keeps its type, if any.
inline void open_input(nb::handle given, tensor& found) {
  if (!is_tensor(given)) {
    const double value = PyFloat_AsDouble(given.ptr());
    if (value == -1 && PyErr_Occurred() != nullptr) throw nb::python_error();
    const detail::cpu::default_float_mode mode;
    found.constant = static_cast<float>(*static_cast<const volatile double*>(&value));
    return;
  }
  open(given, found);
  const type_facts& type = *found.type;
  const bool is_number = found.rank() == 0 && found.device == operand::on_host;
  if (type.kind == detail::type_kind::unsigned_integer ? type.bytes > 1
                                                       : type.is_floating() && found.rank() != 0)
    check_is_float(type);
  if (!is_number) return;
  const detail::cpu::default_float_mode mode;
  found.constant = layers::load_number(type.number, found.data, 0);
  found.data = nullptr;
}

inline void open_or(nb::handle given, float otherwise, tensor& found) {
  found.constant = otherwise;
  if (!given.is_none()) open_input(given, found);
}

// The tensor whose device the call runs on.
inline const tensor& leader_of(tensor_list inputs) {
  const tensor* leader = nullptr;
  for (const tensor& x : inputs) {
    if (!x.is_constant() &&
        (leader == nullptr || (leader->data == nullptr && x.device != operand::on_host)))
      leader = &x;
  }
  if (leader == nullptr) throw runtime::unsupported("at least one operand must be a tensor");
  return *leader;
}

inline void check_devices(tensor_list inputs, const tensor& out) {
  const auto name = [](const tensor& x) { return text_of(x.object.attr("device")); };
  for (const tensor& x : inputs) {
    if (x.data != nullptr && x.device != out.device)
      refuse_argument("all tensors must be on one device, not on " + name(x) + " and " + name(out));
  }
}

inline runtime::place place_of(const tensor& out) {
  if (out.device == operand::on_host)
    return {on_cpu(nb::cast<int>(torch->get_num_threads()), torch->instruction_set)};
  const auto stream = nb::cast<std::uintptr_t>(torch->current_stream(out.device));
  return {on_cpu(), out.device, at_address(stream), false};
}

// As PyTorch promotes: tensors with no axes count only if no other is of floats.
inline const type_facts& result_type(tensor_list inputs, nb::handle dtype) {
  if (!dtype.is_none()) {
    const type_facts* named = type_named(dtype);
    if (named == nullptr) throw runtime::unsupported("a result cannot be of " + text_of(dtype));
    return *named;
  }
  const type_facts* found[2] = {};
  for (const tensor& x : inputs) {
    if (x.is_constant() || !x.type->is_floating()) continue;
    const type_facts*& type = found[x.rank() == 0 ? 1 : 0];
    if (type == nullptr || x.type->bytes > type->bytes) type = x.type;
    if (type != x.type && type->bytes == x.type->bytes) type = &float32();
  }
  return found[0] != nullptr ? *found[0] : found[1] != nullptr ? *found[1] : float32();
}

inline void check_broadcasts(tensor_list inputs, const integers& shape) {
  for (const tensor& x : inputs) {
    const int missing = shape.size() - x.rank();
    for (int axis = 0; axis < x.rank(); ++axis) {
      if (missing < 0 || (x.shape[axis] != 1 && x.shape[axis] != shape[missing + axis]))
        refuse_argument("the shape " + text_of(x.shape) + " does not broadcast to " +
                        text_of(shape));
    }
  }
}

// check_broadcasts tells whether they have one.
inline integers broadcast_shape(tensor_list inputs) {
  int axes = 0;
  for (const tensor& x : inputs) axes = std::max(axes, x.rank());
  integers shape;
  for (int from_end = axes; from_end > 0; --from_end) {
    i64 extent = 1;
    for (const tensor& x : inputs) {
      if (extent == 1 && from_end <= x.rank()) extent = x.shape[x.rank() - from_end];
    }
    shape.push_back(extent);
  }
  return shape;
}

// Axes from the fastest to the slowest.
struct axis_order {
  // Row-major.
  explicit axis_order(int count) : size(count) {
    for (int i = 0; i < size; ++i) axes[i] = size - 1 - i;
  }

  // As the tensors lie in memory. Of two axes, the first tensor that steps along both decides.
  axis_order(int count, tensor_list all) : axis_order(count) {
    const auto difference = [&](int axis, int other) {
      for (const tensor& x : all) {
        const i64 step = x.step(axis, size);
        const i64 other_step = x.step(other, size);
        if (step != 0 && other_step != 0 && step != other_step) return step - other_step;
      }
      return i64{0};
    };
    for (int next = 1; next < size; ++next) {
      for (int moving = next, before = next - 1; before >= 0; --before) {
        const i64 slower_by = difference(axes[before], axes[moving]);
        if (slower_by < 0) break;
        if (slower_by == 0) continue;
        std::swap(axes[before], axes[moving]);
        moving = before;
        is_row_major = false;
      }
    }
  }

  int size;
  bool is_row_major = true;
  int axes[integers::capacity];
};

// A new tensor without gaps, on the device of `like`. PyTorch reads fewer arguments faster.
inline void allocate(const tensor& like, const integers& shape, const axis_order& order,
                     const type_facts& type, tensor& out) {
  i64 strides[integers::capacity];
  i64 stride = 1;
  for (int i = 0; i < order.size; ++i) {
    strides[order.axes[i]] = stride;
    stride *= std::max<i64>(shape[order.axes[i]], 1);
  }
  out.shape = shape;
  out.strides.clear();
  out.strides.append(strides, strides + order.size);
  const auto dtype = [&] { return nb::arg("dtype") = torch->dtypes[type.name]; };
  if (!order.is_row_major) {
    out.object =
        torch->new_empty_strided(like.object, tuple_of(shape), tuple_of(out.strides), dtype());
  } else if (like.shape == shape && like.is_contiguous()) {
    out.object = &type == like.type ? torch->empty_like(like.object)
                                    : torch->empty_like(like.object, dtype());
  } else if (&type == like.type && shape.size() != 0) {
    out.object = torch->new_empty(like.object, *tuple_of(shape));
  } else {
    out.object = torch->new_empty(like.object, tuple_of(shape), dtype());
  }
  out.data = at_address(nb::cast<std::uintptr_t>(torch->data_ptr(out.object)));
  out.type = &type;
  out.device = like.device;
}

inline void allocate(const tensor& like, const integers& shape, const type_facts& type,
                     tensor& out) {
  allocate(like, shape, axis_order(shape.size()), type, out);
}

inline void open_output(nb::handle given, nb::handle dtype, tensor& out) {
  open(given, out);
  if (!dtype.is_none() && type_named(dtype) != out.type)
    throw runtime::unsupported(std::string("out is of ") + out.type->name + ", not " +
                               text_of(dtype));
  for (int axis = 0; axis < out.rank(); ++axis) {
    if (out.shape[axis] > 1 && out.strides[axis] == 0 && out.size() != 0)
      refuse_argument("several elements of the output share their memory; clone() it first");
  }
}

// Whether writing an element of `out` could change another element of an input.
inline bool disturbs(const tensor& out, tensor_list inputs) {
  return std::any_of(inputs.begin(), inputs.end(), [&](const tensor& x) {
    if (x.data == nullptr) return false;
    bool is_same = x.data == out.data && x.type->bytes == out.type->bytes;
    for (int axis = 0; is_same && axis < out.rank(); ++axis)
      is_same = x.step(axis, out.rank()) == out.step(axis, out.rank());
    return !is_same && out.overlaps(x);
  });
}

// Joins the axes that all operands step through evenly. `keeps_rows` leaves the first as it is.
inline layers::layout layout_of(const tensor& out, tensor_list inputs, const axis_order& order,
                                bool keeps_rows) {
  layers::layout all{};
  all.inputs = inputs.size;
  const auto tensor_at = [&](int k) -> const tensor& { return k == 0 ? out : inputs.first[k - 1]; };
  for (int k = 0; k <= inputs.size; ++k) {
    const tensor& x = tensor_at(k);
    all.operands[k].data = x.data;
    all.operands[k].type = x.data == nullptr ? REPROSUM_FLOAT32 : x.type->number;
    all.operands[k].constant = x.constant;
  }
  for (int i = 0; i < order.size; ++i) {
    const int axis = order.axes[i];
    if (out.shape[axis] == 1 && !(keeps_rows && i == 0)) continue;
    const int last = all.axes - 1;
    bool joins = last >= (keeps_rows ? 1 : 0);
    for (int k = 0; joins && k <= inputs.size; ++k)
      joins =
          tensor_at(k).step(axis, order.size) == all.operands[k].strides[last] * all.extents[last];
    if (joins) {
      all.extents[last] *= out.shape[axis];
      continue;
    }
    if (all.axes == layers::max_axes) {
      refuse_argument("the tensors have more than " + std::to_string(layers::max_axes) +
                      " axes that cannot be joined; expand them and make them contiguous");
    }
    for (int k = 0; k <= inputs.size; ++k)
      all.operands[k].strides[all.axes] = tensor_at(k).step(axis, order.size);
    all.extents[all.axes++] = out.shape[axis];
  }
  if (all.axes == 0) all.extents[all.axes++] = 1;
  all.rows = out.size() / all.columns();
  return all;
}

}  // namespace reprosum::python::layer_tensors
