#include "local/stall.h"

#include "local/launch.h"

void local_report_stall(const Queue *queue)
{
    fault_set(device_fault(queue_device(queue)), STATUS_RESOURCE,
              "work-groups waited in vain for each other on %s; if other programs share the card, use "
              "--kernels mma",
              queue_info(queue)->name);
}

void local_require_no_stall(Queue *queue, View has_stalled)
{
    int32_t words[sizeof(Scalar) / sizeof(int32_t)] = {0};
    if (queue_family(queue) == FAMILY_TENSOR)
        queue_read(queue, has_stalled, words);
    if (words[0] != 0)
        local_report_stall(queue);
}
