#!/usr/bin/env bash
# ranks.sh COUNT [NAME=VALUE...] PROGRAM...: starts that many ranks on this machine.
# MPIEXEC names the launcher.
set -euo pipefail
count=$1
shift
# shellcheck source=scripts/mpi_settings.sh
. "$(dirname "$0")/mpi_settings.sh"
exec "${MPIEXEC:-mpiexec}" -n "$count" env "$@"
