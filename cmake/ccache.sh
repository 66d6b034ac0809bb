#!/bin/sh
# ccache.sh BASE_FOLDER CCACHE COMPILER ARGUMENTS...
export CCACHE_BASEDIR="$1"
shift
# nvcc takes options from the environment too, where ccache does not look.
export CCACHE_NAMESPACE="${CCACHE_NAMESPACE:-reprosum}${NVCC_PREPEND_FLAGS:-}${NVCC_APPEND_FLAGS:-}"
# What "native" means depends on the machine, and a cluster's machines share one home folder.
case "$*" in *=native*) CCACHE_NAMESPACE="$CCACHE_NAMESPACE $(uname -n)" ;; esac
exec "$@"
