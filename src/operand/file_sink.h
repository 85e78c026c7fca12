/* An output file, which appears under its name only when it is complete. Facts become root attributes. */
#pragma once

#include "base/storage.h"
#include "operand/sink.h"

typedef struct {
    const char *path;
    bool overwrite, needs_hdf5;
    bool is_factor, wants_labels; /* HDF5 keeps the labels unasked */
    Order order;
    const char *inputs[7]; /* matrix names, or NULL; their files are never replaced */
    const char *operation, *command;
    const char *fingerprint; /* a root attribute for --resume; may be NULL */
} SinkOptions;

/* Local. The refusals of sink_open that need no attempt to write. */
Status sink_check(Fault *fault, const SinkOptions *options);

/* Collective. Finds, before the computation, an output that is forbidden or cannot be written.
 * On failure *sink is NULL. */
Status sink_open(Context *cx, SinkOptions options, Sink **sink);
