#!/bin/bash
# One GPU node. Keep one task for each GPU: raise both counts together.
#   sbatch slurm/gpu-node.sbatch FILE.job [options]

# ---- Site settings ----
#SBATCH --job-name=echelon
#SBATCH --nodes=1
#SBATCH --ntasks-per-node=1
#SBATCH --gpus-per-node=1
#SBATCH --cpus-per-task=8
#SBATCH --mem=16G
#SBATCH --time=00:30:00
##SBATCH --partition=gpu
##SBATCH --account=project
echelon=${ECHELON:-echelon} # the program, on PATH or by its full path
mpi=${ECHELON_MPI:-pmix}    # one of `srun --mpi=list`; Open MPI needs pmix
# module load openmpi hdf5
# ---- End of the site settings ----

set -euo pipefail
srun --mpi="$mpi" --cpus-per-task="${SLURM_CPUS_PER_TASK:-1}" \
    "$echelon" run --device gpu --report "echelon-$SLURM_JOB_ID.json" "${@:-jobs/kriging.job}"
