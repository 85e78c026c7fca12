#include "base/wait.h"

#include "base/profile.h"

#include <math.h>
#include <sched.h>
#include <time.h>

/* A host that spins slows threads that compute on the same cores by 2 to 3 times. */
#define SPIN_SECONDS 30e-6
#define IDLE_SPIN_SECONDS 5e-3
#define SHORTEST_DOZE_SECONDS 2e-4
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
    if (waiting->spins ||
        (waiting->doze &&
         waiting->doze(waiting->subject, fmin(quiet + SHORTEST_DOZE_SECONDS, LONGEST_NAP_SECONDS))) ||
        quiet < SPIN_SECONDS)
        return;
    if (waiting->doze && quiet < IDLE_SPIN_SECONDS)
        sched_yield();
    else
        nap(quiet * NAP_SHARE);
}

void waiting_until(const Waiting *waiting, double moment)
{
    while (clock_seconds() < moment) {
        waiting_advance(waiting);
        const double left = fmax(moment - clock_seconds(), 0);
        if (!waiting->spins && (!waiting->doze || left > SHORTEST_DOZE_SECONDS))
            nap(left - (waiting->doze ? SHORTEST_DOZE_SECONDS / 2 : 0));
    }
}
