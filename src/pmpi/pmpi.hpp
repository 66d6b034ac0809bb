// libreprosum_pmpi: what its generated wrappers call.
#pragma once

#include <optional>

#include "all_of_mpi.h"
#include "interposition.hpp"

// A profiling tool must not take this library's traffic for the program's.
#define MPI_Allgatherv PMPI_Allgatherv
#define MPI_Alltoallv PMPI_Alltoallv
#define MPI_Gatherv PMPI_Gatherv
#include <reprosum/comm/mpi/block_exchange.hpp>
#include <reprosum/comm/mpi/transport.hpp>

namespace reprosum::pmpi {

using detail::i64;
using detail::u64;
using detail::comm::collective;

// One count, or one for each rank, of either integer type.
struct counts {
  i64 each;
  bool is_per_rank;
  const int* narrow;
  const MPI_Count* wide;

  static counts given(i64 count) { return {count, false, nullptr, nullptr}; }
  static counts for_each_rank(i64 count) { return {count, true, nullptr, nullptr}; }
  static counts given(const int* all) { return {-1, true, all, nullptr}; }
  static counts given(const MPI_Count* all) { return {-1, true, nullptr, all}; }

  i64 operator[](int rank) const {
    return narrow != nullptr ? narrow[rank] : wide != nullptr ? wide[rank] : each;
  }
};

struct reduction {
  const char* name;
  collective pattern;
  const void* send;
  void* receive;
  counts count;
  MPI_Datatype datatype;
  MPI_Op op;
  int root;
  MPI_Comm comm;
  MPI_Request* request;  // null if the call blocks
};

struct group {
  int rank = 0;
  int size = 0;
  int is_inter = 0;
  int senders = 0;

  explicit group(MPI_Comm comm) {
    PMPI_Comm_rank(comm, &rank);
    PMPI_Comm_size(comm, &size);
    PMPI_Comm_test_inter(comm, &is_inter);
    senders = size;
    if (is_inter != 0) PMPI_Comm_remote_size(comm, &senders);
  }
};

// The status of the call, or nothing if it is MPI's own to make.
std::optional<int> convert(const reduction& call);

// buffers.cpp

// The only way to read or write a program's buffer, other than to send or receive it.
int copy_by_mpi(void* to, const void* from, u64 bytes);

// coverage.cpp

struct api_coverage {
  u64 converted;
  u64 total;
};
extern const api_coverage of_api;

void note_converted();
// Notes nothing unless the call may round. `comm` is null unless the call is collective.
void note_left_alone(const char* name, const char* reason, MPI_Op op, MPI_Datatype datatype,
                     MPI_Comm comm);

// datatypes.cpp

struct element {
  detail::number_type type;
  u64 parts;
};

// Nothing unless the datatype is a float, a double or a complex number of them.
std::optional<element> element_of(MPI_Datatype datatype);
bool holds_floating_point(MPI_Datatype datatype);
bool holds_raw_bytes(MPI_Datatype datatype);
std::string type_name(MPI_Datatype datatype);

}  // namespace reprosum::pmpi
