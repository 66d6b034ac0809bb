// What the small programs share that test the preload library. They are plain MPI programs for
// three ranks. Neighbouring columns have their terms on other ranks, so no order of floating-point
// additions gets three in a row right.
#pragma once

#include <mpi.h>

#include <cstdio>
#include <vector>

namespace three_ranks {

inline int rank() {
  int own = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &own);
  return own;
}

inline double sum_of(int column) { return 1 + column % 7; }

inline double term(int of_rank, int column) {
  const double terms[] = {1e17, sum_of(column), -1e17};
  return terms[(of_rank + column) % 3];
}

// column(i) for each i from `first` on.
template <class Column>
std::vector<double> line(Column column, int count, int first = 0) {
  std::vector<double> values;
  for (int i = first; i < first + count; ++i) values.push_back(column(i));
  return values;
}

inline std::vector<double> own_terms(int count) {
  return line([own = rank()](int column) { return term(own, column); }, count);
}

inline void expect(bool holds, const char* what) {
  if (holds) return;
  std::fprintf(stderr, "rank %d: wrong: %s\n", rank(), what);
  MPI_Abort(MPI_COMM_WORLD, 1);
}

}  // namespace three_ranks
