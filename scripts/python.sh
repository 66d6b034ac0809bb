#!/usr/bin/env bash
# The Python package, as a user gets it. Stages:
#   wheel     builds the sdist and, from that, a portable wheel for $PYTHON (python3), both in dist/
#   install   does that for .tools/python-tests, and installs the wheel there
#   test      tries the wheel alone in a fresh environment with no compiler, and runs pytest outside the checkout
#   bench     writes build/python.json
set -euo pipefail
cd "$(dirname "$0")/.."
root=$PWD
python=$root/.tools/python-tests/bin/python
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

stage_wheel() {
  scripts/install.sh build
  local tools=$work/tools/bin
  "${PYTHON:-python3}" -m venv "$work/tools"
  "$tools/pip" install -q -r scripts/wheel_requirements.txt
  rm -rf dist
  # With the build folder inside the unpacked sdist, ccache sees the same paths each time.
  SKBUILD_BUILD_DIR=build SKBUILD_CMAKE_DEFINE=REPROSUM_FOR_ANY_GPU=ON \
    "$tools/python" -m build --outdir "$work/dist" . >"$work/log" 2>&1 || { cat "$work/log" && exit 1; }
  PATH=$tools:$PATH auditwheel repair --strip --wheel-dir dist "$work"/dist/*.whl
  cp "$work"/dist/*.tar.gz dist
  ls dist/*.whl
}

stage_install() {
  scripts/install.sh python ranks
  PYTHON=$python stage_wheel
  "$python" -m pip install -q --force-reinstall --no-deps dist/*.whl
}

stage_test() {
  "$python" -m venv "$work/clean"
  PATH=$work/clean/bin pip install -q --only-binary :all: dist/*manylinux*.whl
  (cd "$work" && PATH=$work/clean/bin python -m reprosum) | tee "$work/report"
  if command -v nvcc >/dev/null && grep -q "build has no CUDA" "$work/report"; then
    echo "nvcc is here, but the wheel was built without CUDA" >&2
    exit 1
  fi
  (cd "$work" && "$python" -B -m pytest -q -rs -p no:cacheprovider "$root/tests/python")
}

stage_bench() { "$python" bench/python_bench.py build/python.json; }

for stage in "$@"; do "stage_$stage"; done
