// Matrix products: on the CPU against OpenBLAS, and on CUDA against cuBLAS.
#include <benchmark/benchmark.h>
#include <cblas.h>

#include <memory>
#include <thread>

#include "comparison.hpp"
#include "products.hpp"

namespace bench {
namespace {

// Each side's threads spin for a while after its call, so the other first lets them fall asleep,
// and then wakes its own.
template <class Work>
timed_run alone(const Work& work) {
  return [=] {
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
    work();
    return wall_seconds(work);
  };
}

using reprosum::chained;
using reprosum::exact;

// Short calls are repeated, so that the clock can time them.
std::uint64_t repeats_of(shape it) { return 1 + 20'000'000 / it.operations(); }

template <class T>
struct matrices_of {
  shape it;
  std::vector<T> a;
  std::vector<T> b;
  std::vector<T> c;

  matrices_of(shape given, structure kind)
      : it(given), a(it.size(it.m, it.k)), b(it.size(it.n, it.k)), c(it.size(it.m, it.n)) {
    for (std::vector<T>* factor : {&a, &b}) {
      for (std::size_t i = 0; i < factor->size(); ++i)
        (*factor)[i] = static_cast<T>(factor_element(kind, factor == &b, i, it.k));
    }
  }
};

template <class Method, class T>
auto ours(shape it, int threads, structure kind = structure::dense) {
  return [=, all = std::make_shared<matrices_of<T>>(it, kind)] {
    for (std::uint64_t i = 0; i < repeats_of(it); ++i) {
      it.multiply<Method>(all->a.data(), all->b.data(), all->c.data(),
                          [&](auto... given) { gemm(reprosum::on_cpu(threads), given...); });
    }
  };
}

template <class T, class Gemm, class Gemv>
auto openblas(shape it, int threads, Gemm gemm, Gemv gemv) {
  if (std::getenv("OPENBLAS_CORETYPE") != nullptr)
    throw std::runtime_error("OPENBLAS_CORETYPE may keep OpenBLAS from its best kernel");
  openblas_set_num_threads(threads);
  return [=, all = std::make_shared<matrices_of<T>>(it, structure::dense)] {
    for (std::uint64_t i = 0; i < repeats_of(it); ++i) {
      for (std::int64_t batch = 0; batch < it.batches; ++batch) {
        const T* a = all->a.data() + batch * it.m * it.k;
        const T* b = all->b.data() + batch * it.n * it.k;
        T* c = all->c.data() + batch * it.m * it.n;
        if (it.m == 1) {
          gemv(CblasRowMajor, it.b_by_rows ? CblasTrans : CblasNoTrans, it.b_by_rows ? it.k : it.n,
               it.ldb(), 1, b, it.ldb(), a, 1, 0, c, 1);
        } else {
          gemm(CblasRowMajor, CblasNoTrans, it.b_by_rows ? CblasNoTrans : CblasTrans, it.m, it.n,
               it.k, 1, a, it.k, b, it.ldb(), 0, c, it.n);
        }
      }
    }
  };
}

template <class Method, class T>
std::string name_for(int threads, const std::string& what) {
  return name_of_product<Method, T>(std::to_string(threads) + "x" + name_of(reprosum::best_isa()),
                                    what);
}

// OpenBLAS multiplies floats where we have bfloat16.
template <class Method, class T>
void add_row(shape it, int threads, double target) {
  const auto prepare = [=] {
    const auto timed = [=](const auto& work) {
      return threads > 1 ? alone(work) : timed_run([=] { return wall_seconds(work); });
    };
    if constexpr (sizeof(T) == 8) {
      return contestants{timed(ours<Method, T>(it, threads)),
                         timed(openblas<double>(it, threads, cblas_dgemm, cblas_dgemv))};
    } else {
      return contestants{timed(ours<Method, T>(it, threads)),
                         timed(openblas<float>(it, threads, cblas_sgemm, cblas_sgemv))};
    }
  };
  add({name_for<Method, T>(threads, it.name()), it.operations() * repeats_of(it),
       std::string("OpenBLAS, ") + openblas_get_corename() + " kernel", target, 11, prepare});
}

template <class T>
void add_structured_rows() {
  for (const structured_row& own : structured_rows) {
    const int side = own.target != 0 ? 1024 : 256;
    const shape it{side, side, side};
    add({name_for<exact, T>(1, own.name), it.operations(), "our own, on normal factors", own.target,
         5, [=] {
           return contestants{
               [work = ours<exact, T>(it, 1, own.kind)] { return wall_seconds(work); },
               [work = ours<exact, T>(it, 1)] { return wall_seconds(work); }};
         }});
  }
}

template <class T>
void add_rows(int cores) {
  constexpr bool is_float = std::is_same_v<T, float>;
  constexpr bool is_double = std::is_same_v<T, double>;
  constexpr shape cube{2048, 2048, 2048};
  add_row<exact, T>(cube, cores, is_double ? 0.15 : 0.38);
  add_row<chained, T>(cube, cores, is_double || is_float ? 0 : 0.08);
  if constexpr (is_double || is_float) add_row<chained, T>({2048, 2048, 2048, 1, true}, cores, 0.7);
  for (const auto& [it, target] : {std::pair(shape{1, 4096, 4096}, 0.7),
                                   {{1, 4096, 4096, 1, true}, 0},
                                   {{1, 3, 1'000'000, 1, true}, 0},
                                   {{8, 4096, 4096}, 0},
                                   {{512, 768, 768}, 0},
                                   {{16, 16, 1'000'000}, 0},
                                   {{64, 64, 64}, 0.3},
                                   {{8, 8, 8, 1000}, 0.3}}) {
    add_row<exact, T>(it, 1, is_float ? target : 0);
  }
  add_structured_rows<T>();
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
  return bench::run_comparisons(argc, argv, false, [] {
#ifdef REPROSUM_BENCH_CUBLAS
    bench::add_cuda_products();
#endif
    benchmark::AddCustomContext("openblas", openblas_get_config());
    const int cores = openblas_get_num_threads();
    bench::add_rows<double>(cores);
    bench::add_rows<float>(cores);
    bench::add_rows<reprosum::bfloat16>(cores);
  });
}
