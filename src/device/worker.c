#include "device/worker.h"

#include "base/threads.h"
#include "device/internal.h"

#include <locale.h>

/* It may outlast a call of the library, so it takes none of the caller's signals. */
static void *run(void *argument)
{
    const WorkerCall *worker = argument;
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, NULL);
    const locale_t neutral = newlocale(LC_ALL_MASK, "C", (locale_t)0), earlier = uselocale(neutral);
    worker->work(worker->subject);
    uselocale(earlier);
    freelocale(neutral);
    return NULL;
}

void worker_start(Device *device, WorkerCall worker)
{
    device->worker = worker;
    if (device_is_threadsafe(device) && pthread_create(&device->runner, NULL, run, &device->worker) == 0)
        return;
    device->worker = (WorkerCall){0};
    worker.work(worker.subject);
    worker.then(worker.subject);
}

bool worker_is_over(Device *device)
{
    if (device->worker.subject && thread_joins_soon(device->runner)) {
        const WorkerCall ended = device->worker;
        device->worker = (WorkerCall){0};
        ended.then(ended.subject);
    }
    return !device->worker.subject;
}

void worker_outwait(Device *device)
{
    while (!faulted(device->fault) && !worker_is_over(device))
        fault_heed_stop(device->fault, device->stop);
}

void worker_dispose(Device *device, void *subject, void (*destroy)(void *subject))
{
    if (device->worker.subject == subject)
        device->worker.then = destroy;
    else
        destroy(subject);
}
