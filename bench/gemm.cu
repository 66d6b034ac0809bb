// Matrix products on CUDA. A row's n is its floating-point operations.
#include "cublas.hpp"
#include "products.hpp"

namespace bench {
namespace cuda_rows {
namespace {

using reprosum::chained;
using reprosum::exact;
using reprosum::gemm_tuning;

template <class T>
__global__ void fill_factor(T* factor, std::uint64_t n, structure kind, bool is_b, int depth) {
  const std::uint64_t threads = std::uint64_t{gridDim.x} * blockDim.x;
  for (std::uint64_t i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += threads)
    factor[i] = static_cast<T>(factor_element(kind, is_b, i, depth));
}

template <class T>
struct matrices_of {
  shape it;
  T* a = nullptr;
  T* b = nullptr;
  T* c = nullptr;

  explicit matrices_of(shape given, structure kind = structure::dense) : it(given) {
    check(cudaMalloc(&a, it.size(it.m, it.k) * sizeof(T)), "allocate A");
    check(cudaMalloc(&b, it.size(it.n, it.k) * sizeof(T)), "allocate B");
    check(cudaMalloc(&c, it.size(it.m, it.n) * sizeof(T)), "allocate C");
    fill_factor<<<2048, 256, 0, gpu.stream>>>(a, it.size(it.m, it.k), kind, false, it.k);
    fill_factor<<<2048, 256, 0, gpu.stream>>>(b, it.size(it.n, it.k), kind, true, it.k);
  }
  matrices_of(const matrices_of&) = delete;
  matrices_of& operator=(const matrices_of&) = delete;
  ~matrices_of() {
    for (T* matrix : {a, b, c}) cudaFree(matrix);
  }

