/* What the parts of `lstsq` share. All is collective. */
#pragma once

#include "linalg/least_squares/fit.h"
#include "ops/least_squares/design.h"

typedef struct {
    Task *task;
    Design design;
    Index unknowns, sides; /* N, with the intercept; the right-hand sides */
    bool is_B_a_row;
    bool is_by_rows; /* the tree reads the design; otherwise it is loaded whole */
    Index block;     /* of R and X */
    Scalar *origins; /* that were taken off B's columns, by the design or by its source; or NULL */
    bool has_offset; /* B's first rows call for them */
    Reduced reduced;
    Fit fit;
    Labels names; /* of the unknowns, if there is an intercept */
} Lstsq;

/* Chooses the route and the task's plan, or refuses a job that does not fit. */
Status lstsq_plan(Lstsq *lstsq);
/* Before B is loaded. */
Status lstsq_choose_origins(Lstsq *lstsq);
/* After a fit. Drops the origins that did harm, and says whether B must be loaded and fitted again. */
bool lstsq_revises_origins(Lstsq *lstsq);
/* Once X is in the user's units. It warns of an offset that had to stay in B. */
Status lstsq_restore_origins(const Lstsq *lstsq);

/* While X is still scaled. */
Status lstsq_check(const Lstsq *lstsq);
/* Brings the results to the user's units, warns of dependent columns, and delivers. */
Status lstsq_deliver(Lstsq *lstsq);
