#!/bin/bash
# A scaling study as a job array. Each array index is a rank count, so --ntasks must cover the largest.
#   sbatch slurm/scaling.sbatch [OPERATION MATRIX... options]
#   echelon report scaling-*.json -o scaling.html

# ---- Site settings ----
#SBATCH --job-name=echelon-scaling
#SBATCH --array=1,2,4,8
#SBATCH --ntasks=8
#SBATCH --cpus-per-task=4
#SBATCH --time=00:30:00
##SBATCH --gpus-per-task=1
##SBATCH --mem-per-cpu=2G
##SBATCH --partition=compute
##SBATCH --account=project
echelon=${ECHELON:-echelon} # the program, on PATH or by its full path
mpi=${ECHELON_MPI:-pmix}    # one of `srun --mpi=list`; Open MPI needs pmix
# module load openmpi hdf5
# ---- End of the site settings ----

set -euo pipefail
(($#)) || set -- cholesky gen:spd:16384
ranks=$SLURM_ARRAY_TASK_ID
srun --mpi="$mpi" --ntasks="$ranks" --cpus-per-task="${SLURM_CPUS_PER_TASK:-1}" --exact \
    "$echelon" --repeat 3 --report "scaling-$SLURM_ARRAY_JOB_ID-$ranks.json" "$@"
