/* The operation `eigh`. */
#include "ops/task.h"

typedef struct {
    Index lowest, highest;
    bool values_only;
} EighSettings;

static Status run_eigh(Task *task)
{
    return fault_set(task->cx->fault, STATUS_USAGE, "eigh is not built yet");
}

static Status check_settings(Fault *fault, Settings *settings)
{
    const EighSettings *own = settings->own;
    if (own->lowest && own->highest)
        return fault_set(fault, STATUS_USAGE,
                         "give --lowest or --highest, not both; without either, all come");
    return STATUS_OK;
}

static const Option lowest_option = {"lowest", VALUE_COUNT, "k", OWN(EighSettings, lowest),
                                     .help = "Only the k lowest eigenvalues, and their vectors."};
static const Option highest_option = {"highest", VALUE_COUNT, "k", OWN(EighSettings, highest),
                                      .help = "Only the k highest, still in ascending order."};
static const Option values_option = {"values-only", VALUE_NONE, NULL, OWN(EighSettings, values_only),
                                     .help = "No vectors, which takes far less time and memory."};

const Operation operation_eigh = {
    .name = "eigh",
    .operands = "A [B]",
    .purpose = "all eigenvalues and eigenvectors of a Hermitian matrix",
    .details = "Solves A v = w v, or A v = w B v for a positive definite B. Writes the columns of "
               "/eigenvectors, which are orthonormal, or have V^H B V = I, and the ascending /eigenvalues.",
    .examples = {"echelon eigh gen:hilbert:4", "echelon eigh covariance.npy --values-only -o spectrum.csv",
                 "echelon eigh stiffness.mtx mass.mtx --lowest 10 -o modes.h5"},
    .options = {&lowest_option, &highest_option, &values_option},
    .check_settings = check_settings,
    .datasets = {{"/eigenvectors", .shape = SHAPE_MATRIX},
                 {"/eigenvalues", SHAPE_VECTOR, .is_unlabelled = true}},
    .needs_square = true,
    .uses_diagonal = true,
    .allows_zero_rows = true,
    .program = "dense",
    .run = run_eigh};
