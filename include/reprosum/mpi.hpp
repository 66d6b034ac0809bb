// Sums with the same bits on any number of MPI ranks, and all of reprosum.hpp.
//
// All but datatype() and op() are collective: every rank of the communicator makes the same call.
// If one rank's arguments are bad, all ranks throw and nothing is written. docs/ranks.md says which
// disagreements between ranks are caught as well.
#pragma once

#include "api/collectives.hpp"
#include "comm/mpi/arrays.hpp"
#include "comm/mpi/request.hpp"
#include "reprosum.hpp"

namespace reprosum::detail::comm {

template <class Fields>
void reduce_to(MPI_Comm comm, int root, std::size_t room, Fields&& fields) {
  const mpi_ranks ranks(comm);
  message all = ranks.merge(room, [&](message& own) {
    pack_accumulators(own, view_of_fields(fields), root);
    ranks.check_root(root);
  });
  if (ranks.rank == root) unpack_accumulators(all, view_of_fields(fields));
}

// With no root, every rank gets the result.
template <class Fields>
mpi::request start_merge(MPI_Comm comm, std::optional<int> root, std::size_t room,
                         Fields&& fields) {
  const mpi_ranks ranks(comm);
  // The request outlives the object that the view is made from, which may be a view itself.
  const auto sums = std::make_shared<decltype(view_of_fields(fields))>(nullptr, 0);
  const auto pack = [&](message& own) {
    *sums = view_of_fields(fields);
    pack_accumulators(own, *sums, root.value_or(every_rank));
    if (root) ranks.check_root(*root);
  };
  const bool gets_result = root.value_or(ranks.rank) == ranks.rank;
  return mpi::request(std::make_unique<pending_merge>(ranks, room, pack, [=](message& all) {
    if (gets_result) unpack_accumulators(all, *sums);
  }));
}

template <class Method, class Executor, class In, class Out>
void cumsum(MPI_Comm comm, const Executor& where, const In& x, Out&& out) {
  accumulator<Method> start;
  std::optional<range_scan<Executor, In, std::remove_reference_t<Out>>> scan;
  const std::vector<u64> lower = mpi_ranks(comm).merge_lower_ranks(sizeof start, [&](message& own) {
    void* state = own.open(claim_of<range_element_t<In>>(operation::cumsum), kind_of<Method>(), 1);
    check(scan.emplace(x, out).problem(Method{}));
    accumulate_range(where, *static_cast<accumulator<Method>*>(state), input_range(x));
  });
  std::memcpy(static_cast<void*>(&start), lower.data(), sizeof start);
  scan->run_from(where, start);  // NOLINT(bugprone-unchecked-optional-access): or the merge threw
}

template <class Method, class T>
void sum_columns(void* block, u64 lines, u64 width, void* sums) {
  reprosum::sum(on_cpu(1), array_view(static_cast<const T*>(block), {lines, width}), 0,
                array_view(static_cast<T*>(sums), width), Method{});
}

template <class Method, class In, class Out>
void allreduce_elements(MPI_Comm comm, const In& x, Out&& out) {
  using T = range_element_t<In>;
  std::optional<range_line<const T>> terms;
  std::optional<range_line<T>> sums;
  allreduce_array(mpi_ranks(comm), [&] {
    auto from = input_range(x);
    auto to = output_range(out);
    line_up(from, to, "output");
    return array_sum{
        input_of<Method>(terms.emplace(from, spacing::contiguous, "input").data()).data,
        sums.emplace(to, spacing::contiguous, "output").data(),
        claim_of<T>(operation::arrays, from.size, from.order), kind_of<Method>(),
        sum_columns<Method, stored_t<part_t<T>>>};
  });
  sums->write_back();  // NOLINT(bugprone-unchecked-optional-access): or the call threw
}

}  // namespace reprosum::detail::comm

