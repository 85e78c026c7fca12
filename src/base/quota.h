/* What the process's control groups (a container's, or a Slurm job's) allow. Infinity where none limits. */
#pragma once

double quota_of_memory_bytes(void);
double quota_of_cores(void);

/* Of this process's own memory. */
double quota_of_resident_bytes(void);
/* What can still be had without swapping or being killed: of the machine, the control groups, and a Slurm
 * job's grant, of which the job's processes on this node hold `resident`. */
double quota_of_free_memory_bytes(double resident);
