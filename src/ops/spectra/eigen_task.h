/* What the two forms of `eigen` share. */
#pragma once

#include "linalg/spectra/eigen.h"
#include "ops/task.h"

typedef struct {
    Index count, max_iterations;
} EigenSettings;

static inline const EigenSettings *eigen_settings(const Task *task)
{
    return task->settings->own;
}

EigenOptions eigen_options(const Task *task);
/* To length 1, with the largest entry real and positive. */
void eigen_standardize(Wide *v, Index count, double epsilon);

typedef struct {
    /* Takes the search's workspace, which is smaller at each level of thrift. */
    void (*lay_out)(void *state, Workspace *work, int thrift);
    int most_thrift;
    Index result_columns;
    Status (*solve)(void *state);
} EigenForm;

/* Collective. Lays the form's workspace out, opens `op` on the operand, on the devices or in slabs, and
 * solves. */
Status eigen_run_form(Task *task, EigenForm form, void *state, Operator *op);

/* Collective. The body of `eigen --count`. */
Status eigen_count(Task *task);
/* Collective. Its other method, after so many iterations of Lanczos's; and whether the devices hold that. */
Status eigen_dense(Task *task, Index iterations);
bool eigen_dense_fits(Task *task);

/* Collective. The last steps of both. The first rounds the values, and makes their dataset. */
Status eigen_record_values(Task *task, double *values, Dataset *dataset);
Status eigen_deliver_pairs(Task *task, Matrix V, Dataset values);
