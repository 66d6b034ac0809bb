#!/usr/bin/env bash
# Builds, tests and benchmarks on a GPU host that has compilers, Ninja and MPI, but no network.
#   here, to fill build/gpu:            scripts/gpu.sh pack
#   there, with build/gpu copied along: scripts/gpu.sh build test c opencl sanitize stress soak ranks bench bench_gemm bench_ranks python torch sanitize_torch
# `build` builds what the other stages that are named need, or everything if it is alone.
# To compare with an older commit, add its source with `COMMIT=v1 scripts/gpu.sh pack`, and there run
# `SOURCE=build/gpu/v1 RESULTS=old scripts/gpu.sh build bench`.
# Logs and the benchmarks' JSON go to $RESULTS. BENCH_FLAGS are passed to the benchmark.
set -euo pipefail
cd "$(dirname "$0")/.."
stages=("$@")
source=$(realpath "${SOURCE:-.}")
build=$PWD/build/on_gpu/$(basename "$source")
bin=$build/bin
results=${RESULTS:-build/results}
mkdir -p "$results"
# A container often has NVIDIA's OpenCL driver, but no file that names it to the loader.
if ! grep -qs nvidia /etc/OpenCL/vendors/*.icd; then
  mkdir -p build/vendors
  echo libnvidia-opencl.so.1 >build/vendors/nvidia.icd
  export OCL_ICD_VENDORS=$PWD/build/vendors/
fi

# Takes the libraries from Debian's packages, whose CMake files work under any prefix.
stage_pack() {
  scripts/install.sh googletest bench ranges opencl openblas python
  rm -rf build/gpu
  mkdir -p build/gpu
  dpkg-query -W -f '${db:Status-Status} ${Package}\n' googletest 'libbenchmark*' 'ocl-icd-*' 'opencl-c*-headers' |
    sed -n 's/^installed //p' | xargs dpkg -L | sed -n '\|^/usr/share/|d; s|^/usr/|usr/|p' |
    tar -czf build/gpu/packages.tgz -C / --no-recursion -T -
  tar -czhf build/gpu/tools.tgz -C .tools cccl/include/cccl openblas/{include,lib/libopenblas.a}
  # PyTorch's operator samples import it.
  .tools/python-tests/bin/python -m pip install -q --no-deps --target build/gpu/python expecttest
  if [ -n "${COMMIT:-}" ]; then git archive --prefix="$COMMIT/" "$COMMIT" | tar -x -C build/gpu; fi
  du -sh build/gpu
}

declare -A targets_of=(
  [test]="tests_cuda cpu_conformance cpu_tests demo"
  [c]=c_tests
  [opencl]=opencl_tests
  [sanitize]="cuda_conformance cuda_tests"
  [stress]="cuda_tests streams_address streams_thread"
  [soak]="cuda_conformance opencl_tests cpu_conformance"
  [ranks]="ranks_tests tests_cuda"
  [bench]=bench
  [bench_gemm]=bench_gemm
  [bench_ranks]=bench_ranks
  [python]=""
  [torch]=""
  [sanitize_torch]=""
)

# build_programs TARGET...
build_programs() {
  local kit=$PWD/build/on_gpu/kit
  mkdir -p "$kit"
  for archive in packages tools; do tar -xzf build/gpu/$archive.tgz -C "$kit" --skip-old-files; done
  logged configure cmake -S "$source" -B "$build" -G Ninja -DREPROSUM_{C,CUDA,OPENCL}=ON \
    -DREPROSUM_{SYCL,HIP,TEST_UNITY}=OFF -DCMAKE_{RUNTIME,LIBRARY}_OUTPUT_DIRECTORY="$bin" \
    -DCMAKE_PREFIX_PATH="$kit/usr" -DREPROSUM_GTEST_SOURCE="$kit/usr/src/googletest" \
    -DREPROSUM_CCCL_INCLUDE="$kit/cccl/include/cccl" -DREPROSUM_OPENBLAS="$kit/openblas"
  # A program that fails to compile should not keep the others from running.
  logged build ninja -C "$build" -k 0 "$@"
  echo "The slowest files, in seconds:"
  awk '{ print int(($2 - $1) / 1000), $4 }' "$build/.ninja_log" | sort -rn | sed -n 1,5p
}

# The host has scikit-build-core and nanobind.
build_package() {
  logged pip python3 -m pip install -v --no-index --no-deps --no-build-isolation --upgrade \
    -Cbuild-dir="$build/wheel" -Ccmake.define.REPROSUM_CUDA=ON --target "$build/site" "$source"
}

stage_build() {
  local wanted=("${stages[@]}") targets=() builds=()
  if [ ${#wanted[@]} = 1 ]; then wanted=("${!targets_of[@]}"); fi
  read -ra targets <<<"$(for it in "${wanted[@]}"; do echo -n "${targets_of[$it]:-} "; done)"
  if [[ " ${wanted[*]} " =~ \ (python|torch|sanitize_torch)\  ]]; then
    build_package &
    builds+=($!)
  fi
  if [ ${#targets[@]} != 0 ]; then
    build_programs "${targets[@]}" &
    builds+=($!)
  fi
  local status=0
  for it in "${builds[@]}"; do wait "$it" || status=$?; done
  return $status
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
  logged cpu "$bin/cpu_conformance" --gtest_brief=1 &
  logged cuda "$bin/cuda_tests" --gtest_brief=1
  logged cuda "$bin/cuda_conformance" --gtest_brief=1
  wait $!
  logged cpu "$bin/cpu_tests" --gtest_brief=1
  for example in "$bin"/*_cuda; do "$example"; done
  "$bin/demo"
}

stage_c() { REPROSUM_TEST_REQUIRE=cuda logged c "$bin/c_tests" --gtest_brief=1; }

# Mostly the driver's compiler, which takes one core for each shard.
stage_opencl() {
  local shards=()
  for shard in {0..7}; do
    GTEST_TOTAL_SHARDS=8 GTEST_SHARD_INDEX=$shard REPROSUM_TEST_REQUIRE=opencl \
      REPROSUM_TEST_OPENCL=NVIDIA logged "opencl-$shard" "$bin/opencl_tests" --gtest_brief=1 &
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
    ExactPrefixesKeepWhatLiesBelowTheirWindow OfSegmentsAndGroups OfPrefixesAlongAxes \
    OfPrefixesFromAnAccumulator OfSpreadsBeyondAnEstimatesRange; do
    filter+="*.$test/device_shifted_async:"
  done
  filter+="*Slices.*/device_shifted_async:"
  filter+="*.EveryLayoutAndOddSizes/device:*.AVectorGivesTheBitsOfItsColumn/device:"
  filter+="Cuda.EveryLayoutInEachTileSize:Cuda.ClustersWithNothingToMultiply:Cuda.WholeTiles*"
  # One after another: programs that share the GPU take turns, and are ten times slower.
  for tool in memcheck racecheck initcheck synccheck; do
    logged $tool compute-sanitizer --tool $tool --error-exitcode 1 \
      "$bin/cuda_conformance" --gtest_brief=1 "--gtest_filter=$filter"
    logged $tool-own compute-sanitizer --tool $tool --error-exitcode 1 "$bin/cuda_tests" \
      --gtest_brief=1 --gtest_filter='*Contract:*AcrossABlock:*ThreeLaunches:*ScatterSumsInAKernel:*TheirStrides'
  done
  for tool in memcheck racecheck initcheck synccheck; do
    logged $tool-tiles compute-sanitizer --tool $tool --error-exitcode 1 "$bin/cuda_conformance" \
      --gtest_brief=1 --gtest_filter='HalfTiles.*:ExactTiles.*-*.Every*:*NoStructure*:*BothEnds*'
  done
  for tool in memcheck initcheck synccheck; do
    logged $tool-clusters compute-sanitizer --tool $tool --error-exitcode 1 "$bin/cuda_conformance" \
      --gtest_brief=1 --gtest_filter='Cuda.EveryClusterShape*:Cuda.ClustersSplit*'
  done
  logged memcheck-large compute-sanitizer --tool memcheck --error-exitcode 1 "$bin/cuda_tests" \
    --gtest_brief=1 --gtest_filter='*InAKernel*:*GraphReplays*:*FillTheDevice'
}

