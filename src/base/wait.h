/* How the host waits, for another rank or for the device: it polls, and keeps messages moving meanwhile. */
#pragma once

#include <stdbool.h>

typedef enum { TRAFFIC_NONE, TRAFFIC_STALLED, TRAFFIC_MOVED } Traffic;

typedef struct {
    bool spins;                    /* lowest latency, for a rank with a core to spare; otherwise it naps */
    void (*before)(void *subject); /* called before each wait for another rank; may be NULL */
    Traffic (*advance)(void *subject); /* moves the messages in flight, and never waits; may be NULL */
    /* For a device that shares the host's cores; may be NULL. It passes the time between two polls, given how
     * long nothing has moved, or else returns false. */
    bool (*doze)(void *subject, double quiet);
    void *subject;
} Waiting;

static inline Traffic waiting_advance(const Waiting *waiting)
{
    return waiting->advance ? waiting->advance(waiting->subject) : TRAFFIC_NONE;
}

/* Call it between two polls. Naps grow with the time since `*quiet_since`, which it resets when a message
 * has moved. */
void waiting_pause(const Waiting *waiting, double *quiet_since);
/* Keeps messages moving until that time on clock_seconds(). */
void waiting_until(const Waiting *waiting, double moment);
