// Where the public functions enter. A usual call, on plain NumPy arrays or plain tensors, is done
// here from end to end. Any other goes to reprosum._compute, which prepares its inputs and then
// uses the same operations.
#include <cmath>
#include <cstring>

#include "operations.hpp"
#include "torch_allocator.hpp"

namespace reprosum::python {
namespace {

// Less work than this does not repay releasing the GIL, nor calling the runtime to look at a
// result.
constexpr i64 few_elements = 1024;
// More repay asking first whether numpy.errstate wants to know.
constexpr i64 many_elements = i64{1} << 16;

// The functions of PyTorch that a usual call needs. _libraries/torch_tensors.py says what they do.
struct torch_functions {
  std::vector<nb::object> types;
  std::vector<std::pair<nb::object, nb::object>> usual_state;
  std::vector<nb::object> is_unusual;
  nb::object requires_grad, is_grad_enabled, to_dlpack, data_ptr, new_empty, new_full;
  nb::object increment_version, get_num_threads, current_stream;
  nb::dict dtypes;
};

// Null until a tensor has come by. It is never freed, as the interpreter may be gone by then.
const torch_functions* torch = nullptr;

struct call {
  nb::handle x;
  nb::handle y;  // x again, for an operation of one input
  nb::handle dtype;
  nb::handle out;
  options how;
  nb::handle bias = nb::none();
};

class numpy_library {
 public:
  static bool open(nb::handle array, operand& found) {
    return is_plain_numpy_array(array) && describe(array, found) && found.type != nullptr;
  }
  static runtime::place place_of(const operand& /*x*/, int threads) { return {on_cpu(threads)}; }

  // A result with no axes is a scalar, which can be made only once its value is known.
  nb::object allocate(nb::handle /*like*/, const operand& /*x*/, const integers& shape,
                      const type_facts& type, operand& out) {
    out.data = scalar_;
    out.type = &type;
    if (shape.size() == 0) return nb::none();
    nb::object result = new_numpy_array(shape, type);
    describe(result, out);
    return result;
  }

 private:
  alignas(16) char scalar_[16];
};

class torch_library {
 public:
  static bool is_tensor(nb::handle x) {
    return torch != nullptr && std::any_of(torch->types.begin(), torch->types.end(),
                                           [&](nb::handle type) { return x.type().is(type); });
  }

  static bool is_in_usual_state() {
    return std::all_of(torch->usual_state.begin(), torch->usual_state.end(),
                       [](const auto& it) { return it.first().equal(it.second); });
  }

  static bool open(nb::handle tensor, operand& found) {
    const auto holds = [&](const nb::object& test) { return test(tensor).is(Py_True); };
    try {
      return is_tensor(tensor) &&
             std::none_of(torch->is_unusual.begin(), torch->is_unusual.end(), holds) &&
             !(holds(torch->requires_grad) && torch->is_grad_enabled().is(Py_True)) &&
             describe(torch->to_dlpack(tensor), found) && found.type != nullptr;
    } catch (const nb::python_error& error) {
      // It has no memory of its own, as sparse tensors and those of torch.func have not.
      if (!error.matches(PyExc_Exception)) throw;
      return false;
    }
  }

  static runtime::place place_of(const operand& x, int threads) {
    if (x.device == operand::on_host) {
      return {on_cpu(threads != 0 ? threads : nb::cast<int>(torch->get_num_threads()))};
    }
    const auto stream = nb::cast<std::uintptr_t>(torch->current_stream(x.device));
    return {on_cpu(), x.device, at_address(stream), false};
  }

  // The new tensor is contiguous, so only its address has to be asked for.
  static nb::object allocate(nb::handle like, const operand& x, const integers& shape,
                             const type_facts& type, operand& out, bool of_nans = false) {
    nb::object result;
    if (of_nans) {
      PyObject* nan = type.is_complex() ? PyComplex_FromDoubles(NAN, NAN) : PyFloat_FromDouble(NAN);
      result = torch->new_full(like, tuple_of(shape), nb::steal(nan), dtype_keyword(type));
    } else if (&type == x.type && shape.size() != 0) {
      // PyTorch reads extents much faster one by one than as a tuple.
      result = torch->new_empty(like, *tuple_of(shape));
    } else if (&type == x.type) {
      result = torch->new_empty(like, tuple_of(shape));
    } else {
      result = torch->new_empty(like, tuple_of(shape), dtype_keyword(type));
    }
    out.data = at_address(nb::cast<std::uintptr_t>(torch->data_ptr(result)));
    out.type = &type;
    out.device = x.device;
    out.set_contiguous(shape);
    return result;
  }

