// Threads that start sums and wait for them at once, so that any of them may finish another's.
#include <thread>

#include "three_ranks.hpp"

using namespace three_ranks;

int main(int argc, char** argv) {
  int level = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &level);
  expect(level == MPI_THREAD_MULTIPLE, "the thread level");
  MPI_Comm comms[3];
  for (MPI_Comm& comm : comms) MPI_Comm_dup(MPI_COMM_WORLD, &comm);
  std::vector<std::thread> threads;
  for (MPI_Comm comm : comms) {
    threads.emplace_back([comm] {
      for (int round = 0; round < 12; ++round) {
        std::vector<double> x = own_terms(6);
        MPI_Request requests[2];
        MPI_Status statuses[2];
        MPI_Iallreduce(MPI_IN_PLACE, x.data(), 2, MPI_DOUBLE, MPI_SUM, comm, requests);
        MPI_Iallreduce(MPI_IN_PLACE, &x[2], 2, MPI_DOUBLE, MPI_SUM, comm, requests + 1);
        MPI_Allreduce(MPI_IN_PLACE, &x[4], 2, MPI_DOUBLE, MPI_SUM, comm);
        if (round % 3 == 0) MPI_Wait(requests + 1, statuses);
        for (int done = 0; round % 3 == 1 && done == 0;) MPI_Testall(2, requests, &done, statuses);
        MPI_Waitall(2, requests, statuses);
        expect(x == line(sum_of, 6), "a thread's sums");
      }
    });
  }
  for (std::thread& it : threads) it.join();
  for (MPI_Comm& comm : comms) MPI_Comm_free(&comm);
  MPI_Finalize();
}
