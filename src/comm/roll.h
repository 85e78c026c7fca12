/* A roll call before each call of a library, so that ranks whose calls differ find out instead of hanging. */
#pragma once

#include "comm/comm.h"

typedef struct Roll Roll;

/* The answer of a rank that has left the roll, or is finalizing MPI. All others are greater. */
enum { ROLL_LEFT = 0 };

typedef struct {
    int least, greatest;
} Answers;

/* Collective. NULL for one rank, and after a fault. */
Roll *roll_open(Comm *comm, Fault *fault);
/* Collective. Once a rank has left, it is local, and the least answer stays ROLL_LEFT. */
Answers roll_call(Roll *roll, Comm *comm, int answer);
/* Answers the others' next roll call without waiting for it, and frees the roll. Also after MPI_Finalize. */
void roll_leave(Roll *roll);