# Many threads and streams, exhaustion and teardown: the kernels and the host's side of them.
stage_stress() {
  export REPROSUM_TEST_REQUIRE=cuda
  logged stress compute-sanitizer --error-exitcode 1 "$bin/cuda_tests" --gtest_brief=1 \
    --gtest_filter='*ManyThreads*:*ThousandsOfScans*'
  # The driver needs the addresses that the sanitizer would fence off.
  ASAN_OPTIONS=protect_shadow_gap=0:detect_leaks=0 logged stress "$bin/streams_address" --gtest_brief=1
  # The driver orders the reuse of its own buffers in ways that the sanitizer cannot see.
  echo called_from_lib:libcuda.so.1 >build/driver.supp
  TSAN_OPTIONS=suppressions=build/driver.supp logged stress setarch -R "$bin/streams_thread" \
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
  logged ranks scripts/ranks.sh 16 "$bin/ranks_tests" --gtest_brief=1
  for ranks in 1 3; do logged nccl scripts/ranks.sh $ranks "$bin/nccl_tests" --gtest_brief=1; done
  # NCCL's own kernels and its probing calls are not under test.
  for tool in memcheck racecheck initcheck; do
    logged nccl-$tool scripts/ranks.sh 1 compute-sanitizer --tool $tool --error-exitcode 1 \
      --kernel-name kns=protocol_kernel --report-api-errors no "$bin/nccl_tests" --gtest_brief=1 \
      --gtest_filter='*InStreamOrder:*BadPointer*'
  done
}

