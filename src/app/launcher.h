/* Starting MPI, and what the environment says about the launcher that started this process. */
#pragma once

#include "comm/comm.h"

/* All the launcher's ranks; or this process by itself, without MPI, if it is to be `alone` or nothing
 * launched it. NULL, with a fault, if the launcher does not match the MPI library. */
Comm *launcher_join(bool alone, Fault *fault, Profile *profile);
/* Ends MPI too. Accepts NULL. */
void launcher_leave(Comm *comm);
/* The rank that the launcher gave this process, or 0: who should speak where MPI is not running. */
int launcher_rank(void);
