/* The operation `svd`. */
#include "ops/task.h"

typedef struct {
    Index count;
    bool values_only;
} SvdSettings;

static Status run_svd(Task *task)
{
    return fault_set(task->cx->fault, STATUS_USAGE, "svd is not built yet");
}

static const Option count_option = {"count", VALUE_COUNT, "k", OWN(SvdSettings, count),
                                    .help = "Only the k largest singular values, and their vectors."};
static const Option center_option = {
    "center", VALUE_NONE, NULL, SETTING(center),
    .help = "Subtract from each column its mean, before any --transpose: principal components."};
static const Option values_option = {"values-only", VALUE_NONE, NULL, OWN(SvdSettings, values_only),
                                     .help = "No vectors, which takes less time and memory."};
static const Option tolerance_option = {
    "tolerance",
    VALUE_REAL,
    "t",
    SETTING(tolerance),
    .help =
        "Singular values up to t times the largest count as zero. Default: min(2 eps max(M, N), sqrt(eps)).",
    .is_given = SETTING(has_tolerance)};

const Operation operation_svd = {
    .name = "svd",
    .operands = "A",
    .purpose = "the singular value decomposition of any matrix, or its principal components",
    .details =
        "A = U diag(S) Vh. Writes the descending /S, the orthonormal columns of /U and the orthonormal "
        "rows of /Vh, and reports the rank.",
    .examples = {"echelon svd gen:integers:4x3", "echelon svd design.npy --values-only -o values.csv",
                 "echelon svd table.csv --center --count 2 -o components.h5"},
    .options = {&count_option, &center_option, &values_option, &tolerance_option},
    .datasets = {{"/S", SHAPE_VECTOR, .is_unlabelled = true},
                 {"/U", .shape = SHAPE_MATRIX},
                 {"/Vh", .shape = SHAPE_MATRIX}},
    .allows_zero_rows = true,
    .gives_vector = true,
    .program = "dense",
    .run = run_svd};
