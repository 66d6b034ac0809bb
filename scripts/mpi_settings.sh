# shellcheck shell=bash
# To be sourced: any number of ranks on this machine, over shared memory and loopback alone.
export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_rmaps_base_oversubscribe=1
export OMPI_MCA_pml=${OMPI_MCA_pml:-ob1} OMPI_MCA_btl=self,vader OMPI_MCA_oob_tcp_if_include=lo
export OMPI_MCA_osc=^ucx OMPI_MCA_memory=^patcher UCX_TLS=self,sm HYDRA_IFACE=lo
# Several runs at once would otherwise all be bound to the first cores.
export OMPI_MCA_hwloc_base_binding_policy=${BIND_TO:-none}
# The same for Open MPI 5, and for an MPI that uses libfabric.
export PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe PRTE_MCA_if_include=lo
export PRTE_MCA_hwloc_default_binding_policy=${BIND_TO:-none} FI_PROVIDER=tcp FI_TCP_IFACE=lo
