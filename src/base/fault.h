/* Local code records its first fault and skips later local work; collectives then agree on it. */
#pragma once

#include "base/index.h"
#include "base/message.h"

#include <signal.h>

/* The values are the exit codes. */
typedef enum {
    STATUS_OK = 0,
    STATUS_USAGE = 2,
    STATUS_INPUT = 3,
    STATUS_NO_RESULT = 4,
    STATUS_RESOURCE = 5,
    STATUS_CHECK_FAILED = 6,
    STATUS_INTERRUPTED = 75
} Status;

/* The input was read and the devices worked, but the numbers came out badly. */
static inline bool status_is_numerical(Status status)
{
    return status == STATUS_NO_RESULT || status == STATUS_CHECK_FAILED;
}

/* Where a test can make the N-th call go wrong. SITE_RESULT damages one block of a result. */
typedef enum { SITE_NONE, SITE_DEVICE, SITE_ALLOCATION, SITE_READ, SITE_WRITE, SITE_RESULT } FaultSite;

typedef struct {
    Status status;
    char message[MESSAGE_SIZE]; /* names the cause and the remedy; no prefix, no final newline */
    FaultSite injected_site;
    Index injected_countdown;
} Fault;

/* Only for statuses that are equal on all ranks. */
#define TRY(call)                                                                                            \
    do {                                                                                                     \
        const Status tried = (call);                                                                         \
        if (tried != STATUS_OK)                                                                              \
            return tried;                                                                                    \
    } while (0)

static inline bool faulted(const Fault *fault)
{
    return fault->status != STATUS_OK;
}

/* Keeps the first fault only, and returns the status kept. */
Status fault_set(Fault *fault, Status status, const char *format, ...) PRINTF_LIKE(3);
/* The same for the fault that `other` holds, if any. */
Status fault_adopt(Fault *fault, const Fault *other);
/* Makes a request to stop a fault. `stop` holds its signal or 0, and may be NULL. */
Status fault_heed_stop(Fault *fault, const volatile sig_atomic_t *stop);
void fault_clear(Fault *fault);

/* Counts a call at `site`; true for the one call that is to fail. */
bool fault_is_due(Fault *fault, FaultSite site);

/* Zeroed host memory, or NULL with a fault recorded. Release it with free(). */
void *allocate(Fault *fault, Index count, size_t size);

/* The report's `status` word. */
const char *status_name(Status status);
