// Preloaded, this makes an MPI that accepts the callbacks of a pending sum and never calls them.
#include <dlfcn.h>
#include <mpi.h>

#include <cstring>

#ifdef OPEN_MPI
extern "C" int opal_progress_register(int (*callback)()) {
  Dl_info owner{};
  dladdr(reinterpret_cast<void*>(callback), &owner);
  if (std::strstr(owner.dli_fname, "libreprosum_pmpi") != nullptr) return 0;
  // Open MPI's own parts still need theirs.
  void* real = dlsym(RTLD_NEXT, "opal_progress_register");
  return reinterpret_cast<decltype(&opal_progress_register)>(real)(callback);
}
#else
int PMPIX_Grequest_start(MPI_Grequest_query_function* query, MPI_Grequest_free_function* release,
                         MPI_Grequest_cancel_function* cancel, MPIX_Grequest_poll_function*,
                         MPIX_Grequest_wait_function*, void* state, MPI_Request* request) {
  return PMPI_Grequest_start(query, release, cancel, state, request);
}
#endif
