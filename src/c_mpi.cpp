// reprosum_mpi.h, over the runtime.
#include <reprosum_mpi.h>

#include <reprosum/comm/mpi/arrays.hpp>
#include <reprosum/comm/mpi/request.hpp>

#include "c_support.hpp"
#include "runtime/shares.hpp"

struct reprosum_mpi_request {
  reprosum::mpi::request work;
};

namespace {

using namespace reprosum::c;
using reprosum::detail::u64;
using reprosum::detail::comm::message;
using reprosum::detail::comm::mpi_ranks;
using reprosum::detail::comm::usual_room;
namespace runtime = reprosum::runtime;
namespace shares = reprosum::runtime::shares;

// With no root, every rank gets the result.
class merge_of_fields {
 public:
  merge_of_fields(MPI_Comm comm, std::optional<int> root) : ranks(comm), root_(root) {}

  void pack(message& own, reprosum_accumulator* const* fields, u64 count) {
    if (count != 0) given(fields, "fields");
    for (u64 i = 0; i < count; ++i)
      sums_.push_back(fields[i] != nullptr ? &fields[i]->state : nullptr);
    shares::pack_accumulators(own, sums_, root_.value_or(reprosum::detail::comm::every_rank));
    if (root_) ranks.check_root(*root_);
  }

  void deliver(message& all) const {
    if (root_.value_or(ranks.rank) == ranks.rank) shares::unpack_accumulators(all, sums_);
  }

  mpi_ranks ranks;

