/* An operation's result, kept for later ones: first a Sink, then any number of Sources. It shares the
 * buffers of the delivered matrices, and copies the host arrays and the facts. */
#pragma once

#include "matrix/host/host_matrix.h"
#include "matrix/source.h"
#include "operand/sink.h"

typedef struct Kept Kept;

/* Local. `name` is for messages. NULL after a fault. */
Kept *kept_create(Fault *fault, const char *name);
/* Local; accepts NULL. After its sources are closed and, unless it is on the host, before its device is. */
void kept_destroy(Kept *kept);

/* Local. It writes to `also` first, which may be NULL, and closing it closes only that. */
Sink *kept_sink(Kept *kept, Sink *also);

/* Local, after the operation that made it in such blocks. Ties the checkpoints of its readers to all that its
 * bits depend on. */
void kept_note_origin(const Context *cx, Kept *kept, Index block);

/* Local, for --plan. Adds a dataset that has no entries, and loads as zeros. It takes the device memory that
 * the real one would, without touching it. */
void kept_foresee(Context *cx, Kept *kept, DatasetShape shape, KeptHome home, Index block);
/* Local; accepts NULL. Whether kept_open would find it. */
bool kept_holds(Kept *kept, const char *dataset);

/* Collective. `dataset` is as delivered ("/U"), or NULL for the result as a whole: its main dataset, or a
 * factorization. The last use lets an operation take the memory: see matrix_create_for. */
Status kept_open(Context *cx, Kept *kept, const char *dataset, bool is_last_use, Source **source);

/* Local, and the same on every rank. Whether it holds device memory. */
bool kept_is_resident(const Kept *kept);
/* Collective. Frees its device memory; sources then load from the host. */
Status kept_move_to_host(Context *cx, Kept *kept);

/* Local. The datasets in the order of delivery; NULL past the last. Only `name`, `dimensions`, `as_row`,
 * `type`, `rows`, `columns` and `labels` are set. */
const Dataset *kept_dataset(const Kept *kept, int number);
/* Collective. Copies a dataset into host memory of its shape. */
Status kept_store(Context *cx, const Kept *kept, int number, HostMatrix to);
/* Collective. Delivers all of it again. */
Status kept_deliver(Context *cx, const Kept *kept, Sink *sink);
