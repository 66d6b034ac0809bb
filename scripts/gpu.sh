#!/usr/bin/env bash
# Builds, tests and benchmarks for a GPU host, which needs no compiler and no network.
#   here, to fill build/gpu:            scripts/gpu.sh pack pack_c wheel
#   there, with build/gpu copied along: scripts/gpu.sh test c opencl sanitize stress soak ranks bench bench_gemm bench_ranks python
# Logs and the benchmarks' JSON go to $RESULTS. BENCH_FLAGS are passed to the benchmark.
set -euo pipefail
cd "$(dirname "$0")/.."
bin=build/gpu
export BUILD=${BUILD:-build/for_gpu}
results=${RESULTS:-build/results}
mkdir -p "$results"
export REPROSUM_ORACLE_DIR=$PWD/tests/oracle
export REPROSUM_INCLUDE_DIR=$PWD/include
# A container often has NVIDIA's OpenCL driver, but no file that names it to the loader.
if ! grep -qs nvidia /etc/OpenCL/vendors/*.icd; then
  mkdir -p build/vendors
  echo libnvidia-opencl.so.1 >build/vendors/nvidia.icd
  export OCL_ICD_VENDORS=$PWD/build/vendors/
fi
export LD_LIBRARY_PATH=$PWD/$bin:${LD_LIBRARY_PATH:-}

stage_pack() {
  scripts/install.sh test ranks opencl openblas
  make bench CMAKE_FLAGS=-DREPROSUM_SYCL=OFF BENCH_FLAGS=--benchmark_list_tests >/dev/null
  cmake --build "$BUILD" --parallel 2 --target cuda_conformance cuda_tests cpu_conformance \
    cpu_tests thread_tests examples nccl_tests ranks_tests bench_gemm bench_ranks opencl_tests >/dev/null
  rm -rf $bin
  mkdir -p $bin
  cp "$BUILD"/tests/{cuda,cpu}_{conformance,tests} "$BUILD"/examples/{demo,*_cuda} \
    "$BUILD"/tests/thread_tests "$BUILD"/tests/libplugin_*.so "$BUILD"/bench/bench{,_gemm,_ranks} \
    "$BUILD"/tests/ranks/{nccl,ranks}_tests "$BUILD"/tests/opencl/opencl_tests $bin
  strip $bin/*
  stage_pack_stress
  ldd "$BUILD"/bench/bench | awk '/libbenchmark/ { print $3 }' | xargs cp -L -t $bin
}

stage_pack_stress() {
  for kind in address thread; do
    nvcc -std=c++17 -O1 -arch=sm_90a -Iinclude -Xcompiler=-fsanitize=$kind,-static-lib${kind::1}san \
      tests/cuda/streams_test.cu "$BUILD"/tests/libtest_support.a -lgtest -o $bin/streams_$kind
  done
}

stage_pack_c() {
  scripts/install.sh build test
  cmake -S . -B "$BUILD-c" -DREPROSUM_{C,CUDA}=ON -DREPROSUM_{SYCL,HIP,OPENCL}=OFF >/dev/null
  cmake --build "$BUILD-c" --parallel 2 --target c_tests >/dev/null
  mkdir -p $bin
  cp "$BUILD-c"/tests/c/c_tests "$BUILD-c"/src/libreprosum.so.1 $bin
  strip $bin/{c_tests,libreprosum.so.1}
}

stage_wheel() {
  scripts/python.sh install
  cp build/dist/*.whl $bin
}

# logged NAME COMMAND...: keeps all output in NAME.log, and shows its end.
logged() {
  local log=$results/$1.log status=0
  shift
  "$@" >>"$log" 2>&1 || status=$?
  tail -n $((status == 0 ? 2 : 40)) "$log"
  return $status
}

stage_test() {
  export REPROSUM_TEST_REQUIRE=cuda
  logged cpu $bin/cpu_conformance --gtest_brief=1 &
  logged cuda $bin/cuda_tests --gtest_brief=1
  logged cuda $bin/cuda_conformance --gtest_brief=1
  wait $!
  logged cpu $bin/cpu_tests --gtest_brief=1
  logged cpu $bin/thread_tests --gtest_brief=1
  for example in "$bin"/*_cuda; do "$example"; done
  $bin/demo
}

stage_c() { REPROSUM_TEST_REQUIRE=cuda logged c $bin/c_tests --gtest_brief=1; }

stage_opencl() {
  local shards=()
  for shard in {0..7}; do
    GTEST_TOTAL_SHARDS=8 GTEST_SHARD_INDEX=$shard REPROSUM_TEST_REQUIRE=opencl \
      REPROSUM_TEST_OPENCL=NVIDIA logged "opencl-$shard" $bin/opencl_tests --gtest_brief=1 &
    shards+=($!)
  done
  for shard in "${shards[@]}"; do wait "$shard"; done
}

stage_sanitize() {
  local filter=
  for subject in device device_shifted_async host_async streaming_tiles groups_of_77; do
    filter+="*InMidTile/$subject:*HugeCounts/$subject:"
  done
  for test in AnyAxesOfAnyLayout MatricesOfEveryKind EveryKindOfPrefixInAnyLayout SkewedSegments \
    FewAndManyGroups AGroupFarBelowTheOthersKeepsItsBits OneBadKeyOrNaNAmongPlainTerms TransformSums \
    ExactPrefixesKeepWhatLiesBelowTheirWindow; do
    filter+="*.$test/device_shifted_async:"
  done
  filter+="*.EveryLayoutAndOddSizes/device:*.AVectorGivesTheBitsOfItsColumn/device:"
  filter+="Cuda.EveryLayoutInEachTileSize:Cuda.ClustersWithNothingToMultiply:Cuda.WholeTiles*"
  local checks=()
  for tool in memcheck racecheck initcheck synccheck; do
    logged $tool compute-sanitizer --tool $tool --error-exitcode 1 \
      $bin/cuda_conformance --gtest_brief=1 "--gtest_filter=$filter" &
    checks+=($!)
    logged $tool-own compute-sanitizer --tool $tool --error-exitcode 1 $bin/cuda_tests \
      --gtest_brief=1 --gtest_filter='*Contract:*AcrossABlock:*ThreeLaunches:*ScatterSumsInAKernel:*TheirStrides' &
    checks+=($!)
  done
  for tool in memcheck initcheck synccheck; do
    logged $tool-clusters compute-sanitizer --tool $tool --error-exitcode 1 $bin/cuda_conformance \
      --gtest_brief=1 --gtest_filter='Cuda.EveryClusterShape*:Cuda.ClustersSplit*'
  done
  logged memcheck-large compute-sanitizer --tool memcheck --error-exitcode 1 $bin/cuda_tests \
    --gtest_brief=1 --gtest_filter='*InAKernel*:*GraphReplays*:*FillTheDevice'
  for check in "${checks[@]}"; do wait "$check"; done
}

# Many threads and streams, exhaustion and teardown: the kernels and the host's side of them.
stage_stress() {
  export REPROSUM_TEST_REQUIRE=cuda
  logged stress compute-sanitizer --error-exitcode 1 $bin/cuda_tests --gtest_brief=1 \
    --gtest_filter='*ManyThreads*:*ThousandsOfScans*'
  # The driver needs the addresses that the sanitizer would fence off.
  ASAN_OPTIONS=protect_shadow_gap=0:detect_leaks=0 logged stress $bin/streams_address --gtest_brief=1
  # The driver orders the reuse of its own buffers in ways that the sanitizer cannot see.
  echo called_from_lib:libcuda.so.1 >build/driver.supp
  TSAN_OPTIONS=suppressions=build/driver.supp logged stress setarch -R $bin/streams_thread \
    --gtest_brief=1 --gtest_filter='*Threads*'
}

# Other seeds than the tests' own. Each program finishes the seed that it has begun.
stage_soak() {
  local runs=() seed=${REPROSUM_TEST_SEED:-1000}
  export REPROSUM_TEST_OPENCL=NVIDIA
  for program in cuda_conformance opencl_tests cpu_conformance{,,,,,}; do
    REPROSUM_TEST_SEED=$((seed + 1000 * ${#runs[@]})) REPROSUM_TEST_REQUIRE=cuda,opencl \
      logged "soak-${#runs[@]}" scripts/soak.sh "${SOAK_SECONDS:-120}" "$bin/$program" &
    runs+=($!)
  done
  for run in "${runs[@]}"; do wait "$run"; done
}

stage_ranks() {
  export REPROSUM_TEST_REQUIRE=cuda
  logged ranks scripts/ranks.sh 16 $bin/ranks_tests --gtest_brief=1
  for ranks in 1 3; do logged nccl scripts/ranks.sh $ranks $bin/nccl_tests --gtest_brief=1; done
  # NCCL's own kernels and its probing calls are not under test.
  for tool in memcheck racecheck initcheck; do
    logged nccl-$tool scripts/ranks.sh 1 compute-sanitizer --tool $tool --error-exitcode 1 \
      --kernel-name kns=protocol_kernel --report-api-errors no $bin/nccl_tests --gtest_brief=1 \
      --gtest_filter='*InStreamOrder:*BadPointer*'
  done
}

stage_bench_ranks() {
  BIND_TO=hwthread scripts/ranks.sh "$(nproc)" $bin/bench_ranks --benchmark_out="$results/ranks.json"
}

stage_bench_gemm() {
  unset "${!OPENBLAS_@}" OMP_NUM_THREADS
  # shellcheck disable=SC2086 # the flags are meant to split
  $bin/bench_gemm --benchmark_out="$results/gemm.json" ${BENCH_FLAGS:-}
}

stage_bench() {
  # shellcheck disable=SC2086 # the flags are meant to split
  logged bench $bin/bench --benchmark_out="$results/bench.json" ${BENCH_FLAGS:-} >/dev/null
  echo "Under target:"
  grep '!' "$results/bench.log" || echo none
}

# The host has PyTorch, CuPy, JAX, pytest and Hypothesis.
stage_python() {
  python3 -m pip install -q --no-index --no-deps --upgrade --target build/site $bin/*.whl
  export PYTHONPATH=$PWD/build/site REPROSUM_TEST_REQUIRE=cuda,torch,cupy,jax,mpi4py
  python3 -m reprosum
  logged python python3 -B -m pytest -q --tb=short -p no:cacheprovider \
    tests/python/test_{libraries,tracers,derivatives,layouts,float_state,ranks}.py
  python3 bench/python_bench.py "$results/python.json"
}

for stage in "$@"; do
  echo "== $stage, at ${SECONDS}s"
  "stage_$stage"
done