stage_bench_ranks() {
  BIND_TO=hwthread scripts/ranks.sh "$(nproc)" "$bin/bench_ranks" --benchmark_out="$results/ranks.json"
}

stage_bench_gemm() {
  unset "${!OPENBLAS_@}" OMP_NUM_THREADS
  # shellcheck disable=SC2086 # the flags are meant to split
  "$bin/bench_gemm" --benchmark_out="$results/gemm.json" ${BENCH_FLAGS:-}
}

stage_bench() {
  # shellcheck disable=SC2086 # the flags are meant to split
  logged bench "$bin/bench" --benchmark_out="$results/bench.json" ${BENCH_FLAGS:-} >/dev/null
  echo "Under target:"
  grep '!' "$results/bench.log" || echo none
}

# The host has PyTorch, CuPy, JAX, pytest and Hypothesis.
stage_python() {
  export PYTHONPATH=$build/site REPROSUM_TEST_REQUIRE=cuda,torch,cupy,jax,mpi4py
  python3 -m reprosum
  logged python python3 -B -m pytest -q --tb=short -p no:cacheprovider \
    tests/python/test_{libraries,usual_calls,tracers,derivatives,layouts,float_state,ranks}.py \
    tests/python/test_{aggregation,aggregation_gradients,missing,sparse,matmul,jax}.py
  python3 bench/python_bench.py "$results/python.json"
}

# The host has Transformers too, but none of its checkpoints.
stage_torch() {
  export PYTHONPATH=$build/site:$PWD/build/gpu/python REPROSUM_TEST_REQUIRE=cuda,torch,transformers,expecttest
  OMP_NUM_THREADS=2 logged torch python3 -B -m pytest -q -n 8 --tb=short -p no:cacheprovider \
    tests/python/test_kernel_*.py tests/python/test_torch_{mode,layers,models,operators,usage}.py
  logged every_float python3 tests/python/every_float.py
  python3 bench/torch_gpt2.py "$results/torch.json"
}

# Without PyTorch's cache of memory, each tensor has bounds of its own.
stage_sanitize_torch() {
  export PYTHONPATH=$build/site REPROSUM_TEST_REQUIRE=cuda,torch PYTORCH_NO_CUDA_MEMORY_CACHING=1
  for tool in ${TOOLS:-memcheck racecheck initcheck synccheck}; do
    # initcheck has to see PyTorch's own kernels write, and does not see what bulk copies write.
    local only=(--kernel-name kns=reprosum) tests='cuda and not graph'
    if [ "$tool" = initcheck ]; then only=() tests+=' and not bulk_copies'; fi
    logged "layers-$tool" compute-sanitizer --tool "$tool" --error-exitcode 1 "${only[@]}" \
      --report-api-errors no python3 -B -m pytest -v --tb=short -p no:cacheprovider \
      tests/python/test_kernel_*.py -k "$tests"
  done
}

# Time on such a host is scarce, so one failure does not stop the later stages.
failed=()
set +e
for stage in "${stages[@]}"; do
  echo "== $stage, at ${SECONDS}s"
  (
    set -e
    "stage_$stage"
  )
  # shellcheck disable=SC2181 # a condition would turn `set -e` off inside the stage
  [ $? = 0 ] || failed+=("$stage")
done
echo "== done at ${SECONDS}s; failed: ${failed[*]:-none}"
[ ${#failed[@]} = 0 ]
