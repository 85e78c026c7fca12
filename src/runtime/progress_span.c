#include "runtime/progress_span.h"

#include <math.h>

static void pass_on(void *listener, const char *task, double done, double total)
{
    (void)task;
    ProgressSpan *span = listener;
    const Stretch stretch = span->stretch;
    span->reached = fmax(span->reached, done / total);
    if (stretch.task && span->on_progress)
        span->on_progress(span->listener, stretch.task,
                          stretch.from + (stretch.to - stretch.from) * span->reached, stretch.total);
}

void progress_open(Context *cx, ProgressSpan *span, Stretch stretch)
{
    *span = (ProgressSpan){stretch, 0, true, cx->on_progress, cx->listener};
    cx->on_progress = pass_on;
    cx->listener = span;
}

void progress_close(Context *cx, ProgressSpan *span)
{
    if (!span->is_open)
        return;
    pass_on(span, NULL, 1, 1);
    cx->on_progress = span->on_progress;
    cx->listener = span->listener;
    span->is_open = false;
}

bool progress_is_spanned(const Context *cx)
{
    return cx->on_progress == pass_on;
}
