/* The ways to a Comm that need MPI's own types. */
#pragma once

#include "comm/comm.h"

#include <mpi.h>

/* Collective over `ranks`, which may be any part of the world; MPI must be running. All messages go over
 * duplicates of it. NULL on every rank, with a fault, if one of them has no memory. */
Comm *comm_attach(MPI_Comm ranks, Fault *fault, Profile *profile);
