// Sums of buffers in device memory, on some ranks and then on all.
#include "device.hpp"
#include "three_ranks.hpp"

namespace {

using namespace three_ranks;

constexpr int longest = 3000;

class checker {
 public:
  checker(void* in, void* out) : in_(in), out_(out) {}

  void check_all(int n, bool in_place, bool blocks) {
    n_ = n;
    in_place_ = in_place;
    blocks_ = blocks;
    const int own = rank();
    // One IEEE addition is the right sum of two terms.
    const auto prefix = [](int ranks) {
      return
          [ranks](int i) { return ranks == 3 ? sum_of(i) : term(0, i) + (ranks - 1) * term(1, i); };
    };
    check("allreduce", line(sum_of, n), MPI_Allreduce, MPI_Iallreduce, n);
    check("scan", line(prefix(own + 1), n), MPI_Scan, MPI_Iscan, n);
    check("exscan", line(prefix(own), own == 0 ? 0 : n), MPI_Exscan, MPI_Iexscan, n);
    check("reduce_scatter_block", line(sum_of, n / 3, own * n / 3), MPI_Reduce_scatter_block,
          MPI_Ireduce_scatter_block, n / 3);
    in_place_ = in_place && own == 1;
    check("reduce", line(sum_of, own == 1 ? n : 0), MPI_Reduce, MPI_Ireduce, n, 1);
  }

 private:
  template <class Blocking, class NonBlocking, class... Root>
  void check(const char* name, const std::vector<double>& wanted, Blocking blocking,
             NonBlocking non_blocking, int count, Root... root) {
    std::vector<double> values(static_cast<std::size_t>(n_), -1);
    const std::size_t bytes = values.size() * sizeof(double);
    device::copy(out_, values.data(), bytes);
    device::copy(in_place_ ? out_ : in_, own_terms(n_).data(), bytes);
    const void* in = in_place_ ? MPI_IN_PLACE : in_;
    if (blocks_) {
      blocking(in, out_, count, MPI_DOUBLE, MPI_SUM, root..., MPI_COMM_WORLD);
    } else {
      MPI_Request request = MPI_REQUEST_NULL;
      non_blocking(in, out_, count, MPI_DOUBLE, MPI_SUM, root..., MPI_COMM_WORLD, &request);
      MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    device::copy(values.data(), out_, bytes);
    values.resize(wanted.size());
    expect(values == wanted, name);
  }

  void* in_;
  void* out_;
  int n_ = 0;
  bool in_place_ = false;
  bool blocks_ = false;
};

}  // namespace

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  if (const char* missing = device::what_is_missing()) {
    std::printf("Skipped: %s\n", missing);
    MPI_Finalize();
    return 77;
  }
  std::vector<double> host(2 * longest);
  auto* const far = static_cast<double*>(device::allocate(host.size() * sizeof(double)));
  for (const bool is_on_device : {rank() == 1, true}) {
    double* const memory = is_on_device ? far : host.data();
    checker it(memory, memory + longest);
    for (const int n : {6, longest}) {
      for (int form = 0; form < 4; ++form) it.check_all(n, form % 2 == 1, form < 2);
    }
  }
  if (rank() == 0) std::puts("All sums of device memory are right");
  MPI_Finalize();
}
