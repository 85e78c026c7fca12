#include "base/fault.h"

#include <stdarg.h>
#include <stdlib.h>

Status fault_set(Fault *fault, Status status, const char *format, ...)
{
    if (faulted(fault))
        return fault->status;
    va_list arguments;
    va_start(arguments, format);
    message_vformat(fault->message, sizeof fault->message, format, arguments);
    va_end(arguments);
    fault->status = status;
    return status;
}

Status fault_adopt(Fault *fault, const Fault *other)
{
    return faulted(other) ? fault_set(fault, other->status, "%s", other->message) : fault->status;
}

static const char *signal_name(int number)
{
    switch (number) {
    case SIGTERM:
        return "SIGTERM";
    case SIGHUP:
        return "SIGHUP";
    case SIGINT:
        return "SIGINT";
    case SIGUSR1:
        return "SIGUSR1";
    case SIGUSR2:
        return "SIGUSR2";
    default:
        return "a signal";
    }
}

Status fault_heed_stop(Fault *fault, const volatile sig_atomic_t *stop)
{
    if (stop && *stop)
        fault_set(fault, STATUS_INTERRUPTED,
                  "interrupted by %s; run it again, with --resume to keep the finished steps of a job file "
                  "and the slabs under --scratch",
                  signal_name(*stop));
    return fault->status;
}

void fault_clear(Fault *fault)
{
    fault->status = STATUS_OK;
    fault->message[0] = '\0';
}

bool fault_is_due(Fault *fault, FaultSite site)
{
    return fault->injected_site == site && --fault->injected_countdown == 0;
}

void *allocate(Fault *fault, Index count, size_t size)
{
    void *memory = fault_is_due(fault, SITE_ALLOCATION) ? NULL : calloc((size_t)index_max(count, 1), size);
    if (!memory)
        fault_set(fault, STATUS_RESOURCE,
                  "cannot allocate %.3g MiB of host memory; ask for more memory or run fewer ranks per node",
                  (double)count * (double)size / 0x1p20);
    return memory;
}

const char *status_name(Status status)
{
    switch (status) {
    case STATUS_OK:
        return "ok";
    case STATUS_USAGE:
        return "usage";
    case STATUS_INPUT:
        return "input";
    case STATUS_NO_RESULT:
        return "no_result";
    case STATUS_RESOURCE:
        return "resource";
    case STATUS_CHECK_FAILED:
        return "check_failed";
    case STATUS_INTERRUPTED:
        return "interrupted";
    }
    return "unknown";
}
