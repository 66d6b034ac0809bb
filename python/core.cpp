// reprosum._core: the runtime, on addresses that the Python side has worked out and keeps alive.
#include <cmath>
#include <limits>
#include <memory>
#include <string_view>

#include <reprosum/cpu/threads/float_mode.hpp>
#include <reprosum/version.hpp>

#include "operands.hpp"

namespace runtime = reprosum::runtime;

namespace {

using namespace reprosum::python;

constexpr reprosum::isa instruction_sets[] = {reprosum::isa::avx512, reprosum::isa::avx2,
                                              reprosum::isa::neon, reprosum::isa::portable};

runtime::place on_cpu(int threads, const std::string& set_name) {
  for (const reprosum::isa set : instruction_sets) {
    if (set_name == name_of(set)) return {reprosum::on_cpu(threads, set)};
  }
  return {reprosum::on_cpu(threads)};
}

// The default sum of a contiguous array of floats or doubles, or else None. It spares short arrays
// the time that describing them in Python takes.
nb::object quick_sum(nb::handle x) {
  Py_buffer view;
  if (PyObject_GetBuffer(x.ptr(), &view, PyBUF_ANY_CONTIGUOUS | PyBUF_FORMAT) != 0) {
    PyErr_Clear();
    return nb::none();
  }
  const std::unique_ptr<Py_buffer, void (*)(Py_buffer*)> owner(&view, PyBuffer_Release);
  const std::string_view format = view.format;
  if (format != "d" && format != "f") return nb::none();
  constexpr Py_ssize_t too_short_to_release = 8192;
  std::optional<nb::gil_scoped_release> release;
  if (view.len > too_short_to_release) release.emplace();
  const double total = runtime::quick_sum(
      view.buf, static_cast<std::uint64_t>(view.len / view.itemsize), format == "d");
  release.reset();
  // Python would have to narrow it, which gives zero where subnormals are flushed.
  const bool is_subnormal = total != 0 && std::abs(total) < std::numeric_limits<float>::min();
  if (format == "f" && is_subnormal) return nb::none();
  return nb::float_(total);
}

// The operand in a DLPack capsule, and what keeps its memory alive.
nb::tuple open_capsule(const nb::ndarray<nb::ro>& tensor, const std::string& type) {
  const integers shape(tensor.shape_ptr(), tensor.shape_ptr() + tensor.ndim());
  const integers strides(tensor.stride_ptr(), tensor.stride_ptr() + tensor.ndim());
  const nb::capsule owner(new nb::ndarray<nb::ro>(tensor),
                          [](void* it) noexcept { delete static_cast<nb::ndarray<nb::ro>*>(it); });
  return nb::make_tuple(
      operand{reinterpret_cast<std::uintptr_t>(tensor.data()), type, shape, strides, false}, owner);
}

// `bad_position` is the address of 8 bytes on the GPU, or 0 on the CPU. A check waits and throws,
// except in a graph, where it becomes an assertion.
void sum_parts(const runtime::place& at, bool by_key, const operand& x, const operand& indices,
               const operand& out, std::uintptr_t bad_position, bool checks, int how) {
  const auto kind = by_key ? runtime::indices_are::keys : runtime::indices_are::offsets;
  const bool waits = bad_position == 0 || (checks && !runtime::cuda::is_capturing(at));
  auto* position = static_cast<std::uint64_t*>(waits ? nullptr : at_address(bad_position));
  runtime::sum_parts(at, kind, array_of(x), array_of(indices), array_of(out), position, how);
  if (checks && !waits) runtime::cuda::assert_no_position(at, kind, position);
}

nb::object call_in_default_float_mode(const nb::callable& function, const nb::tuple& arguments,
                                      const nb::dict& keywords) {
  const reprosum::detail::cpu::default_float_mode mode;
  return function(*arguments, **keywords);
}

void bind_operations(nb::module_& module) {
  const nb::class_<runtime::place> place(module, "Place");
  module.def("on_cpu", on_cpu);
  module.def("on_cuda", [](int device, std::uintptr_t stream) {
    return runtime::place{reprosum::on_cpu(), device, at_address(stream), false};
  });
  module.def("method_number", [](bool is_exact, bool has_float_bins, int folds) {
    return runtime::checked_method(is_exact ? REPROSUM_EXACT
                                            : runtime::binned_method(has_float_bins, folds));
  });
  module.def("call_in_default_float_mode", call_in_default_float_mode);
  module.def("quick_sum", quick_sum);
  module.def("open_capsule", open_capsule, nb::arg().noconvert(), nb::arg());
  module.def(
      "reduce",
      [](const runtime::place& at, int what, const operand& x, const std::optional<operand>& y,
         const integers& axes, const operand& out, int how, std::uint64_t ddof) {
        const runtime::array second = array_of(y ? *y : x);
        runtime::reduce(at, what, array_of(x), y ? &second : nullptr, axes_of(axes), array_of(out),
                        how, ddof);
      },
      nb::arg(), nb::arg(), nb::arg(), nb::arg().none(), nb::arg(), nb::arg(), nb::arg(), nb::arg(),
      without_gil());
  module.def(
      "scan",
      [](const runtime::place& at, const operand& x, int axis, const operand& out, bool reversed,
         int how) {
        using reprosum::prefix;
        runtime::scan(at, array_of(x), axis, array_of(out),
                      reversed ? prefix::reversed : prefix::inclusive, how);
      },
      without_gil());
  module.def(
      "multiply",
      [](const runtime::place& at, const operand& a, const operand& b, const operand& c) {
        runtime::multiply(at, 1, array_of(a), array_of(b), 0, array_of(c));
      },
      without_gil());
  module.def("sum_parts", sum_parts, without_gil());
}

void bind_accumulator(nb::module_& module) {
  using state = runtime::any_accumulator;
  nb::class_<state>(module, "State")
      .def(nb::init<int>())
      .def_static(
          "of",
          [](const runtime::place& at, const operand& x, int how) {
            state sum(how);
            sum.add(at, array_of(x));
            return sum;
          },
          without_gil())
      .def_static(
          "from_bytes",
          [](const nb::bytes& saved) { return state::from_bytes(saved.c_str(), saved.size()); })
      .def("to_bytes",
           [](const state& sum) {
             const std::vector<unsigned char> saved = sum.to_bytes();
             return nb::bytes(saved.data(), saved.size());
           })
      .def("merge", &state::merge)
      .def("write_value",
           [](const state& sum, const operand& out) {
             sum.write_value(array_of(out).type, data_of(out));
           })
      .def("count", &state::count)
      .def("method", &state::method);
}

void bind_states(nb::module_& module) {
  namespace states = runtime::states;
  module.def("state_bytes", states::state_bytes);
  module.def(
      "row_states",
      [](const runtime::place& at, const operand& x, const integers& axes, const operand& out,
         int how) {
        states::of_rows(at.cpu, array_of(x), axes_of(axes), data_of(out), shape_of(out), how);
      },
      without_gil());
  module.def(
      "group_states",
      [](const runtime::place& at, const operand& x, const operand& keys,
         std::uint64_t first_position, std::uintptr_t out, std::uint64_t groups, int how) {
        states::of_groups(at.cpu, array_of(x), array_of(keys), first_position, at_address(out),
                          groups, how);
      },
      without_gil());
  module.def(
      "accumulate_states",
      [](std::uintptr_t all, std::uint64_t rows, std::uint64_t length, int how) {
        states::accumulate(at_address(all), rows, length, how);
      },
      without_gil());
  module.def(
      "state_values",
      [](std::uintptr_t all, bool as_means, const operand& out, int how) {
        states::write_values(at_address(all), as_means, array_of(out), how);
      },
      without_gil());
  module.def(
      "scan_from",
      [](const runtime::place& at, const operand& x, int axis, const operand& starts,
         const operand& out, int how) {
        states::scan_from(at.cpu, array_of(x), axis, data_of(starts), shape_of(starts),
                          array_of(out), how);
      },
      without_gil());
}

void bind_devices(nb::module_& module) {
  module.def("instruction_sets", [] {
    std::vector<std::string> names;
    for (const reprosum::isa set : instruction_sets) {
      if (is_supported(set)) names.emplace_back(name_of(set));
    }
    return names;
  });
  module.def("why_no_cuda", runtime::cuda::why_missing);
  module.def("cuda_devices", runtime::cuda::device_names);
  module.def("time_cuda_sums", runtime::cuda::time_sums, without_gil());
}

}  // namespace

// NOLINTNEXTLINE(performance-unnecessary-value-param): nanobind's macro declares the parameter
NB_MODULE(_core, module) {
  // Other libraries keep objects alive past the interpreter's end, which is no leak of ours.
  nb::set_leak_warnings(false);
  nb::register_exception_translator([](const std::exception_ptr& thrown, void* /*payload*/) {
    try {
      std::rethrow_exception(thrown);
    } catch (const runtime::unsupported& error) {
      PyErr_SetString(PyExc_TypeError, error.what());
    }
  });
  module.attr("version") =
      nb::make_tuple(REPROSUM_VERSION_MAJOR, REPROSUM_VERSION_MINOR, REPROSUM_VERSION_PATCH);
  bind_operations(module);
  bind_accumulator(module);
  bind_states(module);
  bind_devices(module);
  bind_ranks(module);
}
