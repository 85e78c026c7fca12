#include "ops/linear_systems/column_units.h"

#include "linalg/linear_systems/amplification.h"

enum {
    NOISE_ROUNDINGS = 64, /* of the largest entry: up to this, a whole column may be an error */
    ERROR_ROUNDINGS = 32, /* times the root of the rank: the errors of a column of size 1, once eliminated */
    INHERITED_ROUNDINGS = 8,
    MOST_REPEATS = 4
};

/* MATLAB's, which alone can exceed every entry of a large matrix in single precision. */
static double default_tolerance(const System *system)
{
    const double epsilon = type_epsilon(matrix_type(system->A));
    const double longer = (double)index_max(system->A.rows, system->A.columns);
    return fmin(longer * 2 * epsilon * system->sizes.row_norm, sqrt(epsilon) * system->sizes.largest);
}

static double power_of_two_up_to(double value)
{
    return ldexp(1, ilogb(value));
}

/* Of the system's records only: the matrix is the caller's. */
static void set_gain(ColumnUnits *units, Index column, double gain)
{
    System *system = units->system;
    const double change = gain / units->gains[column];
    units->gains[column] = gain;
    system->sizes.of_columns[column] *= change;
    system->scaling.columns.by[column] *= change;
    system->scaling.columns.back[column] /= change;
    for (int v = 0; v < THIN_VECTORS; v++)
        system->probes.left[v * system->A.columns + column] *= change;
}

static Status measure_scaled(System *system)
{
    Context *cx = system->task->cx;
    Sizes *sizes = &system->sizes;
    matrix_norms(cx, system->A, MASK_ALL, FOR_ROWS, NULL, system->norms);
    sizes->row_norm = largest_of(system->norms.sums, system->A.rows);
    matrix_norms(cx, system->A, MASK_ALL, FOR_COLUMNS, NULL, system->norms);
    sizes->norm = larger(sizes->row_norm, largest_of(system->norms.sums, system->A.columns));
    return agree(cx);
}

/* A largest entry of exactly 1 shows an intercept or an indicator, which may stand beside time stamps. */
bool units_is_noise(const ColumnUnits *units, Index column)
{
    const System *system = units->system;
    const double size = system->sizes.of_columns[column];
    return size <= units->noise && size != system->scaling.rows.by[0] * system->scaling.columns.by[column];
}

/* A column may be small because a cancellation left it so, as in I - P, and then has errors of the size of
 * what was subtracted. A shift says what that was. Otherwise it may have been as large as the largest entry,
 * which is allowed for as long as that costs the column no more than a third of its digits. */
static double choose_gain(const ColumnUnits *units, Index column)
{
    const System *system = units->system;
    const Task *task = system->task;
    const double size = system->sizes.of_columns[column], largest = system->sizes.largest,
                 epsilon = type_epsilon(task->type);
    const double inherited = INHERITED_ROUNDINGS * epsilon * largest;
    if (units_is_noise(units, column))
        return 1;
    double gain = largest / size;
    if (column < system->A.rows) {
        const Scalar added =
            task->settings->shift + (task->added_diagonal ? task->added_diagonal[column] : 0);
        gain = largest /
               fmax(size, cabs(added) * system->scaling.rows.by[0] * system->scaling.columns.by[column]);
    }
    if (inherited <= pow(epsilon, 2.0 / 3) * size)
        gain = fmin(gain, units->plain_tolerance / inherited);
    return power_of_two_up_to(fmax(gain, 1));
}

Status units_equilibrate(ColumnUnits *units, System *system)
{
    Task *task = system->task;
    const Index n = system->A.columns;
    const double largest = system->sizes.largest;
    const double tolerance =
        task->settings->has_tolerance
            ? task->settings->tolerance * system->scaling.rows.by[0] * system->scaling.columns.by[0]
            : default_tolerance(system);
    *units = (ColumnUnits){system, .tolerance = tolerance, .plain_tolerance = tolerance};
    if (task->settings->has_tolerance)
        return STATUS_OK;
    const double *sizes = system->sizes.of_columns;
    units->noise = fmin(tolerance, NOISE_ROUNDINGS * type_epsilon(task->type) * largest);
    for (Index j = 0; j < n; j++)
        units->differ |= !units_is_noise(units, j) && 10 * sizes[j] < largest;
    if (!units->differ)
        return STATUS_OK;

    units->gains = task_array(task, 3 * n, sizeof(double));
    TRY(agree(task->cx));
    units->ceilings = units->gains + n;
    units->limits = units->ceilings + n;
    for (Index j = 0; j < n; j++) {
        units->gains[j] = 1;
        set_gain(units, j, choose_gain(units, j));
    }
    system->scaling.is_applied = true;
    matrix_scale(task->cx, system->A, PART_ALL, NULL, units->gains);
    TRY(measure_scaled(system));
    units->tolerance = default_tolerance(system);
    return STATUS_OK;
}

static bool has_pivot_within(const Pivots *pivots, const double *limits)
{
    for (Index i = 0; i < pivots->rank; i++)
        if (scalar_modulus(pivots->candidates[pivots->columns[i]]) <= limits[pivots->columns[i]])
            return true;
    return false;
}

/* Only a pivot that has passed through its gain can be in doubt. */
static Status find_doubt(ColumnUnits *units, bool *is_found)
{
    const System *system = units->system;
    const Pivots *pivots = &system->factors.pivots;
    *is_found = false;
    for (Index j = 0; j < system->A.columns; j++)
        units->ceilings[j] = units->tolerance * units->gains[j];
    if (!has_pivot_within(pivots, units->ceilings))
        return STATUS_OK;
    const double error = ERROR_ROUNDINGS * sqrt((double)pivots->rank) * type_epsilon(matrix_type(system->A));
    TRY(estimate_amplification(system->task->cx, system->A, pivots, system->probes.y,
                               (Doubt){fmin(error, units->tolerance / system->sizes.largest),
                                       system->sizes.of_columns, units->ceilings, units->limits}));
    *is_found = has_pivot_within(pivots, units->limits);
    return STATUS_OK;
}

Status units_eliminate(ColumnUnits *units)
{
    System *system = units->system;
    Context *cx = system->task->cx;
    for (int repeats = 0;; repeats++) {
        TRY(eliminate(cx, system->A, units->tolerance, &system->factors.pivots));
        bool is_in_doubt = false;
        if (units->differ)
            TRY(find_doubt(units, &is_in_doubt));
        if (!is_in_doubt)
            return STATUS_OK;
        /* A new pivot can bring new doubts. In the end the gains go from the first doubtful one on. */
        bool gives_up = false;
        for (Index j = 0, passed = 0; j < system->A.columns; j++) {
            const bool has_pivot =
                passed < system->factors.pivots.rank && system->factors.pivots.columns[passed] == j;
            passed += has_pivot;
            gives_up |= repeats >= MOST_REPEATS && has_pivot &&
                        scalar_modulus(system->factors.pivots.candidates[j]) <= units->limits[j];
            if (gives_up)
                set_gain(units, j, 1);
            else if (units->limits[j] > units->tolerance)
                set_gain(units, j,
                         fmax(1, units->gains[j] * power_of_two_up_to(units->tolerance / units->limits[j])));
        }
        TRY(system_restore(system));
        TRY(context_enter(cx, STAGE_COMPUTE));
    }
}
