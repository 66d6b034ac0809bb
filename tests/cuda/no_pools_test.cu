// A device without memory pools, as a fraction of a GPU is. The linker's --wrap sends the
// runtime's calls here, where they can fail as they do on such a device.
#include "support.hpp"

namespace {
bool lacks_pools = false;
int plain_frees = 0;
}  // namespace

extern "C" {
cudaError_t __real_cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int device);
cudaError_t __real_cudaMallocAsync(void** memory, std::size_t bytes, cudaStream_t stream);
cudaError_t __real_cudaFree(void* memory);

cudaError_t __wrap_cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int device) {
  const cudaError_t status = __real_cudaDeviceGetAttribute(value, attribute, device);
  if (lacks_pools && attribute == cudaDevAttrMemoryPoolsSupported) *value = 0;
  return status;
}

cudaError_t __wrap_cudaMallocAsync(void** memory, std::size_t bytes, cudaStream_t stream) {
  return lacks_pools ? cudaErrorNotSupported : __real_cudaMallocAsync(memory, bytes, stream);
}

cudaError_t __wrap_cudaFree(void* memory) {
  if (lacks_pools && memory != nullptr) ++plain_frees;
  return __real_cudaFree(memory);
}
}

namespace tests {
namespace {

class CudaWithoutPools : public Cuda {
 protected:
  void SetUp() override {
    Cuda::SetUp();
    // The kept scratch of earlier tests would spare this one from allocating.
    if (!IsSkipped() && !HasFailure()) ok(cudaDeviceReset());
    lacks_pools = true;
  }
  void TearDown() override { lacks_pools = false; }
};

TEST_F(CudaWithoutPools, TemporariesGrowWhileEarlierCallsRun) {
  constexpr std::size_t n = 1'000'000;
  const device_array<double> x(std::vector<double>(n, 0.5));
  const device_array<int> keys(std::vector<int>(n, 7));
  const device_array<double> few(10);
  const device_array<double> many(n);
  const device_array<u64> bad(1);
  const stream own;
  for (const device_array<double>* out : {&few, &many}) {
    group_sum_async(reprosum::on_cuda(own), x.data(), n, keys.data(), out->size(), out->data(),
                    bad.data());
  }
  own.wait();
  EXPECT_GT(plain_frees, 0);
  EXPECT_EQ(few.read()[7], n / 2);
  EXPECT_EQ(many.read()[7], n / 2);
}

TEST_F(CudaWithoutPools, ACaptureThatNeedsScratchIsRefusedAndStaysValid) {
  const problem work(source, 1'000'000);
  const stream own;
  ok(cudaStreamBeginCapture(own, cudaStreamCaptureModeGlobal));
  EXPECT_TRUE(throws<std::invalid_argument>("no memory pools", [&] { work.start(own); }));
  cudaGraph_t graph = nullptr;
  ok(cudaStreamEndCapture(own, &graph));
  ok(cudaGraphDestroy(graph));
}

}  // namespace
}  // namespace tests
