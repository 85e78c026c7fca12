/* Device data between ranks, pipelined through the staging buffers on the link queue.
 *
 * Views are dense. The caller first orders the link queue after whatever writes a sent view or still uses a
 * received one (queue_after). On return all that was received is on the device, and sent views are free.
 * With one rank nothing happens, and the host does not wait. */
#pragma once

#include "runtime/context.h"

/* Collective. sent[r] goes to rank r, and received[r] comes from it; sizes match pairwise, and may be zero.
 * A rank's entries for itself are ignored. */
void transfer_exchange(Context *cx, const View *sent, const View *received);
