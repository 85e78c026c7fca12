/* Work-groups that wait for each other give up after a time, and then set a flag. */
#pragma once

#include "device/queue.h"

void local_report_stall(const Queue *queue);

/* Waits, and records a fault if the flag is set. It is the first int32_t of one scalar. */
void local_require_no_stall(Queue *queue, View has_stalled);
