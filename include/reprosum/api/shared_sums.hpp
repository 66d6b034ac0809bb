// Sums over the nodes that MPI ranks share.
#pragma once

#include "../comm/mpi/shared_exchange.hpp"
#include "arguments.hpp"
#include "array_view.hpp"

namespace reprosum {
namespace detail::comm {

template <class T>
shared_array shared_array_of(T* data, const strided_shape& shape, const char* name) {
  static_assert(std::is_floating_point_v<part_t<T>> && is_real<part_t<T>>,
                "reprosum: shared sums take float, double and complex numbers of those");
  return shared_array::of(data, type_of<part_t<T>>, is_complex<T>, shape, name);
}

template <class T>
shared_array shared_array_of(const array_view<T>& view, u64 components, const char* name) {
  const strided_shape shape = view.shape();
  if (shape.rank() != 1 || components == 1) {
    if (components != 1)
      refuse_argument("a matrix says how many components it has, so leave that count out");
    return shared_array_of(view.data(), shape, name);
  }
  const auto size = static_cast<u64>(shape.extent(0));
  if (components == 0 || size % components != 0) {
    refuse_argument("the " + std::to_string(size) + " elements of a shared sum's " + name +
                    " are not rows of " + std::to_string(components) + " components");
  }
  const i64 extents[] = {static_cast<i64>(size / components), static_cast<i64>(components)};
  const i64 strides[] = {shape.stride(0) * extents[1], shape.stride(0)};
  return shared_array_of(view.data(), strided_shape(2, extents, strides), name);
}

template <class T, bool has_strides>
shared_array shared_array_of(const range_view<T, has_strides>& range, u64 components,
                             const char* name) {
  // A range leaves out its axes of one element, so it cannot tell one row from one column.
  if (range.rank > 1) {
    refuse_argument(std::string("give the matrix of the ") + name +
                    " as an array_view, with a row for each id and a column for each component");
  }
  return shared_array_of(array_view(range.data, range.size, range.step()), components, name);
}

template <class Values>
shared_array shared_input(const Values& values, u64 components) {
  if constexpr (is_array_view<Values>) {
    return shared_array_of(values, components, "values");
  } else {
    return shared_array_of(input_range(values), components, "values");
  }
}

template <class Out>
shared_array shared_output(Out& out, u64 components) {
  if constexpr (is_array_view<std::remove_const_t<Out>>) {
    static_assert(!std::is_const_v<std::remove_pointer_t<decltype(out.data())>>,
                  "reprosum: the output must not be const");
    return shared_array_of(out, components, "output");
  } else {
    return shared_array_of(output_range(out), components, "output");
  }
}

template <class Values>
using has_tuple_size = typename std::tuple_size<Values>::value_type;

// A std::array is the usual owner that has no destructor.
template <class Values>
inline constexpr bool may_own_elements =
    !is_array_view<Values> &&
    (!std::is_trivially_destructible_v<Values> || ranges::is_detected<has_tuple_size, Values>);

}  // namespace detail::comm

namespace mpi {

/// A plan for sums by global id, as in finite-element assembly. Each total is the true sum of all
/// ranks' contributions with that id, rounded once.
///
/// Making it, its sums, and destroying it are collective. If one rank's arguments are bad, all
/// ranks throw and nothing is written. One thread at a time may use it.
///
/// Values and outputs are ranges with `components` numbers for each id, side by side, or
/// array_views with a row for each id and a column for each component. They may overlap.
class shared_sums {
 public:
  /// `ids` is a range of integers, one for each of this rank's contributions. `where` does the
  /// sums.
  template <class Ids>
  shared_sums(MPI_Comm ranks, const Ids& ids, const on_cpu& where = on_cpu(1))
      : work_(std::make_unique<detail::comm::shared_exchange>(ranks, [&](on_cpu& chosen) {
          auto view = detail::input_range(ids);
          static_assert(std::is_integral_v<typename decltype(view)::element>,
                        "reprosum: ids must be integers");
          detail::line_up(view);
          detail::comm::shared_layout::check_count(view.size, "contributions");
          if (view.size != 0) detail::check_not_null(view.data, "ids");
          std::vector<std::int64_t> all(static_cast<std::size_t>(view.size));
          for (std::size_t i = 0; i < all.size(); ++i) all[i] = static_cast<std::int64_t>(view[i]);
          chosen = where;
          return all;
        })) {}

  template <class Id>
  shared_sums(MPI_Comm ranks, const Id* ids, std::uint64_t n, const on_cpu& where = on_cpu(1))
      : shared_sums(ranks, detail::range_view(ids, n), where) {}

  /// Gives each contribution the total of its id.
  template <class Values, class Out>
  void sum(const Values& values, Out&& out, std::uint64_t components = 1) {
    begin(values, components);
    end(out);
  }

  /// Gives each of this rank's nodes its total.
  template <class Values, class Out>
  void sum_by_node(const Values& values, Out&& out, std::uint64_t components = 1) {
    begin(values, components);
    end_by_node(out);
  }

  /// Reads the contributions to shared nodes, and sends their sums. The others are read by the end,
  /// so they may be computed meanwhile. The end also throws this call's errors.
  template <class Values>
  void begin(const Values& values, std::uint64_t components = 1) {
    components_ = components;
    work_->begin([&] { return detail::comm::shared_input(values, components); });
  }

  /// The values must last until the end.
  template <class Values,
            std::enable_if_t<!std::is_reference_v<Values> &&
                                 detail::comm::may_own_elements<std::remove_const_t<Values>>,
                             int> = 0>
  void begin(Values&& temporary, std::uint64_t components = 1) = delete;

  template <class Out>
  void end(Out&& out) {
    end(detail::comm::totals_for::contributions, out);
  }

  template <class Out>
  void end_by_node(Out&& out) {
    end(detail::comm::totals_for::nodes, out);
  }

  /// The id of each of this rank's nodes, which are its distinct ids.
  [[nodiscard]] const std::vector<std::int64_t>& node_ids() const { return work_->layout().ids; }
  /// The node of each contribution.
  [[nodiscard]] const std::vector<std::uint32_t>& nodes() const { return work_->layout().nodes; }
  /// So many nodes come first that no other rank has.
  [[nodiscard]] std::size_t interior_nodes() const { return work_->layout().interior; }
  /// So many come first that this rank owns. Each id has one owner, so a dot product takes these.
  [[nodiscard]] std::size_t owned_nodes() const { return work_->layout().owned; }

 private:
  template <class Out>
  void end(detail::comm::totals_for target, Out& out) {
    work_->end(target, [&] { return detail::comm::shared_output(out, components_); });
  }

  std::unique_ptr<detail::comm::shared_exchange> work_;
  std::uint64_t components_ = 1;
};

}  // namespace mpi
}  // namespace reprosum
