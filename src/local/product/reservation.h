/* Lookahead needs free compute units: OpenCL has no queue priorities, so behind a product that fills the
 * device the fast queue's small kernels would wait. Where fast is bulk, these calls do nothing. */
#pragma once

#include "device/queue.h"

/* The fast queue goes on from where the bulk queue is now. Until it reaches reservation_release, the bulk
 * queue's products keep off `units` compute units. `signal` is one Index of workspace. */
void reservation_make(Queue *bulk, Queue *fast, Index units, View signal);
void reservation_release(Queue *fast, ScalarType type);
/* The bulk queue waits for the fast one. */
void reservation_close(Queue *bulk, Queue *fast);

/* The compute units on which `panel` operations end before `update` ones do on the others. */
Index reservation_fair_share(const Queue *queue, double panel, double update);
