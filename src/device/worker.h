/* A long call that nothing can interrupt, made by a thread of its own so that a request to stop need not wait
 * for it. A device has one worker at a time. An abandoned one runs on, until the next operation or the
 * device's closing waits for it. */
#pragma once

#include "device/device.h"

typedef struct {
    void (*work)(void *subject); /* in that thread: it may touch only what the subject owns */
    void (*then)(void *subject); /* in the thread that sees it end; it may start another worker */
    void *subject;
} WorkerCall;

void worker_start(Device *device, WorkerCall worker);
/* Waits a moment at most. */
bool worker_is_over(Device *device);
/* Waits for an abandoned worker, until there is a fault or a request to stop. */
void worker_outwait(Device *device);
/* Destroys the subject now or, if a worker still has it, abandons that and does so when it ends. */
void worker_dispose(Device *device, void *subject, void (*destroy)(void *subject));
