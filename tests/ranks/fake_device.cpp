// A stand-in for a GPU and for an MPI that knows it. The device's addresses fault when touched. Its
// bytes lie elsewhere, where only copy() and the MPI calls below find them.
#include <dlfcn.h>
#include <mpi.h>
#include <sys/mman.h>

#include <cstdint>
#include <cstring>
#include <vector>

#include "device.hpp"

namespace {

std::uintptr_t first_address = 0;
std::vector<char> contents;

void* top_bin(const void* address) {
  const std::uintptr_t offset = reinterpret_cast<std::uintptr_t>(address) - first_address;
  return offset < contents.size() ? &contents[offset] : const_cast<void*>(address);
}

}  // namespace

const char* device::what_is_missing() { return nullptr; }

void* device::allocate(std::size_t bytes) {
  void* addresses = mmap(nullptr, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  first_address = reinterpret_cast<std::uintptr_t>(addresses);
  contents.resize(bytes);
  return addresses;
}

void device::copy(void* to, const void* from, std::size_t bytes) {
  std::memcpy(top_bin(to), top_bin(from), bytes);
}

#define REAL(function) reinterpret_cast<decltype(&(function))>(dlsym(RTLD_NEXT, #function))

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): each MPI has its own names
int PMPI_Allgather(const void* in, int n, MPI_Datatype type, void* out, int m, MPI_Datatype as,
                   MPI_Comm comm) {
  return REAL(PMPI_Allgather)(top_bin(in), n, type, top_bin(out), m, as, comm);
}

int PMPI_Allgatherv(const void* in, int n, MPI_Datatype type, void* out, const int* m,
                    const int* at, MPI_Datatype as, MPI_Comm comm) {
  return REAL(PMPI_Allgatherv)(top_bin(in), n, type, top_bin(out), m, at, as, comm);
}

int PMPI_Gatherv(const void* in, int n, MPI_Datatype type, void* out, const int* m, const int* at,
                 MPI_Datatype as, int root, MPI_Comm comm) {
  return REAL(PMPI_Gatherv)(top_bin(in), n, type, top_bin(out), m, at, as, root, comm);
}

int PMPI_Alltoallv(const void* in, const int* n, const int* from, MPI_Datatype type, void* out,
                   const int* m, const int* at, MPI_Datatype as, MPI_Comm comm) {
  return REAL(PMPI_Alltoallv)(top_bin(in), n, from, type, top_bin(out), m, at, as, comm);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