  // Short calls are repeated more, so that the first one's head start counts for little.
  template <class Work>
  [[nodiscard]] double seconds_of(const Work& work) const {
    work();
    return gpu.seconds_of_calls(it.operations() < 10'000'000'000 ? 20 : 3, work);
  }
};

template <class T>
using shared_matrices = std::shared_ptr<const matrices_of<T>>;

template <class Method, class T>
timed_run ours(shared_matrices<T> all, gemm_tuning tuning = {}) {
  return [=] {
    const reprosum::on_cuda where(gpu.stream, {0, 0, 0, tuning});
    return all->seconds_of([&] {
      all->it.template multiply<Method>(all->a, all->b, all->c,
                                        [&](auto... given) { gemm_async(where, given...); });
    });
  };
}

// cuBLAS is column-major, so it gets the transposed product. It sums halves in floats, as we do.
template <class T>
cublasStatus_t call_cublas(const matrices_of<T>& all) {
  const shape it = all.it;
  const std::conditional_t<sizeof(T) == 8, double, float> one = 1, zero = 0;
  const auto op = [](bool turns) { return turns ? CUBLAS_OP_T : CUBLAS_OP_N; };
  const auto gemv = [&](auto routine) {
    return routine(cublas(), op(!it.a_by_columns), it.lda(), it.a_by_columns ? it.k : it.m, &one,
                   all.a, it.lda(), all.b, 1, &zero, all.c, 1);
  };
  if constexpr (sizeof(T) == 8) {
    if (it.n == 1) return gemv(cublasDgemv);
  } else if constexpr (sizeof(T) == 4) {
    if (it.n == 1) return gemv(cublasSgemv);
  }
  const cudaDataType type = sizeof(T) == 8 ? CUDA_R_64F : sizeof(T) == 4 ? CUDA_R_32F : CUDA_R_16BF;
  const cublasComputeType_t sums = sizeof(T) == 8 ? CUBLAS_COMPUTE_64F : CUBLAS_COMPUTE_32F;
  if (it.batches == 1) {
    return cublasGemmEx(cublas(), op(!it.b_by_rows), op(it.a_by_columns), it.n, it.m, it.k, &one,
                        all.b, type, it.ldb(), all.a, type, it.lda(), &zero, all.c, type, it.n,
                        sums, CUBLAS_GEMM_DEFAULT);
  }
  return cublasGemmStridedBatchedEx(cublas(), op(!it.b_by_rows), op(it.a_by_columns), it.n, it.m,
                                    it.k, &one, all.b, type, it.ldb(), 1LL * it.n * it.k, all.a,
                                    type, it.lda(), 1LL * it.m * it.k, &zero, all.c, type, it.n,
                                    1LL * it.m * it.n, it.batches, sums, CUBLAS_GEMM_DEFAULT);
}

template <class T>
timed_run theirs(shared_matrices<T> all) {
  return [=] {
    cublasSetPointerMode(cublas(), CUBLAS_POINTER_MODE_HOST);
    return all->seconds_of([&] {
      if (call_cublas(*all) != CUBLAS_STATUS_SUCCESS) throw std::runtime_error("cuBLAS failed");
    });
  };
}

template <class T>
shared_matrices<T> matrices(shape it, structure kind = structure::dense) {
  return std::make_shared<const matrices_of<T>>(it, kind);
}

template <class Method, class T>
void add_row(shape it, double target) {
  add({name_of_product<Method, T>("cuda", it.name()), it.operations(), "cuBLAS", target, 9, [=] {
         const auto all = matrices<T>(it);
         return contestants{ours<Method>(all), theirs(all)};
       }});
}

template <class T>
void add_tuning_row(shape it, const std::string& variant, gemm_tuning own, const char* other_name,
                    gemm_tuning other, double target) {
  add({name_of_product<chained, T>("cuda", it.name() + variant), it.operations(), other_name,
       target, 9, [=] {
         const auto all = matrices<T>(it);
         return contestants{ours<chained>(all, own), ours<chained>(all, other)};
       }});
}

template <class T>
void add_model_rows() {
  struct targets {
    shape it;
    double exact_floats;
    double chained_halves;
  };
  constexpr targets all[] = {{{4096, 4096, 4096}, 0.7, 0.8}, {{2048, 2304, 768}, 0.7, 0.8},
                             {{1024, 50257, 768}, 0.7, 0.8}, {{1, 4096, 4096}, 0.7, 0.75},
                             {{8, 4096, 4096}, 0.7, 0.75},   {{32, 4096, 4096}, 0.7, 0.75},
                             {{128, 4096, 4096}, 0.7, 0.75}, {{512, 768, 768}, 0.55, 0.55},
                             {{512, 512, 8192}, 0.55, 0.55}, {{512, 512, 64, 96}, 0.55, 0.55},
                             {{1, 512, 64, 96}, 0.55, 0.55}};
  for (const targets& own : all) {
    const bool is_cube = &own == all;
    add_row<exact, T>(own.it, sizeof(T) == 4              ? own.exact_floats
                              : sizeof(T) == 8 && is_cube ? 0.15
                                                          : 0);
    add_row<chained, T>(own.it, sizeof(T) == 2 ? own.chained_halves : 0);
  }
}

template <class T>
void add_rows() {
  add_model_rows<T>();
  constexpr shape cube{4096, 4096, 4096, 1, true};
  constexpr shape deep{256, 256, 262144, 1, true};
  for (const auto& [it, target] : {std::pair(cube, 0.8),
                                   {deep, 0.7},
                                   {{16384, 1, 16384, 1, true}, 0.8},
                                   {{16384, 1, 16384, 1, true, true}, 0.8},
                                   {{4096, 4096, 4096, 1, true, true}, 0},
                                   {{4095, 4095, 4095, 1, true}, 0},
                                   {{8192, 4096, 8192, 1, true}, 0},
                                   {{512, 512, 512, 1, true}, 0}}) {
    add_row<chained, T>(it, sizeof(T) == 2 ? 0 : target);
    add_row<exact, T>(it, sizeof(T) == 8 && it.n == 1 ? 0.85 : 0);
  }
  for (const structured_row& own : structured_rows) {
    const int side = own.target != 0 ? 2048 : 512;
    const shape it{side, side, side};
    add({name_of_product<exact, T>("cuda", own.name), it.operations(), "our own, on normal factors",
         own.target, 5, [=] {
           return contestants{ours<exact>(matrices<T>(it, own.kind)), ours<exact>(matrices<T>(it))};
         }});
  }
  add_tuning_row<T>(deep, "-stream-k", {}, "our data-parallel schedule",
                    {reprosum::schedule::data_parallel}, 3);
  for (const shape it : {cube, deep}) {
    for (const reprosum::cluster_shape cluster : {reprosum::cluster_shape{2, 1}, {1, 2}, {2, 2}}) {
      add_tuning_row<T>(
          it, "-cluster-" + std::to_string(cluster.rows) + "x" + std::to_string(cluster.columns),
          {{}, 0, cluster}, "no cluster", {{}, 0, {1, 1}}, 0);
    }
  }
}

}  // namespace
}  // namespace cuda_rows

void add_cuda_products() {
  if (!cuda_rows::gpu.open()) return;
  cuda_rows::add_rows<double>();
  cuda_rows::add_rows<float>();
  cuda_rows::add_rows<reprosum::bfloat16>();
}

}  // namespace bench
