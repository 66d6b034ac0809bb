// How the library stands between a program and MPI. It defines each reducing call under both its
// names, since some Fortran bindings and most profiling tools end in the PMPI_ one.
#pragma once

#define EXPORTED extern "C" __attribute__((visibility("default")))

// The definition that a call would reach without this library.
#define NEXT(function)                                                                       \
  [] {                                                                                       \
    static const auto next =                                                                 \
        reinterpret_cast<decltype(&(function))>(reprosum::pmpi::next_definition(#function)); \
    return next;                                                                             \
  }()

namespace reprosum::pmpi {

void* next_definition(const char* name);

// Marks a call that is on its way from its MPI_ name to MPI. A tool that is loaded after this
// library hands it back under its PMPI_ name, and it must not count twice.
class passing_through {
 public:
  explicit passing_through(const char* name);
  passing_through(const passing_through&) = delete;
  passing_through& operator=(const passing_through&) = delete;
  ~passing_through();

  static bool has(const char* name);

 private:
  const char* outer_;
};

}  // namespace reprosum::pmpi
