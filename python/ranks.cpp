// The messages of reprosum.mpi and reprosum.distributed, whose engines are on the Python side.
#include <nanobind/stl/function.h>

#include <reprosum/comm/arrays.hpp>
#include <reprosum/comm/integer_protocol.hpp>

#include "operands.hpp"
#include "runtime/problems.hpp"
#include "runtime/shares.hpp"

namespace reprosum::python {
namespace {

namespace ranks = detail::comm;
namespace shares = runtime::shares;
using comm::message;

std::uintptr_t address_of(void* memory) { return reinterpret_cast<std::uintptr_t>(memory); }

// The address, how many states, the bytes of each, and their kind.
auto buffer_of(void* states, std::size_t count, const comm::state_kind& kind) {
  comm::kind_with_id(kind.id) = &kind;
  return std::tuple(address_of(states), count, kind.bytes, int{kind.id});
}

// Kind 0 stands for a header.
void merge_buffers(std::uint8_t id, std::uintptr_t into, std::uintptr_t other, std::size_t size) {
  if (id == 0) return message::merge_headers(at_address(into), at_address(other));
  const comm::state_kind& kind = *comm::kind_with_id(id);
  for (std::size_t at = 0; at < size; at += kind.bytes) {
    kind.merge(at_address(into + at), at_address(other + at));
  }
}

void pack_total(message& own, const runtime::place& at, int what, const operand& x,
                const std::optional<operand>& y, const operand& out, int how) {
  const runtime::array second = array_of(y ? *y : x);
  shares::pack_total(own, at, what, array_of(x), y ? &second : nullptr, array_of(out), how);
}

}  // namespace

void bind_ranks(nb::module_& module) {
  const nb::exception<rank_error> error(module, "RankError", PyExc_RuntimeError);
  nb::class_<message>(module, "Parcel")
      .def("__init__", [](message* self) { new (self) message(comm::usual_room); })
      .def("pack_accumulators", shares::pack_accumulators)
      .def("unpack_accumulators", shares::unpack_accumulators)
      .def("pack_total", pack_total, nb::arg(), nb::arg(), nb::arg(), nb::arg().none(), nb::arg(),
           nb::arg(), without_gil())
      .def(
          "pack_cumsum",
          [](message& own, const runtime::place& at, const operand& x, const operand& out,
             int how) { shares::pack_cumsum(own, at, array_of(x), array_of(out), how); },
          without_gil())
      .def("pack_array",
           [](message& own, const operand& x, const operand& out, int how) {
             return comm::pack_array(own, shares::claim_of_array(array_of(x), how),
                                     shares::kind_of(how), x.data, out.data);
           })
      .def("mark_failed", &message::mark_failed)
      .def("envelope",
           [](message& own) { return std::pair(address_of(own.envelope()), own.header_bytes()); })
      .def("states", [](message& own) { return buffer_of(own.state(0), own.count(), own.kind()); })
      .def("has_states_outside", &message::has_states_outside)
      .def("sizes_differ", [](const message& all) { return all.agreed().sizes_differ(); })
      .def("check", &message::check)
      .def("check_capacity", &message::check_capacity)
      .def("merge_by_integers",
           [](message& own,
              const std::function<void(bool, std::uintptr_t, std::size_t)>& allreduce) {
             comm::merge_by_integers(own, [&](comm::integer_op op, auto* words, std::size_t n) {
               allreduce(op == comm::integer_op::sum, address_of(words), n);
             });
           })
      .def("write_values", [](message& all, const operand& out) {
        const runtime::array values = array_of(out);
        all.write_values(runtime::output_of(values, runtime::is_complex(values.type)));
      });
  module.def("state_buffer", [](runtime::any_accumulator& sum) {
    return buffer_of(sum.words(), 1, shares::kind_of(sum.method()));
  });
  module.def("merge_buffers", merge_buffers);
  module.def(
      "finish_cumsum",
      [](const runtime::place& at, const operand& x, const operand& out, std::uintptr_t lower,
         int how) {
        shares::finish_cumsum(at, array_of(x), array_of(out), at_address(lower), how);
      },
      without_gil());
}

}  // namespace reprosum::python