namespace reprosum::mpi {

using communicator = MPI_Comm;

/// The datatype of one accumulator, for MPI's own calls. MPI_Finalize frees it.
template <class Method = default_method>
[[nodiscard]] MPI_Datatype datatype() {
  static_assert(sizeof(accumulator<Method>) == sizeof(detail::counted_state<Method>));
  detail::comm::check_mpi_is_running();
  return detail::comm::mpi_handles::get().of_states(detail::comm::kind_of<Method>());
}

/// The operator that merges accumulators, for the datatype of any method. MPI_Finalize frees it.
[[nodiscard]] inline MPI_Op op() {
  detail::comm::check_mpi_is_running();
  return detail::comm::mpi_handles::get().op();
}

#include "api/public_forms.inc"

/// As allreduce, but only the root's accumulators change.
template <class Method>
void reduce(MPI_Comm ranks, int root, accumulator<Method>& running) {
  detail::comm::reduce_to(ranks, root, sizeof running, detail::range_view(&running, 1));
}

template <class Method>
void reduce(MPI_Comm ranks, int root, accumulator<Method>* fields, std::uint64_t count) {
  detail::comm::reduce_to(ranks, root, detail::comm::usual_room, detail::range_view(fields, count));
}

template <class Range, detail::if_range<Range> = 0>
void reduce(MPI_Comm ranks, int root, Range&& fields) {
  detail::comm::reduce_to(ranks, root, detail::comm::usual_room, fields);
}

template <class Method>
request allreduce_async(MPI_Comm ranks, accumulator<Method>& running) {
  return detail::comm::start_merge(ranks, {}, sizeof running, detail::range_view(&running, 1));
}

template <class Method>
request allreduce_async(MPI_Comm ranks, accumulator<Method>* fields, std::uint64_t count) {
  return detail::comm::start_merge(ranks, {}, detail::comm::usual_room,
                                   detail::range_view(fields, count));
}

template <class Range, detail::if_range<Range> = 0>
request allreduce_async(MPI_Comm ranks, Range& fields) {
  return detail::comm::start_merge(ranks, {}, detail::comm::usual_room, fields);
}

template <class Method>
request reduce_async(MPI_Comm ranks, int root, accumulator<Method>& running) {
  return detail::comm::start_merge(ranks, root, sizeof running, detail::range_view(&running, 1));
}

template <class Method>
request reduce_async(MPI_Comm ranks, int root, accumulator<Method>* fields, std::uint64_t count) {
  return detail::comm::start_merge(ranks, root, detail::comm::usual_room,
                                   detail::range_view(fields, count));
}

template <class Range, detail::if_range<Range> = 0>
request reduce_async(MPI_Comm ranks, int root, Range& fields) {
  return detail::comm::start_merge(ranks, root, detail::comm::usual_room, fields);
}

/// This rank's part of the cumulative sum of all shares, taken in the order of the ranks.
template <class Executor, class T, class... Options, detail::if_executor<Executor> = 0,
          detail::if_options<Options...> = 0>
void cumsum(MPI_Comm ranks, const Executor& where, const T* x, T* out, std::uint64_t n,
            Options... /*options*/) {
  detail::comm::cumsum<detail::method_t<void, Options...>>(ranks, where, detail::range_view(x, n),
                                                           detail::range_view(out, n));
}

template <class Executor, class In, class Out, class... Options, detail::if_executor<Executor> = 0,
          detail::if_range<const In> = 0, detail::if_range<Out> = 0,
          detail::if_options<Options...> = 0>
void cumsum(MPI_Comm ranks, const Executor& where, const In& x, Out&& out, Options... /*options*/) {
  detail::comm::cumsum<detail::method_t<void, Options...>>(ranks, where, x, out);
}

/// Sets out[i] to the sum of all ranks' x[i]. Both are in host memory, and `out` may be `x`.
template <class T, class... Options, detail::if_options<Options...> = 0>
void allreduce_array(MPI_Comm ranks, const T* x, T* out, std::uint64_t n, Options... /*options*/) {
  detail::comm::allreduce_elements<detail::method_t<void, Options...>>(
      ranks, detail::range_view(x, n), detail::range_view(out, n));
}

template <class In, class Out, class... Options, detail::if_range<const In> = 0,
          detail::if_range<Out> = 0, detail::if_options<Options...> = 0>
void allreduce_array(MPI_Comm ranks, const In& x, Out&& out, Options... /*options*/) {
  detail::comm::allreduce_elements<detail::method_t<void, Options...>>(ranks, x, out);
}

}  // namespace reprosum::mpi
