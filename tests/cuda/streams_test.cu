// Stream order, graphs, and scratch under threads, failures and teardown.
#include <atomic>
#include <list>
#include <thread>

#include "support.hpp"

namespace tests {
namespace {

using reprosum::on_cuda;

__global__ void wait_for_flag(const volatile int* flag) {
  const long long deadline = clock64() + 20'000'000'000;
  while (*flag == 0 && clock64() < deadline) continue;
}

// Holds up a stream until it is opened.
class gate {
 public:
  gate() {
    ok(cudaMallocHost(&flag_, sizeof(int)));
    *flag_ = 0;
  }
  ~gate() {
    open();
    cudaFreeHost(flag_);
  }
  gate(const gate&) = delete;
  gate& operator=(const gate&) = delete;

  void block(cudaStream_t where) const { wait_for_flag<<<1, 1, 0, where>>>(flag_); }
  void open() const { *static_cast<volatile int*>(flag_) = 1; }

 private:
  int* flag_ = nullptr;
};

std::size_t free_device_bytes() {
  std::size_t free = 0;
  std::size_t total = 0;
  ok(cudaMemGetInfo(&free, &total));
  return free;
}

TEST_F(Cuda, AsyncCallsKeepStreamOrderAndNeverWait) {
  std::list<problem> problems;
  for (int i = 0; i < 6; ++i) problems.emplace_back(source, 200'000);
  // Loading a kernel may wait for the device, as it does for any CUDA program.
  problems.front().start(nullptr);
  ok(cudaDeviceSynchronize());

  const gate closed;
  std::list<stream> streams;
  for (problem& it : problems) {
    it.out.write(values_of<double>(it.terms));
    it.in.write(std::vector<double>(it.in.size()));
  }
  for (problem& it : problems) {
    const stream& own = streams.emplace_back();
    closed.block(own);
    ok(cudaMemcpyAsync(it.in.data(), it.out.data(), it.in.size() * 8, cudaMemcpyDefault, own));
    it.start(own);
  }
  for (const stream& it : streams) EXPECT_EQ(cudaStreamQuery(it), cudaErrorNotReady);
  // The streams go while their work is pending, and new ones must not inherit their scratch.
  streams.clear();
  closed.open();
  ok(cudaDeviceSynchronize());
  for (problem& it : problems) EXPECT_TRUE(it.is_solved());
}

TEST_F(Cuda, PlainHostMemoryIsReadInStreamOrder) {
  const stream own;
  std::vector<double> values(100);
  const auto fill_late = [](void* context) {
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
    static_cast<std::vector<double>*>(context)->assign(100, 1.0);
  };
  ok(cudaLaunchHostFunc(own, fill_late, &values));
  EXPECT_EQ(sum(on_cuda(own), values), 100);
}

TEST_F(Cuda, ABlockingCallAddsToWhatEarlierCallsLeftInTheAccumulator) {
  const stream own;
  const device_array<double> x(std::vector<double>(1000, 1.0));
  reprosum::accumulator<>* running = nullptr;
  ok(cudaMallocHost(&running, sizeof *running));
  *running = {};
  accumulate_async(on_cuda(own), running, x.data(), x.size());
  const auto pause = [](void*) { std::this_thread::sleep_for(std::chrono::milliseconds(50)); };
  ok(cudaLaunchHostFunc(own, pause, nullptr));
  accumulate_async(on_cuda(own), running, x.data(), x.size());
  accumulate(on_cuda(own), *running, x);
  EXPECT_EQ(running->value(), 3000);
  ok(cudaFreeHost(running));
}

TEST_F(Cuda, AGraphReplaysOnNewDataInAnyStream) {
  for (const std::size_t n : {100U, 500'000U}) {
    problem captured(source, n);
    problem beside(source, 300'000);
    const stream first;
    const stream second;
    cudaGraph_t graph = nullptr;
    cudaGraphExec_t executable = nullptr;
    ok(cudaStreamBeginCapture(first, cudaStreamCaptureModeGlobal));
    captured.start(first);
    beside.start(second);
    EXPECT_TRUE(same_bits(bits_of(sum(on_cuda(second), beside.in)), beside.prefixes[299'999]));
    ok(cudaStreamEndCapture(first, &graph));
    ok(cudaGraphInstantiate(&executable, graph, 0));
    for (int replay = 0; replay < 4; ++replay) {
      const problem next(source, n);
      captured.in.write(next.in.read());
      captured.prefixes = next.prefixes;
      ok(cudaGraphLaunch(executable, replay % 2 == 0 ? first : second));
      beside.start(replay % 2 == 0 ? second : first);
      ok(cudaDeviceSynchronize());
      EXPECT_TRUE(captured.is_solved()) << "replay " << replay;
      EXPECT_TRUE(beside.is_solved()) << "replay " << replay;
    }
    ok(cudaGraphExecDestroy(executable));
    ok(cudaGraphDestroy(graph));
  }
}

TEST_F(Cuda, WhatAGraphCannotHoldIsRefusedAndTheCaptureGoesOn) {
  problem work(source, 1000);
  const std::vector<double> host(10);
  const stream own;
  const on_cuda where(own);
  ok(cudaStreamBeginCapture(own, cudaStreamCaptureModeGlobal));
  EXPECT_TRUE(throws<std::invalid_argument>("blocking", [&] { (void)sum(where, work.in); }));
  EXPECT_TRUE(throws<std::invalid_argument>(
      "plain host memory", [&] { sum_async(where, host.data(), 10, work.total.data()); }));
  const auto* unaligned =
      reinterpret_cast<const double*>(reinterpret_cast<const char*>(&host[0]) + 1);
  EXPECT_TRUE(throws<std::invalid_argument>(
      "plain host memory", [&] { sum_async(where, unaligned, 9, work.total.data()); }));
  work.start(own);
  cudaGraph_t graph = nullptr;
  EXPECT_EQ(cudaStreamEndCapture(own, &graph), cudaSuccess);
  ok(cudaGraphDestroy(graph));
}

TEST_F(Cuda, ManyThreadsOnOwnAndSharedStreams) {
  const stream shared;
  std::list<problem> problems;
  for (std::size_t i = 0; i < 12; ++i) problems.emplace_back(source, 40'000 + 30'001 * i);
  std::atomic<int> wrong{0};
  std::vector<std::thread> threads;
  for (problem& it : problems) {
    threads.emplace_back([&, kind = threads.size() % 3] {
      const stream own;
      const cudaStream_t choices[] = {own, shared, cudaStreamPerThread};
      for (int round = 0; round < 20; ++round) {
        for (int repeat = 0; repeat < 10; ++repeat) it.start(choices[kind]);
        const double total = sum(on_cuda(choices[kind]), it.in);
        if (bits_of(total) != it.prefixes[it.in.size() - 1] || !it.is_solved()) ++wrong;
      }
    });
  }
  for (std::thread& thread : threads) thread.join();
  EXPECT_EQ(wrong, 0);
}

__global__ void count_differences(const double* found, const double* wanted, std::size_t n,
                                  unsigned* count) {
  for (std::size_t i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) {
    if (__double_as_longlong(found[i]) != __double_as_longlong(wanted[i])) atomicAdd(count, 1);
  }
}

// Its blocks take uneven times, so that a scan's tiles start in fits and on few multiprocessors.
__global__ void keep_busy(int round) {
  const long long end = clock64() + (blockIdx.x * 7919 + round * 104729) % 200'000;
  while (clock64() < end) continue;
}

TEST_F(Cuda, ThousandsOfScansBesideABusyKernel) {
  const problem it(source, 1'500'001);
  const device_array<double> wanted(it.prefixes.values());
  const device_array<unsigned> wrong(std::vector<unsigned>(1));
  const stream own;
  const stream other;
  for (int round = 0; round < 4000; ++round) {
    const std::size_t n = 1 + source.below(it.in.size());
    keep_busy<<<1 + source.below(600), 1024, 0, other>>>(round);
    ok(cudaMemsetAsync(it.out.data(), 0xFF, n * sizeof(double), own));
    cumsum_async(on_cuda(own), it.in.data(), it.out.data(), n);
    count_differences<<<64, 256, 0, own>>>(it.out.data(), wanted.data(), n, wrong.data());
  }
  own.wait();
  other.wait();
  EXPECT_EQ(wrong.read()[0], 0U);
}

TEST_F(Cuda, ScratchIsReusedAcrossCallsStreamsAndThreads) {
  problem work(source, 300'000);
  const auto use_in_new_thread = [&] {
    std::thread([&] {
      const stream own;
      for (int repeat = 0; repeat < 12; ++repeat) work.start(own);
      own.wait();
    }).join();
  };
  use_in_new_thread();
  const std::size_t before = free_device_bytes();
  // These are enough launches for the tile states' epochs to come round again.
  for (int round = 0; round < 100; ++round) use_in_new_thread();
  EXPECT_TRUE(work.is_solved());
  EXPECT_GE(free_device_bytes() + (std::size_t{2} << 20), before);
}

TEST_F(Cuda, ACallInsideAnotherGetsScratchOfItsOwn) {
  problem work(source, 300'000);
  const stream own;
  reprosum::detail::cuda::queue outer{on_cuda(own)};
  constexpr std::size_t bytes = reprosum::detail::dispatch::workspace::bytes;
  std::vector<char> before(bytes);
  std::vector<char> after(bytes);
  copy_and_wait(before.data(), outer.scratch().memory(), bytes);
  work.start(own);
  own.wait();
  copy_and_wait(after.data(), outer.scratch().memory(), bytes);
  EXPECT_TRUE(work.is_solved());
  EXPECT_TRUE(before == after);
}

TEST_F(Cuda, RefusalsLeaveTheLibraryWorking) {
  problem work(source, 300'000);
  EXPECT_TRUE(throws<std::invalid_argument>("run_bytes", [] {
    return on_cuda(nullptr, {0, 0, 48});
  }));
  EXPECT_TRUE(throws<std::invalid_argument>("negative", [] { return on_cuda(nullptr, {-1}); }));
  const std::size_t before = free_device_bytes();
  for (int round = 0; round < 20; ++round) {
    EXPECT_TRUE(throws<std::runtime_error>("1024 work-items",
                                           [&] { (void)sum(on_cuda(nullptr, {1024}), work.in); }));
  }
  work.start(nullptr);
  ok(cudaDeviceSynchronize());
  EXPECT_TRUE(work.is_solved());
  EXPECT_GE(free_device_bytes() + (std::size_t{16} << 20), before);
}

// Each of these ends the process or its context, so it runs in a new process.
class CudaDeathTest : public Cuda {
 protected:
  CudaDeathTest() { testing::FLAGS_gtest_death_test_style = "threadsafe"; }
};

bool solves_a_problem() {
  term_source source;
  problem work(source, 100'000);
  work.start(nullptr);
  return bits_of(sum(on_cuda(), work.in)) == work.prefixes[99'999] && work.is_solved();
}

TEST_F(CudaDeathTest, ScratchIsNotReusedAfterAReset) {
  const auto run = [] {
    bool right = solves_a_problem();
    ok(cudaDeviceReset());
    right = right && solves_a_problem();
    std::exit(right ? 0 : 1);
  };
  EXPECT_EXIT(run(), testing::ExitedWithCode(0), "");
}

TEST_F(CudaDeathTest, TheProcessExitsWithWorkPendingAndSumsAtExit) {
  const auto run = [&] {
    static problem& work = *new problem(source, 300'000);
    work.start(nullptr);
    std::atexit([] {
      if (!solves_a_problem()) std::_Exit(1);
      work.start(nullptr);
    });
    std::exit(0);
  };
  EXPECT_EXIT(run(), testing::ExitedWithCode(0), "");
}

__global__ void fail() { __trap(); }

TEST_F(CudaDeathTest, ADeviceErrorIsNamedAndTheAccumulatorIsKept) {
  const auto run = [&] {
    const problem work(source, 1000);
    reprosum::accumulator<> running(2.0);
    fail<<<1, 1>>>();
    const bool named = throws<reprosum::device_error>(
        "cudaErrorLaunchFailure", [&] { accumulate(on_cuda(), running, work.in); });
    std::_Exit(named && running == reprosum::accumulator<>(2.0) ? 0 : 1);
  };
  EXPECT_EXIT(run(), testing::ExitedWithCode(0), "");
}

TEST_F(CudaDeathTest, RunningOutOfMemoryIsNamedAndPasses) {
  const auto run = [&] {
    problem work(source, 300'000);
    (void)sum(on_cuda(), work.in.data(), 1);
    std::vector<void*> hoard;
    for (std::size_t bytes = std::size_t{1} << 36; bytes >= std::size_t{1} << 20; bytes /= 2) {
      for (void* block = nullptr; cudaMalloc(&block, bytes) == cudaSuccess;) hoard.push_back(block);
    }
    cudaGetLastError();
    const bool named = throws<reprosum::device_error>("cudaErrorMemoryAllocation",
                                                      [&] { (void)sum(on_cuda(), work.in); });
    for (void* block : hoard) cudaFree(block);
    std::_Exit(named && cudaGetLastError() == cudaSuccess && solves_a_problem() ? 0 : 1);
  };
  EXPECT_EXIT(run(), testing::ExitedWithCode(0), "");
}

TEST(CudaWithoutADevice, ACallNamesTheCause) {
  if (why_no_gpu().empty()) GTEST_SKIP() << "this machine has a CUDA device";
  const double x[] = {1, 2};
  EXPECT_TRUE(throws<reprosum::device_error>("cudaError", [&] { (void)sum(on_cuda(), x); }));
  EXPECT_TRUE(same_bits(bits_of(sum(on_cuda(), x, 0)), 0));
  EXPECT_EQ(reprosum::sum(x), 3);
}

}  // namespace
}  // namespace tests
