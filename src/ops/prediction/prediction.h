/* What the steps of `predict` share. All is collective, unless it says otherwise.
 *
 * With K = L L^H, generalised least squares is ordinary least squares on L^-1 F and L^-1 y:
 *
 *     L^-1 [F y] = Q R        Z = L^-H Q
 *
 * Then S = R11^H R11, the weights are Z's last column times R's last entry, and c^H Z holds all that a target
 * needs besides L^-1 c. K, the columns of [F y] and so all of these are scaled by powers of two. */
#pragma once

#include "ops/linear_systems/system.h"

/* In Task.sources. */
enum { INPUT_Y = 1, INPUT_AT = OWN_INPUTS, INPUT_TREND, INPUT_TREND_AT, INPUT_VARIANCE };

/* In the order of --main's choices. */
typedef enum {
    OUTPUT_MEAN,
    OUTPUT_VARIANCE,
    OUTPUT_EFFECTS,
    OUTPUT_WEIGHTS,
    OUTPUT_COEFFICIENTS,
    OUTPUT_STANDARD_ERRORS,
    OUTPUT_COUNT
} PredictOutput;

typedef struct {
    Scalar mean;
    double variance; /* unless it is INPUT_VARIANCE */
    PredictOutput main;
    bool has_mean, has_variance, has_main, has_targets, has_trend, has_trend_at;
} PredictSettings;

/* A small input in host memory, by rows, with all its digits. */
typedef struct {
    Scalar *values, *remainders; /* the second may be NULL */
    Index columns;
} Table;

/* An origin for a column. It is one of the column's entries, so that differences from it are exact. */
typedef struct {
    Scalar value, remainder;
} Origin;

/* Its matrices are on the host, by rows. */
typedef struct {
    Index columns, depth; /* of [F y], and of Q: one fewer if there are only as many observations as terms */
    Origin *origins;      /* 0 for the ones */
    WideReal *scales;
    Scalar *B;                     /* [F y], less its origins, with its rows and its columns scaled */
    Scalar *Z, *R;                 /* N x depth; depth x columns */
    Scalar *R_inverse;             /* of R11 */
    Scalar *beta;                  /* for the columns of B */
    double *Z_lengths, *R_lengths; /* of their columns */
    Matrix Z_on_devices;
} Fit;

typedef struct {
    Task *task;
    const PredictSettings *own;
    System system;
    Index terms, targets; /* p and T */
    Table y, trend, trend_at, variances;
    Fit fit;
    Scalar *probed_L; /* y^T L for the system's probes */
    int filled_parts; /* of C: PART_ABOVE and PART_BELOW, if it may be a mere triangle */
    double ratio;     /* the worst of the checks so far */
    /* For each target, in the user's units; `explained` is c^H K^-1 c, and `uncertain` u^H S^-1 u. */
    Scalar *means, *effects;
    double *explained, *uncertain;
} Prediction;

static inline bool prediction_is_checked(const Prediction *prediction)
{
    return prediction->task->settings->verify != VERIFY_OFF;
}

/* Local. The entry less an origin. */
static inline Wide table_offset(Table table, Index row, Index column, Origin origin)
{
    const Index at = row * table.columns + column;
    return ((Wide)table.values[at] - origin.value) +
           ((Wide)(table.remainders ? table.remainders[at] : 0) - origin.remainder);
}

/* inputs.c */

/* Refuses inputs that do not fit together, matches their labels, and reads all but K and C. */
Status prediction_read(Prediction *prediction);
/* Local. Frees what that read, after a failure too. */
void prediction_forget(Prediction *prediction);
/* Local. For a message: a row or column by its label, or else by its number. */
Position name_or_number(const Labels *labels, Index at);

/* fit.c */

/* Local. The device memory that fit_compute takes beside the factor, and what it leaves there. */
double fit_bytes(Context *cx, const Prediction *prediction, Plan plan);
double fit_lasting_bytes(Context *cx, const Prediction *prediction, Plan plan);
Status fit_create(Prediction *prediction);
/* From the system's factor. Refuses a trend whose columns depend on each other. */
Status fit_compute(Prediction *prediction);
/* B = L^-1 B, for the scaled K. B holds some of so many right-hand sides. */
Status whiten(const Prediction *prediction, Matrix B, Index all_columns);
/* Local. R's last entry: the length of the whitened, scaled residual. */
double fit_residual(const Prediction *prediction);
/* Local. f beta in the user's units, for a row f of F as B holds them. Sets a = f R11^-1, unless a is NULL.
 */
Wide fit_at(const Prediction *prediction, const Scalar *f, Scalar *a);

/* targets.c */

/* Local. The least device memory that predict_targets takes beside the factor. */
double targets_bytes(Context *cx, const Prediction *prediction, Plan plan);
Status predict_targets(Prediction *prediction);

/* checks.c. Each raises prediction->ratio. */

Status check_fit(Prediction *prediction);

/* Of a slab of targets. */
typedef struct {
    Scalar *probed_C, *probed; /* y^T C, and the latest other product */
    Scalar *x, *Z_x;           /* random combinations of Z's columns, and conj(Z x) */
    Norms of_C, of_W;
} TargetProbes;

/* Local; a failure is a recorded fault. For up to so many targets. */
TargetProbes target_probes_create(const Prediction *prediction, Index count);
void target_probes_destroy(TargetProbes *probes);
/* Takes the probes of the scaled C, and checks P = C^H Z. */
void check_products(Prediction *prediction, TargetProbes probes, Matrix C, const Scalar *P);
/* Then of W = L^-1 C. */
void check_whitened(Prediction *prediction, TargetProbes probes, Matrix W);

/* Under --verify full, first puts K in its factor's place for the whole residual. */
Status prediction_judge(Prediction *prediction);

/* results.c */

/* Refuses variances that are negative beyond rounding. */
Status prediction_deliver(const Prediction *prediction);
/* Local. Tells the task what that will deliver. */
void prediction_foresee(const Prediction *prediction);
