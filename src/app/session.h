/* What lasts as long as the process, and serves every step of a job: the ranks and their devices. */
#pragma once

#include "app/report/progress.h"
#include "app/report/record.h"

#define INJECTION_WARNING "ECHELON_INJECT is set, which is for tests and may damage the result; unset it"

/* Who holds device memory between steps. `leave` is collective, and comes before the device is closed. */
typedef struct {
    void (*leave)(void *state, Context *cx);
    void *state;
} Tenant;

typedef struct {
    Context cx; /* its comm is NULL if MPI could not start */
    Fault fault;
    Profile profile;
    Progress progress;
    int rank, ranks;
    FILE *out;           /* for summaries and listings */
    DeviceChoice choice; /* of the attached device */
    Tenant tenant;       /* may be zeroed */
    Notes placement_warnings;
    bool placement_shown;
    bool job_is_single; /* `run` was given a single-precision --type */
    bool has_injection; /* ECHELON_INJECT is set on some rank */
    Usage *usages;      /* space for one from each rank */
    Usage spent;        /* by this rank, in the steps that have ended */
} Session;

/* Joins the other ranks. The session must not move. After a failure it still serves to report that failure.
 */
void session_start(Session *session, bool alone);
void session_finish(Session *session);

/* Collective. The first fault of any rank, now on all of them. */
Status session_agree(Session *session);

/* Collective. Keeps the attached device if it was opened for the same choice. */
Status session_attach(Session *session, DeviceChoice choice);
void session_detach(Session *session);

/* What this rank has used since the last call. Starts the clocks, the peak and the scratch afresh. */
Usage session_take_usage(Session *session);
/* Collective. Fills session->usages. */
void session_gather(Session *session, const Usage *mine);
