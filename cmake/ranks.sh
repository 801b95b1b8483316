#!/usr/bin/env bash
# Usage: cmake/ranks.sh COUNT PROGRAM [ARGUMENT...]
# Runs an MPI program on this machine alone. The settings let Open MPI start as root, on fewer cores than ranks, and
# with neither ssh nor a network. Other implementations ignore them.
export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
export OMPI_MCA_rmaps_base_oversubscribe=1 PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe
export OMPI_MCA_mpi_yield_when_idle=1 OMPI_MCA_plm_rsh_agent=false
export OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,vader OMPI_MCA_oob_tcp_if_include=127.0.0.0/8
exec mpiexec -n "$@" </dev/null