 private:
  std::optional<int> root_;
  std::vector<runtime::any_accumulator*> sums_;
};

reprosum_status merge(MPI_Comm comm, std::optional<int> root, reprosum_accumulator* const* fields,
                      u64 count) {
  return guarded([&] {
    merge_of_fields work(comm, root);
    message all =
        work.ranks.merge(usual_room, [&](message& own) { work.pack(own, fields, count); });
    work.deliver(all);
  });
}

reprosum_status start_merge(MPI_Comm comm, std::optional<int> root,
                            reprosum_accumulator* const* fields, u64 count,
                            reprosum_mpi_request** made) {
  return guarded([&] {
    const auto work = std::make_shared<merge_of_fields>(comm, root);
    const auto pack = [&](message& own) {
      work->pack(own, fields, count);
      given(made, "request");
    };
    reprosum::mpi::request started(std::make_unique<reprosum::detail::comm::pending_merge>(
        work->ranks, usual_room, pack, [work](message& all) { work->deliver(all); }));
    if (made == nullptr) return started.wait();
    *made = new reprosum_mpi_request{std::move(started)};
  });
}

reprosum_status advance(reprosum_mpi_request** request, bool waits) {
  return guarded([&] {
    std::unique_ptr<reprosum_mpi_request> owned(std::exchange(given(request, "request"), nullptr));
    if (owned && waits) owned->work.wait();
    if (owned && !owned->work.test()) *request = owned.release();
  });
}

// pack(message) returns where the result goes.
template <class Pack>
reprosum_status total(MPI_Comm comm, Pack pack) {
  return guarded([&] {
    reprosum::detail::output_array out{};
    mpi_ranks(comm).merge(usual_room, [&](message& own) { out = pack(own); }).write_values(out);
  });
}

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

reprosum_status reprosum_mpi_sum(MPI_Comm ranks, const reprosum_executor* where, reprosum_type type,
                                 const void* x, uint64_t n, void* result, reprosum_method how) {
  return total(ranks, [&](message& own) {
    return shares::pack_total(own, place_of(where), REPROSUM_SUM, vector_of(x, type, n), nullptr,
                              {result, type}, how);
  });
}

reprosum_status reprosum_mpi_dot(MPI_Comm ranks, const reprosum_executor* where, reprosum_type type,
                                 const void* x, const void* y, uint64_t n, void* result,
                                 reprosum_method how) {
  return total(ranks, [&](message& own) {
    const runtime::array second = vector_of(y, type, n);
    return shares::pack_total(own, place_of(where), REPROSUM_DOT, vector_of(x, type, n), &second,
                              {result, type}, how);
  });
}

reprosum_status reprosum_mpi_total(MPI_Comm ranks, const reprosum_executor* where,
                                   reprosum_operation what, const reprosum_array* x,
                                   const reprosum_array* y, const reprosum_array* result,
                                   reprosum_method how) {
  return total(ranks, [&](message& own) {
    const runtime::array first = array_of(x, "input");
    const runtime::array second = y != nullptr ? array_of(y, "second input") : first;
    return shares::pack_total(own, place_of(where), what, first, y != nullptr ? &second : nullptr,
                              array_of(result, "result"), how);
  });
}

reprosum_status reprosum_mpi_cumsum(MPI_Comm ranks, const reprosum_executor* where,
                                    reprosum_type type, const void* x, void* out, uint64_t n,
                                    reprosum_method how) {
  return guarded([&] {
    std::vector<u64> lower = mpi_ranks(ranks).merge_lower_ranks(usual_room, [&](message& own) {
      shares::pack_cumsum(own, place_of(where), vector_of(x, type, n), vector_of(out, type, n),
                          how);
    });
    shares::finish_cumsum(place_of(where), vector_of(x, type, n), vector_of(out, type, n),
                          lower.data(), how);
  });
}

reprosum_status reprosum_mpi_allreduce_array(MPI_Comm ranks, reprosum_type type, const void* x,
                                             void* out, uint64_t n, reprosum_method how) {
  return guarded([&] {
    reprosum::detail::comm::allreduce_array(mpi_ranks(ranks), [&] {
      return reprosum::detail::comm::array_sum{
          x, out, shares::claim_of_array(vector_of(x, type, n), how), shares::kind_of(how),
          [=](void* block, u64 lines, u64 width, void* sums) {
            const reprosum_type part = shares::part_of(type);
            const int64_t shape[] = {static_cast<int64_t>(lines), static_cast<int64_t>(width)};
            const int64_t axis = 0;
            runtime::reduce({reprosum::on_cpu(1)}, REPROSUM_SUM, {block, part, {2, shape, nullptr}},
                            nullptr, {1, &axis}, vector_of(sums, part, width), how, 0);
          }};
    });
  });
}

reprosum_status reprosum_mpi_allreduce(MPI_Comm ranks, reprosum_accumulator* const* fields,
                                       uint64_t count) {
  return merge(ranks, {}, fields, count);
}

reprosum_status reprosum_mpi_reduce(MPI_Comm ranks, int root, reprosum_accumulator* const* fields,
                                    uint64_t count) {
  return merge(ranks, root, fields, count);
}

reprosum_status reprosum_mpi_allreduce_async(MPI_Comm ranks, reprosum_accumulator* const* fields,
                                             uint64_t count, reprosum_mpi_request** made) {
  return start_merge(ranks, {}, fields, count, made);
}

reprosum_status reprosum_mpi_reduce_async(MPI_Comm ranks, int root,
                                          reprosum_accumulator* const* fields, uint64_t count,
                                          reprosum_mpi_request** made) {
  return start_merge(ranks, root, fields, count, made);
}

reprosum_status reprosum_mpi_wait(reprosum_mpi_request** request) { return advance(request, true); }

reprosum_status reprosum_mpi_test(reprosum_mpi_request** request) {
  return advance(request, false);
}

reprosum_status reprosum_mpi_buffer(reprosum_accumulator* sum, void** buffer,
                                    MPI_Datatype* datatype, MPI_Op* op) {
  return guarded([&] {
    runtime::any_accumulator& state = given(sum, "accumulator").state;
    auto results = std::tie(given(buffer, "buffer"), given(datatype, "datatype"), given(op, "op"));
    reprosum::detail::comm::check_mpi_is_running();
    auto& handles = reprosum::detail::comm::mpi_handles::get();
    results =
        std::tuple(state.words(), handles.of_states(shares::kind_of(state.method())), handles.op());
  });
}

}  // extern "C"
#pragma GCC visibility pop
