/* Lookahead needs room: OpenCL has no queue priorities, so behind a product that fills the device the
 * fast lane's small kernels would wait. Where fast is bulk, these calls do nothing. */
#pragma once

#include "device/lane.h"

/* The fast lane goes on from where the bulk lane is now. Until it reaches room_release, the bulk lane's
 * products keep off `units` compute units. `signal` is one Index of workspace. */
void room_make(Lane *bulk, Lane *fast, Index units, View signal);
void room_release(Lane *fast, ScalarType type);
/* The bulk lane waits for the fast one. */
void room_close(Lane *bulk, Lane *fast);

/* The compute units on which `panel` operations end before `update` ones do on the others. */
Index room_fair_share(const Lane *lane, double panel, double update);
