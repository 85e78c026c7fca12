/* A product with THIN_VECTORS host vectors that takes no pass of its own over an out-of-core matrix: it is
 * formed from the slabs that the next reader brings to the devices. One on the devices is multiplied at once.
 */
#pragma once

#include "device/workspace.h"
#include "matrix/slabs/out_of_core.h"

typedef struct {
    Matrix A;
    int part;
    Workspace work;
    View x, minus_y;
} Passenger;

/* Local. The reader must bring all of that part of A. The passenger must not move until it has left. */
void passenger_board(Context *cx, Passenger *passenger, Matrix A, int part, const Scalar *x);
/* Collective; after that pass, or a fault. y = A x. */
void passenger_leave(Context *cx, Passenger *passenger, Scalar *y);

/* For the iterator, with a slab of the passenger's own matrix. */
void passenger_take_slab(Context *cx, const Passenger *passenger, Slab slab);
