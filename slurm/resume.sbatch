#!/bin/bash
# A job longer than the time limit. Slurm warns it two minutes before the limit; it stops cleanly, is
# requeued, and goes on from the first unfinished step or, in one that goes in slabs, the first unfinished slab.
# Any other step must fit within the limit by itself.
#   sbatch slurm/resume.sbatch FILE.job [options]

# ---- Site settings ----
#SBATCH --job-name=echelon
#SBATCH --ntasks=2
#SBATCH --cpus-per-task=8
#SBATCH --time=04:00:00
#SBATCH --signal=USR1@120
#SBATCH --requeue
#SBATCH --open-mode=append
##SBATCH --gpus-per-task=1
##SBATCH --partition=compute
##SBATCH --account=project
most_restarts=10
scratch=${ECHELON_SCRATCH:-.} # a large, fast folder that outlives the job, and that a requeued one sees again
echelon=${ECHELON:-echelon} # the program, on PATH or by its full path
mpi=${ECHELON_MPI:-pmix}    # one of `srun --mpi=list`; Open MPI needs pmix
# module load openmpi hdf5
# ---- End of the site settings ----

set -euo pipefail
interrupted=75
restarts=${SLURM_RESTART_COUNT:-0}
status=0
srun --mpi="$mpi" --cpus-per-task="${SLURM_CPUS_PER_TASK:-1}" "$echelon" run --resume --scratch "$scratch" \
    --report "echelon-$SLURM_JOB_ID-$restarts.json" "${@:-jobs/kriging.job}" || status=$?

if ((status == interrupted && restarts < most_restarts)); then
    echo "Stopped before the time limit; requeueing job $SLURM_JOB_ID."
    scontrol requeue "$SLURM_JOB_ID"
fi
exit "$status"
