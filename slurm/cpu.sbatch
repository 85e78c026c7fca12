#!/bin/bash
# CPU nodes: one rank for each socket or NUMA domain, with all of its cores.
#   sbatch slurm/cpu.sbatch FILE.job [options]

# ---- Site settings ----
#SBATCH --job-name=echelon
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=2
#SBATCH --cpus-per-task=16
#SBATCH --time=01:00:00
##SBATCH --mem=0
##SBATCH --partition=compute
##SBATCH --account=project
echelon=${ECHELON:-echelon} # the program, on PATH or by its full path
mpi=${ECHELON_MPI:-pmix}    # one of `srun --mpi=list`; Open MPI needs pmix
# module load openmpi hdf5
# ---- End of the site settings ----

set -euo pipefail
srun --mpi="$mpi" --cpus-per-task="${SLURM_CPUS_PER_TASK:-1}" \
    "$echelon" run --device cpu --report "echelon-$SLURM_JOB_ID.json" "${@:-jobs/kriging.job}"
