#!/usr/bin/env bash
# Runs the linters. With --fix, it formats the code instead.
set -euo pipefail
cd "$(dirname "$0")/.."
python_tools=.tools/python/bin

files() { git ls-files --cached --others --exclude-standard -- "$@"; }
mapfile -t cxx < <(files '*.hpp' '*.inc' '*.cpp' '*.cu' '*.h' '*.c' 'src/*.cl' ':!fortran/*.inc')

if [ "${1:-}" = --fix ]; then
  clang-format-14 -i "${cxx[@]}"
  $python_tools/ruff format .
  $python_tools/python scripts/embed_opencl.py
  exit
fi

clang-format-14 --dry-run --Werror "${cxx[@]}"
$python_tools/ruff format --check .
$python_tools/ruff check .
files '*.py' '*.pyi' ':!tests' | xargs $python_tools/mypy
files '*.sh' .ci/run | xargs shellcheck
$python_tools/python scripts/check_docs.py
$python_tools/python -B tests/lint/includes_test.py
$python_tools/python scripts/check_includes.py
$python_tools/python scripts/embed_opencl.py --check

read -ra mpi_includes < <(mpicxx -show | grep -oE -- '-I[^ ]+' | sed 's/^-I/-isystem /' | xargs)

# Most of clang-tidy's time goes to the library's headers, so the files of each of these folders are
# checked as one. Those in `apart` must come first in a file, or set its options.
joined=(tests/{conformance,cpu,opencl,ranges,simulator,support})
apart=(':!*/pragma_test.cpp' ':!*/every_fold_count_test.cpp' ':!*/fiber.cpp')
rm -rf build/lint
mkdir -p build/lint
for folder in "${joined[@]}"; do
  files "$folder/*.cpp" "${apart[@]}" |
    sed 's|.*|#include "../../&"  // NOLINT(bugprone-suspicious-include)|' >"build/lint/${folder##*/}.cpp"
done

# Files that only a device compiler can parse are left to its warnings, which CI makes errors.
{
  ls build/lint/*.cpp
  files "${apart[@]#:!}"
  files '*.cpp' ':!*sycl*' ':!tests/hip' "${joined[@]/#/:!}"
} | xargs -I '{}' -P "$(getconf _NPROCESSORS_ONLN)" \
  clang-tidy-22 --quiet '{}' -- -std=c++17 -fopenmp -Iinclude -Isrc \
  -isystem "$($python_tools/python -c 'import nanobind; print(nanobind.include_dir())')" \
  -isystem "$($python_tools/python -c 'import numpy; print(numpy.get_include())')" \
  -isystem "$($python_tools/python -c 'import sysconfig; print(sysconfig.get_path("include"))')" \
  -isystem /usr/include/eigen3 -isystem /usr/include/trilinos -isystem .tools/cccl/include/cccl \
  -isystem .tools/openblas/include "${mpi_includes[@]}" -DOMPI_SKIP_MPICXX -DREPROSUM_TEST_SHMEM \
  -isystem .tools/sundials/include -DREPROSUM_TEST_SUNDIALS \
  -idirafter "$(gfortran -print-file-name=include)" -fno-caret-diagnostics \
  -DREPROSUM_{ORACLE,INCLUDE}_DIR='""' -DEXPRESSION=0 -DPARTS=64 -DPART=2 -DREPROSUM_TEST_FEW_KERNELS
