#!/bin/bash
# Several GPU nodes, with one task for each GPU. The log begins with the map of ranks to GPUs.
#   sbatch slurm/gpu-nodes.sbatch FILE.job [options]

# ---- Site settings ----
#SBATCH --job-name=echelon
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=4
#SBATCH --gpus-per-node=4
#SBATCH --cpus-per-task=8
#SBATCH --mem=64G
#SBATCH --time=00:30:00
##SBATCH --partition=gpu
##SBATCH --account=project
echelon=${ECHELON:-echelon} # the program, on PATH or by its full path
mpi=${ECHELON_MPI:-pmix}    # one of `srun --mpi=list`; Open MPI needs pmix
# module load openmpi hdf5
# ---- End of the site settings ----

set -euo pipefail
launch=(srun --mpi="$mpi" --cpus-per-task="${SLURM_CPUS_PER_TASK:-1}" "$echelon")
"${launch[@]}" devices --device gpu
"${launch[@]}" run --device gpu --report "echelon-$SLURM_JOB_ID.json" "${@:-jobs/kriging.job}"
