/* Which devices a context would take. */
#include "api/internal.h"

#include "api/process.h"

echelon_status echelon_find_devices(echelon_settings settings, int capacity, int64_t *identities, int *count,
                                    int *are_cards)
{
    if (!count || !are_cards || capacity < 0 || (capacity > 0 && !identities))
        return refuse("a place for the devices is NULL, or its capacity is negative");
    *count = *are_cards = 0;
    if (process_is_forked())
        return refuse("OpenCL does not survive a fork; start this process afresh");
    fenv_t floating_point;
    fegetenv(&floating_point);
    fesetenv(FE_DFL_ENV);
    Fault fault = {0};
    Request request;
    if (request_create(&request, &utility_run, (const char *[]){"-"}, 1, settings, NULL, &fault) ==
        STATUS_OK) {
        const Candidates found = find_without_trace(&fault, request.command.choice);
        for (; *count < found.count && *count < capacity; ++*count)
            identities[*count] = (int64_t)found.identities[*count];
        *are_cards = found.are_discrete;
    }
    request_destroy(&request);
    fesetenv(&floating_point);
    return conclude(&fault);
}
