// A program's buffer may be in a GPU's memory, on some ranks or on all. Only MPI touches it, so no
// rank needs to know which, and every kind of device that the MPI knows will do.
#include "pmpi.hpp"

namespace reprosum::pmpi {

int copy_by_mpi(void* to, const void* from, u64 bytes) {
  // Threads must not be in collectives of one communicator at once. MPI may call back from within.
  static auto* mutex = new std::recursive_mutex;
  const std::lock_guard<std::recursive_mutex> lock(*mutex);
  constexpr u64 most = u64{1} << 30;
  int status = MPI_SUCCESS;
  for (u64 done = 0; done < bytes && status == MPI_SUCCESS; done += most) {
    // With one rank, this is the local copy that MPI makes in its own reductions. Unlike a message
    // to oneself, it cannot meet a receive of the program's.
    const auto count = static_cast<int>(detail::min(most, bytes - done));
    status = PMPI_Allgather(static_cast<const char*>(from) + done, count, MPI_BYTE,
                            static_cast<char*>(to) + done, count, MPI_BYTE, MPI_COMM_SELF);
  }
  return status;
}

}  // namespace reprosum::pmpi
