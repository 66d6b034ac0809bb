#!/usr/bin/env bash
# shell_snippets.sh [PAGE...]: runs the manual's shell snippets as written, each page's in a fresh
# copy of the project. The environment keeps what they install out of the system, and them quick.
set -euo pipefail
cd "$(dirname "$0")/../.."
root=$PWD
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
# shellcheck source=scripts/mpi_settings.sh
. scripts/mpi_settings.sh

# With the options of CI's `c` stage, and build folders as deep, ccache has the compiled library.
printf 'set(REPROSUM_%s CACHE STRING "")\n' 'CUDA OFF' 'WERROR ON' >"$work/options.cmake"
export CMAKE_TOOLCHAIN_FILE=$work/options.cmake CMAKE_GENERATOR="Unix Makefiles"
export CMAKE_BUILD_TYPE=Quick SKBUILD_CMAKE_BUILD_TYPE=Quick SKBUILD_BUILD_DIR=build
python3 -m venv "$work/python"
PATH=$work/python/bin:$PATH

# What a page assumes, and what its commands must have left, are functions named after it.
before_ranks() {
  mpicc "$root/tests/manual/program.c" -o program
  if mpiexec -n 8 ./program >/dev/null 2>&1; then
    echo "The program is right without the preloaded library, so it tests nothing" >&2
    return 1
  fi
}
after_c-and-fortran() { find "$DESTDIR" -name reprosum.mod | grep .; }
before_c-and-fortran() { export DESTDIR=$work/installed; }
after_python() { python -c 'import dask.array, reprosum'; }

call_if_defined() { if declare -F "$1" >/dev/null; then "$1"; fi; }

fence='```'
pages=("$@")
if [ $# = 0 ]; then mapfile -t pages < <(grep -lx "${fence}sh" docs/*.md); fi
[ ${#pages[@]} != 0 ]
for page in "${pages[@]}"; do
  name=$(basename "$page" .md)
  echo "== $page, at ${SECONDS}s"
  mkdir "$work/of-$name"
  git ls-files -z --cached --others --exclude-standard | tar -c --null -T - | tar -x -C "$work/of-$name"
  commands=$(sed -n "/^${fence}sh/,/^$fence/{/^$fence/!p}" "$page")
  [ -n "$commands" ]
  (
    cd "$work/of-$name"
    call_if_defined "before_$name"
    # A failure before `&&` does not stop the shell, so each line's own status is checked.
    while IFS= read -r -u 3 line; do bash -xc "$line"; done 3<<<"$commands"
    call_if_defined "after_$name"
  )
done
echo "== done at ${SECONDS}s"
