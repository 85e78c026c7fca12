/* `echelon run`: the steps of a job file, in order. */
#pragma once

#include "app/session.h"

/* Collective. Runs and reports the job. */
Status run_job(Session *session, const Command *run);
