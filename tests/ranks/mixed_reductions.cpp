// mixed_reductions SCENE...: reductions that the preload library converts, names or ignores.
// preload_report_test.py reads what each scene leaves on stderr.
#include <cstddef>
#include <map>
#include <string>

#include <reprosum/mpi.hpp>

#include "../../src/pmpi/all_of_mpi.h"
#include "three_ranks.hpp"

namespace {

using namespace three_ranks;

template <class T>
T allreduce(T value, MPI_Datatype datatype, MPI_Op op, int count = 1,
            MPI_Comm comm = MPI_COMM_WORLD) {
  MPI_Allreduce(MPI_IN_PLACE, &value, count, datatype, op, comm);
  return value;
}

// An operator that adds the first T of a message.
template <class T>
MPI_Op own_operator() {
  MPI_Op op = MPI_OP_NULL;
  MPI_Op_create([](void* in, void* into, int*,
                   MPI_Datatype*) { *static_cast<T*>(into) += *static_cast<T*>(in); },
                1, &op);
  return op;
}

void converted_sum() {
  std::vector<double> x = own_terms(300);
  MPI_Allreduce(MPI_IN_PLACE, x.data(), 300, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  expect(x == line(sum_of, 300), "the converted sum");
}

void product() { expect(allreduce(2.0, MPI_DOUBLE, MPI_PROD) == 8, "the product"); }

void harmless() {
  converted_sum();
  expect(allreduce(1, MPI_INT, MPI_SUM) == 3, "the sum of integers");
  expect(allreduce(2L, MPI_LONG, MPI_PROD) == 8, "the product of integers");
  expect(allreduce(1L, MPI_LONG, own_operator<long>()) == 3, "an operator on integers");
  expect(allreduce<double>(rank(), MPI_DOUBLE, MPI_MAX) == 2, "the maximum");
}

void escapes() {
  converted_sum();
  product();
  for (int i = 0; i < 2; ++i) expect(allreduce(1.0L, MPI_LONG_DOUBLE, MPI_SUM) == 3, "long double");

  struct pair {
    double value;
    int index;
  };
  MPI_Op add = own_operator<double>();
  MPI_Datatype derived = MPI_DATATYPE_NULL;
  const int lengths[] = {1, 1};
  const MPI_Aint offsets[] = {0, offsetof(pair, index)};
  MPI_Datatype members[] = {MPI_DOUBLE, MPI_INT};
  MPI_Type_create_struct(2, lengths, offsets, members, &derived);
  MPI_Type_commit(&derived);
  for (MPI_Datatype it : {MPI_DOUBLE, MPI_DOUBLE_INT, derived}) {
    expect(allreduce(pair{1, 0}, it, add).value == 3, "an operator on doubles");
  }
  MPI_Type_free(&derived);
  expect(allreduce(1.0, MPI_BYTE, add, 8) == 3, "an operator on bytes");

  const double one = 1;
  double total = 1;
  MPI_Reduce_local(&one, &total, 1, MPI_DOUBLE, MPI_SUM);
  expect(total == 2, "the local sum");
}

// Each escape is out of the first rank's sight.
void elsewhere() {
  MPI_Comm others = MPI_COMM_NULL;
  MPI_Comm_split(MPI_COMM_WORLD, rank() == 0 ? MPI_UNDEFINED : 0, 0, &others);
  if (rank() != 0) expect(allreduce(2.0F, MPI_FLOAT, MPI_PROD, 1, others) == 4, "the product");

  double* total = nullptr;
  MPI_Win window = MPI_WIN_NULL;
  MPI_Win_allocate(16, 8, MPI_INFO_NULL, MPI_COMM_WORLD, static_cast<void*>(&total), &window);
  *total = 0;
  const double one = 1;
  MPI_Win_fence(0, window);
  if (rank() == 2) MPI_Accumulate(&one, 1, MPI_DOUBLE, 0, 0, 1, MPI_DOUBLE, MPI_SUM, window);
  MPI_Win_fence(0, window);
  expect(*total == (rank() == 0 ? 1 : 0), "the one-sided sum");
  MPI_Win_free(&window);
}

void persistent() {
#if MPI_VERSION >= 4 || defined(OMPI_HAVE_MPI_EXT_PCOLLREQ)
#if MPI_VERSION < 4
#define MPI_Allreduce_init MPIX_Allreduce_init
#endif
  const double one = 1;
  double total = 0;
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Allreduce_init(&one, &total, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD, MPI_INFO_NULL, &request);
  MPI_Start(&request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  MPI_Request_free(&request);
  expect(total == 3, "the persistent sum");
#else
  std::puts("no persistent collectives");
#endif
}

void product_in_finalize() {
  converted_sum();
  int key = MPI_KEYVAL_INVALID;
  const auto callback = [](MPI_Comm, int, void*, void*) -> int {
    product();
    return MPI_SUCCESS;
  };
  MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, callback, &key, nullptr);
  MPI_Comm_set_attr(MPI_COMM_SELF, key, nullptr);
}

void non_blocking() {
  double total = 1;
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Iallreduce(MPI_IN_PLACE, &total, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD, &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  expect(total == 3, "the non-blocking sum");
}

void own_accumulators() {
  reprosum::accumulator<> running;
  running += term(rank(), 0);
  MPI_Allreduce(MPI_IN_PLACE, &running, 1, reprosum::mpi::datatype(), reprosum::mpi::op(),
                MPI_COMM_WORLD);
  expect(running.value() == sum_of(0), "the accumulators' sum");
}

}  // namespace

int main(int argc, char** argv) {
  const std::map<std::string, void (*)()> scenes{
      {"harmless", harmless},        {"accumulators", own_accumulators},
      {"escapes", escapes},          {"elsewhere", elsewhere},
      {"persistent", persistent},    {"in_finalize", product_in_finalize},
      {"non_blocking", non_blocking}};
  MPI_Init(&argc, &argv);
  for (int i = 1; i < argc; ++i) scenes.at(argv[i])();
  MPI_Finalize();
}
