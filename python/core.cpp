// reprosum._core: the module itself, with accumulators, states and devices.
#include <reprosum/cpu/threads/float_mode.hpp>
#include <reprosum/version.hpp>

#include "operations.hpp"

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

nb::object call_in_default_float_mode(const nb::callable& function, const nb::tuple& arguments,
                                      const nb::dict& keywords) {
  const reprosum::detail::cpu::default_float_mode mode;
  return function(*arguments, **keywords);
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
      .def("write_value", [](const state& sum,
                             const operand& out) { sum.write_value(array_of(out).type, out.data); })
      .def("count", &state::count)
      .def("method", &state::method);
}

// An array of binned states, and their method.
using given_states = std::pair<operand, int>;

runtime::states::packed states_of(const given_states& given) {
  const auto& [all, how] = given;
  return {all.data, static_cast<std::uint64_t>(all.size()), how};
}

void bind_states(nb::module_& module) {
  namespace states = runtime::states;
  module.def("state_bytes", states::state_bytes);
  module.def(
      "row_states",
      [](const runtime::place& at, const operand& x, const std::vector<i64>& axes,
         const given_states& out) {
        states::of_rows(at.cpu, array_of(x), {static_cast<int>(axes.size()), axes.data()},
                        states_of(out), shape_of(out.first));
      },
      without_gil());
  module.def(
      "group_states",
      [](const runtime::place& at, const operand& x, const operand& keys, const given_states& out) {
        states::of_groups(at.cpu, array_of(x), array_of(keys), states_of(out));
      },
      without_gil());
  module.def(
      "merge_states",
      [](const given_states& into, const given_states& other) {
        states::merge(states_of(into), states_of(other));
      },
      without_gil());
  module.def(
      "state_values",
      [](const given_states& all, bool as_means, const operand& out) {
        states::write_values(states_of(all), as_means, array_of(out));
      },
      without_gil());
  module.def(
      "scan_from",
      [](const runtime::place& at, const operand& x, int axis, const given_states& starts,
         const operand& out) {
        states::scan_from(at.cpu, array_of(x), axis, states_of(starts), shape_of(starts.first),
                          array_of(out));
      },
      without_gil());
}

void bind_devices(nb::module_& module) {
  const nb::class_<runtime::place> place(module, "Place");
  module.def("on_cpu", on_cpu);
  module.def("on_cuda", [](int device, std::uintptr_t stream) {
    return runtime::place{reprosum::on_cpu(), device, at_address(stream), false};
  });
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
    } catch (const bad_axis& error) {
      const nb::object kind = nb::module_::import_("numpy.exceptions").attr("AxisError");
      PyErr_SetObject(kind.ptr(), kind(error.axis, error.rank).ptr());
    }
  });
  const nb::exception<too_many_axes> error(module, "TooManyAxes", PyExc_ValueError);
  module.attr("version") =
      nb::make_tuple(REPROSUM_VERSION_MAJOR, REPROSUM_VERSION_MINOR, REPROSUM_VERSION_PATCH);
  module.def("call_in_default_float_mode", call_in_default_float_mode);
  bind_operands(module);
  bind_operations(module);
  bind_calls(module);
  bind_aggregation(module);
  bind_layers(module);
  bind_accumulator(module);
  bind_states(module);
  bind_devices(module);
  bind_ranks(module);
}
