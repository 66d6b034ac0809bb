// The runtime's aggregations. reprosum._aggregation prepares their arrays and makes their results.
#include <nanobind/ndarray.h>
#include <list>
#include <reprosum/problem/slices/statistic.hpp>

#include "operands.hpp"
#include "runtime/aggregation.hpp"
#include "runtime/covariance.hpp"

namespace reprosum::python {
namespace {

// Reads the members of runtime::aggregation from a dict that has their names, and keeps what they
// point to. One that is absent or None has its default.
class described_call {
 public:
  explicit described_call(const nb::dict& given) {
    for (const auto [key, value] : given) {
      if (!value.is_none()) take(nb::borrow<nb::str>(key).c_str(), value);
    }
    call.prefix_kind = detail::prefix_of(is_exclusive_, is_reversed_);
  }

  described_call(const described_call&) = delete;
  described_call& operator=(const described_call&) = delete;

  runtime::aggregation call;

 private:
  void take(std::string_view name, nb::handle value) {
    const auto is = [&](std::string_view wanted, auto& member) {
      if (name == wanted) member = nb::cast<std::remove_reference_t<decltype(member)>>(value);
      return name == wanted;
    };
    const auto is_array = [&](std::string_view wanted, auto& member) {
      if (name == wanted) member = array_of(operands_.emplace_back(nb::cast<operand>(value)));
      return name == wanted;
    };
    if (is("axes", axes_)) {
      call.axes = {static_cast<int>(axes_.size()), axes_.data()};
    } else if (!(is_array("x", call.x) || is_array("y", call.y) || is_array("mask", call.mask) ||
                 is_array("indices", call.indices) || is_array("bounds", call.bounds) ||
                 is_array("columns", call.columns) || is("statistic", call.statistic) ||
                 is("mask_hides", call.mask_hides) || is("skips_nan", call.skips_nan) ||
                 is("ddof", call.ddof) || is("min_count", call.min_count) ||
                 is("initial", call.initial) || is("grouping", call.grouping) ||
                 is("axis", call.axis) || is("size", call.size) || is("no_group", call.no_group) ||
                 is("exclusive", is_exclusive_) || is("reverse", is_reversed_))) {
      detail::refuse_argument("an aggregation has no " + std::string(name));
    }
  }

  std::list<operand> operands_;
  std::vector<i64> axes_;
  bool is_exclusive_ = false;
  bool is_reversed_ = false;
};

// A check waits and throws, except in a graph, where it becomes an assertion. `spare` is 8 bytes on
// the GPU for a call with indices.
void aggregate(const runtime::place& at, const nb::dict& given, const operand& out,
               const std::optional<operand>& spare, bool checks) {
  const described_call it(given);
  const nb::gil_scoped_release release;
  const bool waits = at.device < 0 || !spare || (checks && !runtime::cuda::is_capturing(at));
  auto* position = static_cast<detail::u64*>(waits ? nullptr : spare->data);
  runtime::aggregate(at, it.call, array_of(out), position);
  const bool has_keys =
      it.call.grouping == REPROSUM_BY_KEY || it.call.grouping == REPROSUM_CUMULATIVE_BY_KEY;
  if (checks && !waits)
    runtime::cuda::assert_no_position(
        at, has_keys ? runtime::indices_are::keys : runtime::indices_are::offsets, position);
}

detail::u64 aggregate_all_pairs(const runtime::place& at, const nb::dict& given,
                                const operand& out) {
  const described_call it(given);
  const nb::gil_scoped_release release;
  return runtime::aggregate_all_pairs(at.cpu, it.call, array_of(out));
}

template <class T>
nb::object as_numpy(std::vector<T>&& values) {
  auto* owned = new std::vector<T>(std::move(values));
  const nb::capsule owner(owned,
                          [](void* it) noexcept { delete static_cast<std::vector<T>*>(it); });
  return nb::ndarray<nb::numpy, T>(owned->data(), {owned->size()}, owner).cast();
}

nb::tuple partial_sums(const runtime::place& at, const nb::dict& given,
                       const std::vector<i64>& shape) {
  const described_call it(given);
  runtime::partial::sums found;
  {
    const nb::gil_scoped_release release;
    found = runtime::partial::of(at.cpu, it.call,
                                 {static_cast<int>(shape.size()), shape.data(), nullptr});
  }
  nb::list fields;
  for (auto& field : found.fields)
    fields.append(nb::make_tuple(field.place, field.size, as_numpy(std::move(field.digits))));
  return nb::make_tuple(as_numpy(std::move(found.counts)), fields);
}

// Contiguous, with a row for each result.
const i64* rows_of(const operand& it, i64 rows) {
  if (array_of(it).type != REPROSUM_INT64 || it.rank() != 2 || it.shape[0] != rows ||
      !it.is_contiguous())
    detail::refuse_argument("partial sums must be contiguous int64, with a row for each result");
  return static_cast<const i64*>(it.data);
}

void finish_sums(const nb::dict& given, const operand& counts,
                 const std::vector<std::pair<int, operand>>& fields, const operand& out) {
  const described_call it(given);
  std::vector<runtime::partial::field<const i64*>> all;
  for (const auto& [place, digits] : fields) {
    const i64* data = rows_of(digits, out.size());
    all.push_back({place, static_cast<int>(digits.shape[1]), data});
  }
  const nb::gil_scoped_release release;
  runtime::partial::finish(it.call, rows_of(counts, out.size()), all, array_of(out));
}

void sort_by_key(const runtime::place& at, const operand& keys, std::optional<i64> no_group,
                 const operand& order, const operand& offsets) {
  runtime::sort_by_key(at.cpu, array_of(keys), no_group, static_cast<i64*>(order.data),
                       static_cast<i64*>(offsets.data),
                       static_cast<detail::u64>(offsets.size() - 1));
}

}  // namespace

void bind_aggregation(nb::module_& module) {
  nb::dict statistics;
  for (const auto& row : detail::slices::statistics)
    statistics[row.name] = static_cast<int>(row.number);
  module.attr("statistics") = statistics;
  const std::pair<const char*, int> kinds[] = {
      {"axes", REPROSUM_ALONG_AXES},
      {"keys", REPROSUM_BY_KEY},
      {"segments", REPROSUM_BY_SEGMENT},
      {"bins", REPROSUM_BY_BIN},
      {"rolling", REPROSUM_ROLLING},
      {"centred", REPROSUM_CENTRED},
      {"windows", REPROSUM_WINDOWS},
      {"prefixes", REPROSUM_CUMULATIVE},
      {"key_prefixes", REPROSUM_CUMULATIVE_BY_KEY},
      {"segment_prefixes", REPROSUM_CUMULATIVE_BY_SEGMENT}};
  nb::dict groupings;
  for (const auto& [name, number] : kinds) groupings[name] = number;
  module.attr("groupings") = groupings;
  module.def("aggregate", aggregate, nb::arg(), nb::arg(), nb::arg(), nb::arg().none(), nb::arg());
  module.def("aggregate_all_pairs", aggregate_all_pairs);
  module.def("partial_sums", partial_sums);
  module.def("finish_sums", finish_sums);
  module.def("sort_by_key", sort_by_key, nb::arg(), nb::arg(), nb::arg().none(), nb::arg(),
             nb::arg(), without_gil());
}

}  // namespace reprosum::python
