// The shared sums of reprosum_mpi.h.
#include <reprosum_mpi.h>

#include <reprosum/comm/mpi/shared_exchange.hpp>

#include "c_support.hpp"

struct reprosum_mpi_shared {
  reprosum::detail::comm::shared_exchange work;
};

namespace {

using namespace reprosum::c;
namespace detail = reprosum::detail;
namespace runtime = reprosum::runtime;
using detail::comm::shared_array;
using detail::comm::totals_for;

shared_array shared_array_of(const reprosum_array* given, const char* name) {
  const runtime::array it = array_of(given, name);
  const detail::type_facts& type = runtime::type_numbered(it.type);
  if (!type.is_floating() || size_of(type.part) < sizeof(float))
    throw runtime::unsupported(
        std::string("shared sums take floats, doubles and complex numbers, not ") + type.name);
  return shared_array::of(it.data, type.part, type.is_complex(), it.shape, name);
}

std::vector<detail::i64> ids_of(const reprosum_array* given) {
  const runtime::array it = array_of(given, "ids");
  if (it.type != REPROSUM_INT64 && it.type != REPROSUM_UINT64 && it.type != REPROSUM_INT32 &&
      it.type != REPROSUM_UINT32)
    throw runtime::unsupported("ids must be integers of 32 or 64 bits");
  if (it.shape.rank() != 1)
    detail::refuse_argument("the ids must have one axis, not the shape " + it.shape.text());
  const auto count = static_cast<detail::u64>(it.shape.extent(0));
  detail::comm::shared_layout::check_count(count, "contributions");
  std::vector<detail::i64> ids(static_cast<std::size_t>(count));
  if (!ids.empty()) detail::check_not_null(it.data, "ids");
  for (std::size_t i = 0; i < ids.size(); ++i) {
    const detail::i64 at = static_cast<detail::i64>(i) * it.shape.stride(0);
    ids[i] = it.type == REPROSUM_INT32    ? detail::load_element<detail::i32>(it.data, at)
             : it.type == REPROSUM_UINT32 ? detail::load_element<detail::u32>(it.data, at)
                                          : detail::load_element<detail::i64>(it.data, at);
  }
  return ids;
}

template <class Plan>
auto& work_of(Plan* plan) {
  if (plan == nullptr) detail::refuse_argument("the plan has not been made, or has been freed");
  return plan->work;
}

reprosum_status end(reprosum_mpi_shared* plan, totals_for target, const reprosum_array* out) {
  return guarded(
      [&] { work_of(plan).end(target, [&] { return shared_array_of(out, "output"); }); });
}

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

reprosum_status reprosum_mpi_shared_new(MPI_Comm ranks, const reprosum_executor* where,
                                        const reprosum_array* ids, reprosum_mpi_shared** made) {
  return guarded([&] {
    auto* plan =
        new reprosum_mpi_shared{{ranks, [&](reprosum::on_cpu& chosen) {
                                   given(made, "result");
                                   if (where != nullptr && where->place.device >= 0)
                                     throw runtime::unsupported("shared sums run on the CPU");
                                   if (where != nullptr) chosen = where->place.cpu;
                                   return ids_of(ids);
                                 }}};
    *made = plan;  // NOLINT(clang-analyzer-core.NullDereference): then making the plan has thrown
  });
}

void reprosum_mpi_shared_free(reprosum_mpi_shared* plan) { delete plan; }

reprosum_status reprosum_mpi_shared_nodes(const reprosum_mpi_shared* plan,
                                          reprosum_mpi_nodes* found) {
  return guarded([&] {
    const detail::comm::shared_layout& it = work_of(plan).layout();
    given(found, "result") = {it.ids.size(), it.interior,     it.owned,
                              it.ids.data(), it.nodes.size(), it.nodes.data()};
  });
}

reprosum_status reprosum_mpi_shared_begin(reprosum_mpi_shared* plan, const reprosum_array* values) {
  return guarded([&] { work_of(plan).begin([&] { return shared_array_of(values, "values"); }); });
}

reprosum_status reprosum_mpi_shared_end(reprosum_mpi_shared* plan, const reprosum_array* out) {
  return end(plan, totals_for::contributions, out);
}

reprosum_status reprosum_mpi_shared_end_by_node(reprosum_mpi_shared* plan,
                                                const reprosum_array* out) {
  return end(plan, totals_for::nodes, out);
}

reprosum_status reprosum_mpi_shared_sum(reprosum_mpi_shared* plan, const reprosum_array* values,
                                        const reprosum_array* out) {
  const reprosum_status status = reprosum_mpi_shared_begin(plan, values);
  return status != REPROSUM_OK ? status : reprosum_mpi_shared_end(plan, out);
}

reprosum_status reprosum_mpi_shared_sum_by_node(reprosum_mpi_shared* plan,
                                                const reprosum_array* values,
                                                const reprosum_array* out) {
  const reprosum_status status = reprosum_mpi_shared_begin(plan, values);
  return status != REPROSUM_OK ? status : reprosum_mpi_shared_end_by_node(plan, out);
}

}  // extern "C"
#pragma GCC visibility pop
