/* The way to a Comm for code that knows nothing of MPI's types. */
#pragma once

#include "comm/comm.h"

bool comm_mpi_is_running(void);

/* As comm_attach, from a communicator's Fortran handle. It also refuses one that is of no use. */
Comm *comm_attach_handle(int handle, Fault *fault, Profile *profile);
