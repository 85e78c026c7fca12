/* Showing the steps of inner work as one stretch of a longer task, so that the progress never starts again.
 */
#pragma once

#include "runtime/context.h"

typedef struct {
    const char *task; /* NULL shows nothing */
    double from, to, total;
} Stretch;

#define SILENCE ((Stretch){0})

typedef struct {
    Stretch stretch;
    double reached;
    bool is_open;
    void (*on_progress)(void *listener, const char *task, double done, double total);
    void *listener;
} ProgressSpan;

/* Local. Spans nest, and must not move while they are open. Closing one that is not open does nothing. */
void progress_open(Context *cx, ProgressSpan *span, Stretch stretch);
void progress_close(Context *cx, ProgressSpan *span);
bool progress_is_spanned(const Context *cx);
