/* The operation `lstsq`. */
#include "ops/task.h"

typedef struct {
    bool intercept;
} LstsqSettings;

static Status run_lstsq(Task *task)
{
    return fault_set(task->cx->fault, STATUS_USAGE, "lstsq is not built yet");
}

static const Option intercept_option = {"intercept", VALUE_NONE, NULL, OWN(LstsqSettings, intercept),
                                        .help = "Put a column of ones before A's, labelled intercept."};
static const Option tolerance_option = {
    "tolerance",
    VALUE_REAL,
    "t",
    SETTING(tolerance),
    .help = "With A's columns scaled alike, singular values up to t times the largest count as zero. "
            "Default: min(2 eps max(M, N), sqrt(eps)).",
    .is_given = SETTING(has_tolerance)};

const Operation operation_lstsq = {
    .name = "lstsq",
    .operands = "A B",
    .purpose = "fit A X to B by least squares, for an A of any shape and rank",
    .details = "Writes /X, which has the least norm among the best fits, /residual_norms and, if A has "
               "independent columns and more rows, /standard_errors. A tall matrix is read once, and need "
               "not fit the devices.",
    .examples = {"echelon lstsq gen:random:1000x3 gen:ramp:1000 --intercept",
                 "echelon lstsq trial.csv:dose,age trial.csv:response --intercept -o fit.h5"},
    .options = {&intercept_option, &tolerance_option},
    .datasets = {{"/X", .shape = SHAPE_AS_SECOND},
                 {"/standard_errors", .shape = SHAPE_AS_SECOND},
                 {"/residual_norms", .shape = SHAPE_VECTOR}},
    .allows_zero_rows = true,
    .program = "householder",
    .run = run_lstsq};
