#include "interposition.hpp"

#include <dlfcn.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <utility>

namespace reprosum::pmpi {
namespace {

thread_local const char* innermost = nullptr;

}  // namespace

void* next_definition(const char* name) {
  void* found = dlsym(RTLD_NEXT, name);
  if (found == nullptr) {
    std::fprintf(stderr,
                 "reprosum: no library after libreprosum_pmpi has %s; load it before MPI, and "
                 "build it with the MPI that the program uses\n",
                 name);
    std::abort();
  }
  return found;
}

passing_through::passing_through(const char* name) : outer_(std::exchange(innermost, name)) {}

passing_through::~passing_through() { innermost = outer_; }

bool passing_through::has(const char* name) {
  return innermost != nullptr && std::strcmp(innermost, name) == 0;
}

}  // namespace reprosum::pmpi
