/* The manual's unchanged MPI program. Each small term is lost in a plain sum with a large one. */
#include <mpi.h>

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  const double terms[] = {1e17, 1, 1, 1, 1, 1, 1, -1e17};
  double total = 0;
  MPI_Allreduce(terms + rank, &total, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  MPI_Finalize();
  return total == 6 ? 0 : 1;
}