 private:
  static nb::arg_v dtype_keyword(const type_facts& type) {
    return nb::arg("dtype") = torch->dtypes[type.name];
  }
};

// The runtime reads an array on all threads, and needs no temporary. NaN if it has too many axes.
double total_of(const char* statistic, const operand& x, int threads) {
  const reduction whole(statistic, nb::none(), Py_False, nb::int_(0));
  double total[2] = {};
  operand out;
  out.data = total;
  const bool is_complex = whole.usual_type(*x.type).is_complex();
  out.type = &runtime::type_numbered(is_complex ? REPROSUM_COMPLEX128 : REPROSUM_FLOAT64);
  try {
    const nb::gil_scoped_release release;
    // Only its size matters, and bins take the same time on any data.
    whole.run({on_cpu(threads)}, REPROSUM_DOUBLE_BINS(3), {x, x, out});
  } catch (const too_many_axes&) {
    return NAN;
  }
  return total[0] + total[1];
}

template <class Real>
bool are_finite(const void* data, i64 count) {
  bool all = true;
  for (i64 i = 0; i < count; ++i) {
    Real value;
    std::memcpy(&value, static_cast<const char*>(data) + i * sizeof value, sizeof value);
    all &= std::isfinite(value);
  }
  return all;
}

// It may say no of large finite numbers.
bool is_surely_finite(const operand& x, int threads) {
  const type_facts& part = part_of(*x.type);
  const i64 count = x.size() * (x.type->is_complex() ? 2 : 1);
  if (count < few_elements && x.is_contiguous() && !x.is_swapped) {
    if (part.number == REPROSUM_FLOAT64) return are_finite<double>(x.data, count);
    if (part.number == REPROSUM_FLOAT32) return are_finite<float>(x.data, count);
  }
  return std::isfinite(total_of("sum", x, threads));
}

// Whether every sum of some of the terms is finite in their own type.
bool has_finite_sums(const operand& x, int threads) {
  const reprosum_type part = part_of(*x.type).number;
  const double largest = part == REPROSUM_FLOAT64   ? std::numeric_limits<double>::max()
                         : part == REPROSUM_FLOAT16 ? 65504
                                                    : std::numeric_limits<float>::max();
  // Half leaves room for what the bins round.
  return total_of("asum", x, threads) < largest / 2;
}

template <class Integer>
i64 count_of_groups(const operand& keys) {
  Integer largest = 0;
  for (i64 i = 0, size = keys.size(); i < size; ++i) {
    Integer key;
    std::memcpy(&key, static_cast<const char*>(keys.data) + i * sizeof key, sizeof key);
    largest = std::max(largest, key);
  }
  return std::min<i64>(largest, std::numeric_limits<i64>::max() - 1) + 1;
}

// Spares a short call of group_sum the time that NumPy takes to find the largest key.
void count_groups(indexed_sum& operation, nb::handle given) {
  operand keys;
  if (!numpy_library::open(given, keys) || keys.is_swapped || !keys.is_contiguous()) return;
  if (keys.size() == 0 || keys.size() >= many_elements) return;
  if (keys.type->number == REPROSUM_INT32) operation.groups = count_of_groups<std::int32_t>(keys);
  if (keys.type->number == REPROSUM_INT64) operation.groups = count_of_groups<i64>(keys);
  operation.checks = true;
  // Python tells whether so large a key can be meant.
  if (operation.groups > many_elements) operation.groups.reset();
}

// Null where the result has to be converted, or the type refused.
const type_facts* result_type(const type_facts& usual, nb::handle dtype, const operand& out) {
  const type_facts* type = !dtype.is_none()      ? type_named(dtype)
                           : out.type != nullptr ? out.type
                                                 : &usual;
  const bool fits =
      type != nullptr && type->is_floating() && type->is_complex() == usual.is_complex();
  return fits && (out.type == nullptr || out.type == type) ? type : nullptr;
}

nb::tuple inputs_of(const call& it, bool has_two) {
  if (!it.bias.is_none()) return nb::make_tuple(it.x, it.y, it.bias);
  return has_two ? nb::make_tuple(it.x, it.y) : nb::make_tuple(it.x);
}

template <class Operation>
constexpr bool has_two_inputs =
    !std::is_same_v<Operation, reduction> && !std::is_same_v<Operation, scan>;

// Null if the call is not a usual one. Nothing has been written then.
template <class Library, class Operation>
nb::object usual_call(const Operation& operation, const call& it) {
  constexpr bool is_numpy = std::is_same_v<Library, numpy_library>;
  Library library;
  operand x;
  operand second;
  operand out;
  const operand& y = has_two_inputs<Operation> ? second : x;
  if (!library.open(it.x, x) || !x.type->is_floating()) return {};
  if (has_two_inputs<Operation> && (!library.open(it.y, second) || y.device != x.device)) return {};
  if (!it.out.is_none() && (!library.open(it.out, out) || out.device != x.device)) return {};
  const type_facts* type = result_type(operation.usual_type(*x.type), it.dtype, out);
  if (type == nullptr || !operation.takes(x, y)) return {};

  const integers shape = operation.shape(x.shape, y.shape);
  const runtime::place at = Library::place_of(x, it.how.threads);
  arrays all{x, y, out};
  nb::object result;
  nb::object bad_position;
  operand bias;
  if (std::is_same_v<Operation, matmul> && !it.bias.is_none()) {
    if (!library.open(it.bias, bias) || !matmul::takes_bias(bias, x, *type)) return {};
    matmul::check_bias(bias.shape, shape);
    all.bias = &bias;
  }
  if constexpr (!is_numpy && std::is_same_v<Operation, indexed_sum>) {
    if (operation.checks && at.device >= 0 && runtime::cuda::is_capturing(at)) return {};
    if (!operation.checks) {
      // A bad index leaves the output as it was, so without a check that has to be NaN.
      operand position;
      result = library.allocate(it.x, x, shape, *type, out, true);
      bad_position =
          library.allocate(it.x, x, {}, runtime::type_numbered(REPROSUM_INT64), position);
      all.bad_position = position.data;
    }
  }
  if (!it.out.is_none()) {
    if (out.shape != shape || !can_write<Operation>(all)) return {};
    // Once the terms are overwritten, it is too late to ask whether an infinity was among them.
    const bool overwrites = is_numpy && out.data == x.data;
    if (overwrites && (x.size() >= many_elements || !has_finite_sums(x, it.how.threads))) return {};
    // Autograd must know that what it may have saved is about to change.
    if (!is_numpy) torch->increment_version(it.out);
    result = nb::borrow(it.out);
  } else if (!result.is_valid()) {
    result = library.allocate(it.x, x, shape, *type, out);
  }

  bool is_finite = false;
  try {
    std::optional<torch_allocator> temporaries;
    if (at.device >= 0) temporaries.emplace(at);
    std::optional<nb::gil_scoped_release> release;
    if (at.device >= 0 || x.size() + y.size() + out.size() > few_elements) release.emplace();
    is_finite = operation.run(at, it.how.method, all);
  } catch (const too_many_axes&) {
    return {};
  }

  if constexpr (is_numpy) {
    if (result.is_none()) result = new_numpy_scalar(out.data, *type);
    if (!is_finite && (out.size() >= many_elements || !is_surely_finite(out, it.how.threads))) {
      from_package("_compute", "report")(
          Operation(operation), inputs_of(it, has_two_inputs<Operation>), result, it.how.threads);
    }
  }
  return result;
}

template <class Operation>
nb::object perform(const Operation& operation, const call& it) {
  nb::object result;
  if (is_plain_numpy_array(it.x)) {
    result = usual_call<numpy_library>(operation, it);
  } else if (torch_library::is_tensor(it.x) && torch_library::is_in_usual_state()) {
    result = usual_call<torch_library>(operation, it);
  }
  if (result.is_valid()) return result;
  return from_package("_compute", "unusual_call")(Operation(operation),
                                                  inputs_of(it, has_two_inputs<Operation>),
                                                  it.dtype, it.out, it.how.method, it.how.threads);
}

using any = nb::handle;

nb::object reduce(const char* name, any x, any axis, any keepdims, any ddof, any dtype, any out,
                  any method, any bins, any folds, any threads) {
  return perform(reduction(name, axis, keepdims, ddof),
                 {x, x, dtype, out, options_of(method, bins, folds, threads)});
}

nb::object cumsum(any x, any axis, any exclusive, any reverse, any dtype, any out, any method,
                  any bins, any folds, any threads) {
  return perform(scan(axis, exclusive, reverse),
                 {x, x, dtype, out, options_of(method, bins, folds, threads)});
}

nb::object dot_product(bool conjugates, any x, any y, any dtype, any out, any method, any bins,
                       any folds, any threads) {
  return perform(dot(conjugates), {x, y, dtype, out, options_of(method, bins, folds, threads)});
}

nb::object matrix_product(any x, any y, any bias, any dtype, any out, any method, any threads) {
  return perform(matmul(), {x, y, dtype, out, matmul_options_of(method, threads), bias});
}

nb::object sum_parts(bool by_key, any x, any indices, any num_groups, any check, any dtype,
                     any method, any bins, any folds, any threads) {
  indexed_sum operation(by_key, num_groups, check);
  if (by_key && !operation.groups && is_plain_numpy_array(x)) count_groups(operation, indices);
  return perform(operation,
                 {x, indices, dtype, nb::none(), options_of(method, bins, folds, threads)});
}

// The short way for the kernels of PyTorch's operators. None if the call is not a usual one.
template <class Operation>
nb::object usual_result(const Operation& operation, const nb::list& inputs, any dtype,
                        reprosum_method method, int threads) {
  if (!torch_library::is_in_usual_state()) return nb::none();
  const nb::object x = inputs[0];
  const nb::object y = inputs[inputs.size() > 1 ? 1 : 0];
  nb::object bias = nb::none();
  if (inputs.size() > 2) bias = inputs[2];
  const nb::object result =
      usual_call<torch_library>(operation, {x, y, dtype, nb::none(), {method, threads}, bias});
  return result.is_valid() ? result : nb::none();
}

// None may be any argument.
template <class... Arguments>
void define(nb::module_& module, const char* name, nb::object (*function)(Arguments...)) {
  module.def(name, function, (static_cast<void>(sizeof(Arguments)), nb::arg().none())...);
}

void use_torch(const nb::kwargs& it) {
  torch = new torch_functions{nb::cast<decltype(torch->types)>(it["types"]),
                              nb::cast<decltype(torch->usual_state)>(it["usual_state"]),
                              nb::cast<decltype(torch->is_unusual)>(it["is_unusual"]),
                              it["requires_grad"],
                              it["is_grad_enabled"],
                              it["to_dlpack"],
                              it["data_ptr"],
                              it["new_empty"],
                              it["new_full"],
                              it["increment_version"],
                              it["get_num_threads"],
                              it["current_stream"],
                              nb::borrow<nb::dict>(it["dtypes"])};
  torch_allocator::raw_allocate = nb::object(it["raw_allocate"]).release();
  torch_allocator::raw_release = nb::object(it["raw_release"]).release();
}

}  // namespace

void bind_calls(nb::module_& module) {
  define(module, "reduce", reduce);
  define(module, "cumsum", cumsum);
  define(module, "dot", dot_product);
  define(module, "matmul", matrix_product);
  define(module, "sum_parts", sum_parts);
  module.def("usual_result", usual_result<reduction>);
  module.def("usual_result", usual_result<matmul>);
  module.def("usual_result", usual_result<scan>);
  module.def("usual_result", usual_result<dot>);
  module.def("usual_result", usual_result<indexed_sum>);
  module.def("use_torch", use_torch);
  module.def("call_with_torch_allocator", [](const runtime::place& at, const nb::callable& work) {
    const torch_allocator temporaries(at);
    work();
  });
  module.def("is_surely_finite", is_surely_finite);
  module.def("has_finite_sums", has_finite_sums);
}

}  // namespace reprosum::python
