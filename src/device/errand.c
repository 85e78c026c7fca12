#include "device/errand.h"

#include "base/threads.h"
#include "device/internal.h"

#include <locale.h>

/* It may outlast a call of the library, so it takes none of the caller's signals. */
static void *run(void *argument)
{
    const Errand *errand = argument;
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, NULL);
    const locale_t neutral = newlocale(LC_ALL_MASK, "C", (locale_t)0), earlier = uselocale(neutral);
    errand->work(errand->subject);
    uselocale(earlier);
    freelocale(neutral);
    return NULL;
}

void errand_start(Device *device, Errand errand)
{
    device->errand = errand;
    if (device_is_threadsafe(device) && pthread_create(&device->runner, NULL, run, &device->errand) == 0)
        return;
    device->errand = (Errand){0};
    errand.work(errand.subject);
    errand.then(errand.subject);
}

bool errand_is_over(Device *device)
{
    if (device->errand.subject && thread_joins_soon(device->runner)) {
        const Errand ended = device->errand;
        device->errand = (Errand){0};
        ended.then(ended.subject);
    }
    return !device->errand.subject;
}

void errand_outwait(Device *device)
{
    while (!faulted(device->fault) && !errand_is_over(device))
        fault_heed_stop(device->fault, device->stop);
}

void errand_dispose(Device *device, void *subject, void (*destroy)(void *subject))
{
    if (device->errand.subject == subject)
        device->errand.then = destroy;
    else
        destroy(subject);
}
