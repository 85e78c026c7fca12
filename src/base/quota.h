/* What the process's control groups (a container's, or a Slurm job's) allow. Infinity where none limits. */
#pragma once

double quota_of_memory_bytes(void);
double quota_of_cores(void);
