/* Device data between ranks, pipelined through the staging buffers on the link lane.
 *
 * Views are dense. The caller first orders the link lane after whatever writes a sent view or still uses a
 * received one (lane_after). On return all that was received is on the device, and sent views are free.
 * With one rank nothing happens, and the host does not wait. */
#pragma once

#include "matrix/context.h"

/* Collective. sent[r] goes to rank r, and received[r] comes from it; sizes match pairwise, and may be zero.
 * A rank's entries for itself are ignored. */
void transfer_exchange(Context *cx, const View *sent, const View *received);
