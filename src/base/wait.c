#include "base/wait.h"

#include "base/profile.h"

#include <math.h>
#include <time.h>

/* A host that spins slows threads that compute on the same cores by 2 to 3 times. */
#define SPIN_SECONDS 30e-6
#define WAKING_SECONDS 1e-4 /* by which a nap may overrun */
#define LONGEST_NAP_SECONDS 1e-3
#define NAP_SHARE (1.0 / 12) /* of the time waited so far */

static void nap(double seconds)
{
    nanosleep(&(struct timespec){.tv_nsec = (long)(fmin(seconds, LONGEST_NAP_SECONDS) * 1e9)}, NULL);
}

void waiting_pause(const Waiting *waiting, double *quiet_since)
{
    const bool has_moved = waiting_advance(waiting) == TRAFFIC_MOVED;
    const double now = clock_seconds();
    if (has_moved)
        *quiet_since = now;
    const double quiet = now - *quiet_since;
    if (waiting->spins || (waiting->doze && waiting->doze(waiting->subject, quiet)) || quiet < SPIN_SECONDS)
        return;
    nap(quiet * NAP_SHARE);
}

void waiting_until(const Waiting *waiting, double moment)
{
    while (clock_seconds() < moment) {
        waiting_advance(waiting);
        const double left = moment - clock_seconds() - (waiting->doze ? WAKING_SECONDS : 0);
        if (!waiting->spins && left > 0)
            nap(left);
    }
}
