// Open MPI's Fortran binding of MPI_Ireduce_scatter takes the request for one of its own
// collectives, and writes past the end of a generalized one. So this one binding is replaced.
#include <dlfcn.h>

#include <algorithm>
#include <type_traits>
#include <vector>

#include "all_of_mpi.h"
#include "interposition.hpp"

#if defined(OPEN_MPI) && defined(__ELF__)
namespace {

// Fortran's MPI_IN_PLACE and MPI_BOTTOM are common blocks, whose symbols depend on the compiler.
std::vector<void*> addresses_of(std::initializer_list<const char*> names) {
  std::vector<void*> found;
  for (const char* name : names) {
    if (void* address = dlsym(RTLD_DEFAULT, name)) found.push_back(address);
  }
  return found;
}

void* c_buffer(void* buffer) {
  static const auto& in_place =
      *new auto(addresses_of({"mpi_fortran_in_place", "mpi_fortran_in_place_",
                              "mpi_fortran_in_place__", "MPI_FORTRAN_IN_PLACE"}));
  static const auto& bottom = *new auto(addresses_of(
      {"mpi_fortran_bottom", "mpi_fortran_bottom_", "mpi_fortran_bottom__", "MPI_FORTRAN_BOTTOM"}));
  if (std::count(in_place.begin(), in_place.end(), buffer) != 0) return MPI_IN_PLACE;
  return std::count(bottom.begin(), bottom.end(), buffer) != 0 ? MPI_BOTTOM : buffer;
}

}  // namespace

EXPORTED void ompi_ireduce_scatter_f(void* send, void* receive, const MPI_Fint* counts,
                                     const MPI_Fint* datatype, const MPI_Fint* op,
                                     const MPI_Fint* comm, MPI_Fint* request, MPI_Fint* error) {
  MPI_Comm c_comm = PMPI_Comm_f2c(*comm);
  const auto* c_counts = reinterpret_cast<const int*>(counts);
  std::vector<int> narrowed;
  if (!std::is_same_v<MPI_Fint, int>) {
    int size = 0;
    PMPI_Comm_size(c_comm, &size);
    for (int i = 0; i < size; ++i) narrowed.push_back(static_cast<int>(counts[i]));
    c_counts = narrowed.data();
  }
  MPI_Request started = MPI_REQUEST_NULL;
  const int status =
      PMPI_Ireduce_scatter(c_buffer(send), c_buffer(receive), c_counts, PMPI_Type_f2c(*datatype),
                           PMPI_Op_f2c(*op), c_comm, &started);
  if (status == MPI_SUCCESS) *request = PMPI_Request_c2f(started);
  if (error != nullptr) *error = status;
}

// NOLINTBEGIN(bugprone-reserved-identifier,bugprone-macro-parentheses): Fortran's compilers set the
// names
#define ALSO_NAMED(name) \
  EXPORTED decltype(ompi_ireduce_scatter_f) name __attribute__((alias("ompi_ireduce_scatter_f")))
ALSO_NAMED(mpi_ireduce_scatter);
ALSO_NAMED(mpi_ireduce_scatter_);
ALSO_NAMED(mpi_ireduce_scatter__);
ALSO_NAMED(MPI_IREDUCE_SCATTER);
ALSO_NAMED(pmpi_ireduce_scatter);
ALSO_NAMED(pmpi_ireduce_scatter_);
ALSO_NAMED(pmpi_ireduce_scatter__);
ALSO_NAMED(PMPI_IREDUCE_SCATTER);
// NOLINTEND(bugprone-reserved-identifier,bugprone-macro-parentheses)
#endif
