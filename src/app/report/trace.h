/* --trace: the ranks' spans as Chrome trace JSON, with a process for each rank and a thread for each track.
 */
#pragma once

#include "app/session.h"

/* Collective, after session_gather. Rank 0 writes every rank's spans from its `first_span` on, and records
 * a failure in `fault`. */
void trace_write(Session *session, const char *path, Index first_span, Fault *fault);
