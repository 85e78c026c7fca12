/* The first operand of a factorization, made ready for it: loaded, scaled, and with enough kept of it to
 * check the result and estimate its condition after it is overwritten. All collective. */
#pragma once

#include "linalg/elimination.h"
#include "matrix/vectors.h"
#include "ops/task.h"

typedef enum {
    FORM_GENERAL,   /* scaled by rows, then columns */
    FORM_HERMITIAN, /* scaled on both sides alike */
    FORM_ECHELON    /* scaled as a whole, since the rank decision compares its entries */
} Form;

/* Powers of two, so that scaling is exact, and their reciprocals. */
typedef struct {
    double *by, *back;
} Scales;

typedef struct {
    Task *task;
    Form form;
    Matrix A;
    ScalarType precision; /* of the factors: it sets the range to scale into */
    double jitter;        /* added to the diagonal */
    double mean_diagonal; /* of a Hermitian matrix, before that */
    bool is_scaled;
    Scales rows, columns;

    /* Everything below is of the scaled matrix. */
    double largest, row_norm;
    double norm; /* the larger of the 1-norm and the infinity-norm */
    /* THIN_VECTORS random vectors y and z, with y^T A and A z. */
    Scalar *y, *z, *left, *right;
    /* What is left to balance it fully, and its 1-norm then: rcond is of that matrix. */
    double *row_balance, *column_balance, balanced_norm;

    Pivots pivots;
    Scalar *work[2]; /* THIN_VECTORS vectors each, as long as either side */
    Norms norms;     /* as long as either side */
} System;

/* Refuses a job that does not fit: `copies` matrices of A's size, and `extra_columns` more beside them. */
Status system_admit(Task *task, double copies, double extra_columns);
Status system_create(System *system, Task *task, Form form);
/* Loads, scales and surveys A. */
Status system_prepare(System *system);
/* Loads A as the user means it, unscaled. */
Status system_load(System *system, Matrix into);
/* Makes system->A what system_prepare left. */
Status system_restore(void *state);

Status norms_create(Task *task, Index count, Norms *norms);
Scales scales_create(Task *task, Index count);
/* 1 for a size that is safely inside the range of `precision`; else the power of two that brings it to 1. */
double scale_into_range(double size, ScalarType precision);

/* Repeatable, of either sign and of size 1/2 to 3/2. */
double probe_entry(int vector, Index at);

/* The textbook count for real matrices, times four if the task's are complex. */
void task_count_operations(Task *task, double real_operations);
