// A profiling tool of the usual kind, which says what it sees.
#include <mpi.h>

#include <cstdio>

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): each MPI has its own names
int MPI_Allreduce(const void* in, void* out, int n, MPI_Datatype type, MPI_Op op, MPI_Comm comm) {
  std::fputs("the tool saw MPI_Allreduce\n", stderr);
  return PMPI_Allreduce(in, out, n, type, op, comm);
}

int MPI_Alltoallv(const void* in, const int* n, const int* from, MPI_Datatype type, void* out,
                  const int* m, const int* at, MPI_Datatype as, MPI_Comm comm) {
  std::fputs("the tool saw MPI_Alltoallv\n", stderr);
  return PMPI_Alltoallv(in, n, from, type, out, m, at, as, comm);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

int MPI_Finalize() {
  std::fputs("the tool saw MPI_Finalize\n", stderr);
  return PMPI_Finalize();
}
