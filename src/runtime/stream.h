/* Broadcasts of device data that stay in flight while the host queues other work. Every rank posts the same
 * messages in the same order, a faulted rank too. Whatever the host waits for, they keep moving. */
#pragma once

#include "runtime/context.h"

typedef struct {
    Index serial; /* from 1; a zeroed Message is none, and every call below accepts it */
} Message;

/* At most so many messages are posted and not yet reclaimed. */
enum { STREAM_DEPTH = 32 };

/* Waits for no other rank. `data` is dense or has unit column stride, in a buffer that holds nothing else
 * that changes meanwhile. The ranks' views need only agree in their bytes. It leaves the root, or is
 * overwritten elsewhere, only after all that `queue` holds now, and after the messages posted before it. */
Message stream_post(Context *cx, Queue *queue, View data, int root);
/* The same for one receiver. The others post it too, with a view of as many bytes that needs no buffer. */
Message stream_post_to(Context *cx, Queue *queue, View data, int root, int receiver);
/* Whether every message is reclaimed. */
bool stream_is_idle(const Context *cx);
/* Whether these rows of a matrix may be the data as they lie, while its other rows change. */
bool stream_sends_in_place(View rows);
/* Work queued on `queue` from now on sees the data. The root's host does not wait. */
void stream_await(Context *cx, Message message, Queue *queue);
/* Waits for the Index that the data begins with. It is the same on every rank: 0 from a faulted root. */
Index stream_read_head(Context *cx, Message message);
/* Ends a message. Work queued on `queue` from now on may change the data. */
void stream_reclaim(Context *cx, Message message, Queue *queue);

/* For the context. Opening is collective, and reads ECHELON_LINK_RATE. */
Status stream_open(Context *cx);
void stream_close(Context *cx);
/* Moves what can move now, and never waits. */
Traffic stream_advance(Context *cx);
