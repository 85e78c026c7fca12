#include "linalg/linear_systems/refine.h"

#include "local/entrywise/entries.h"
#include "local/entrywise/residuals.h"
#include "matrix/columns.h"
#include "matrix/slabs/iterator.h"
#include "pblas/collectives.h"
#include "pblas/product.h"

#include <float.h>
#include <stdlib.h>

enum { STEP_LIMIT = 100, SETBACK_LIMIT = 4 };

typedef struct {
    double largest; /* residual that was beyond rounding at the last step */
    int setbacks;   /* steps that did not halve it */
    bool is_done;
} Column;

typedef struct {
    Context *cx;
    Refinement *refinement;
    Matrix B, X, R, sizes, moduli; /* |A| |X| + |B| with a minus sign, and |X| */
    Column *columns;
    Norms errors, residuals;
    double *weights;
} Refiner;

/* A short row can hold to a few roundings, so the first step aims at that. Later ones allow for long sums. */
static double tolerance(Matrix X, Index step)
{
    return (4 + (step > 0 ? sqrt((double)X.rows) : 0)) * type_epsilon(matrix_type(X));
}

static double product_bytes(Context *cx, Matrix X)
{
    return pblas_gemm_bytes(cx, X, X);
}

double refinement_bytes(Context *cx, Matrix A, Matrix X)
{
    return fmax(product_bytes(cx, X), pblas_triangular_bytes(cx, X)) +
           slab_least_bytes(matrix_type(A), A.rows, A.columns, A.layout.block);
}

/* C -= A X, in the slab's rows. */
static void subtract(const Refiner *refiner, Slab A, Matrix X, Matrix C)
{
    pblas_gemm(refiner->cx, PRODUCT_NATIVE, -1, submatrix_of_slab(A), submatrix_whole(X), 1,
               submatrix_rows(submatrix_whole(C), A.indices));
}

static void subtract_products(const Refiner *refiner, SlabIterator *iterator)
{
    Context *cx = refiner->cx;
    local_copy_moduli(cx->bulk, refiner->X.local, 1, refiner->moduli.local);
    while (slab_next(iterator)) {
        const Slab slab = iterator->slab,
                   moduli = {iterator->A.slabs ? slab.matrix : refiner->refinement->moduli, slab.indices};
        subtract(refiner, slab, refiner->X, refiner->R);
        local_copy_moduli(cx->bulk, slab_view(slab), 1, slab_view(moduli));
        subtract(refiner, moduli, refiner->moduli, refiner->sizes);
    }
}

/* Every rank takes all of X, and reads its rows of A once. */
static void subtract_thin_products(const Refiner *refiner, SlabIterator *iterator)
{
    Context *cx = refiner->cx;
    const Matrix X = refiner->X;
    const Range all = range(0, X.columns);
    Workspace work = workspace_on(cx->device);
    const View x = pblas_gather_vectors(cx, &work, X, all),
               moduli = workspace_take(&work, x.type, x.rows, x.columns);
    local_copy_moduli(cx->bulk, x, 1, moduli);
    while (slab_next(iterator))
        local_subtract_with_sizes(cx->bulk, slab_view(iterator->slab), x, moduli,
                                  matrix_sub(refiner->R, iterator->slab.indices, all),
                                  matrix_sub(refiner->sizes, iterator->slab.indices, all));
    workspace_release(&work);
}

/* R = B - A X, and the sizes, in one pass over A. */
static Status form_residuals(const Refiner *refiner)
{
    Context *cx = refiner->cx;
    const Refinement *refinement = refiner->refinement;
    local_copy(cx->bulk, refiner->B.local, refiner->R.local);
    local_copy_moduli(cx->bulk, refiner->B.local, -1, refiner->sizes.local);
    SlabIterator iterator = slab_iterator(cx, refinement->A);
    iterator.group = refinement->A.layout.ranks;
    iterator.reserve = product_bytes(cx, refiner->X);
    (refinement->is_thin ? subtract_thin_products : subtract_products)(refiner, &iterator);
    return agree(cx);
}

/* Whether the column needs a further step. Residuals that underflow leaves cannot shrink, and do no harm. */
static bool goes_on(const Refiner *refiner, Index k, Index step)
{
    const Matrix X = refiner->X;
    Refinement *refinement = refiner->refinement;
    Column *column = &refiner->columns[k];
    const double largest = refiner->residuals.largest[k];
    const double underflow =
        (double)X.rows * fmax(refinement->norm, 1) * (type_is_double(matrix_type(X)) ? DBL_MIN : FLT_MIN);
    const bool is_finite = !isnan(refiner->errors.sums[k]),
               gains = step == 0 || largest < column->largest / 2;
    column->is_done |=
        is_finite && (refiner->errors.largest[k] <= tolerance(X, step) || (!gains && largest <= underflow));
    column->largest = largest;
    column->setbacks += !gains;
    if (!column->is_done && (!is_finite || column->setbacks > SETBACK_LIMIT || step == STEP_LIMIT))
        refinement->has_stalled = true;
    return !column->is_done;
}

/* After a setback every correction counts, since what looked like noise may have been needed. */
static void add_corrections(const Refiner *refiner, Matrix D)
{
    Context *cx = refiner->cx;
    const ScalarType type = matrix_type(D);
    double *noise = refiner->residuals.largest;
    matrix_measure_columns(cx, D, NULL, refiner->residuals, NULL, NULL);
    for (Index k = 0; k < D.columns; k++)
        noise[k] *= refiner->columns[k].setbacks > 0 ? 0 : pow(type_epsilon(type), 0.75);
    Workspace work = workspace_on(cx->device);
    local_add_correction(cx->bulk, D.local,
                         weights_upload(cx, &work, type, matrix_column_layout(D), noise, D.columns),
                         refiner->X.local);
    workspace_release(&work);
}

/* Each residual goes to the factors at size 1, which leaves the most range below it. */
static Status correct(const Refiner *refiner)
{
    Context *cx = refiner->cx;
    const Matrix R = refiner->R;
    double *weights = refiner->weights;
    for (Index k = 0; k < R.columns; k++)
        weights[k] =
            refiner->columns[k].is_done ? 0 : scale_to_one(refiner->columns[k].largest, matrix_type(R));
    matrix_scale(cx, R, PART_ALL, NULL, weights);
    TRY(refiner->refinement->substitute(refiner->refinement->state, R));
    for (Index k = 0; k < R.columns; k++)
        weights[k] = weights[k] == 0 ? 0 : 1 / weights[k];
    matrix_scale(cx, R, PART_ALL, NULL, weights);
    add_corrections(refiner, R);
    return STATUS_OK;
}

static Status iterate(const Refiner *refiner)
{
    Context *cx = refiner->cx;
    Refinement *refinement = refiner->refinement;
    for (Index step = 0;; step++) {
        TRY(form_residuals(refiner));
        /* With a margin, or an equation that was left alone would soon be due again. */
        local_weigh_residuals(cx->bulk, refiner->R.local, refiner->sizes.local,
                              tolerance(refiner->X, step) / 2);
        matrix_measure_columns(cx, refiner->sizes, NULL, refiner->errors, NULL, NULL);
        matrix_measure_columns(cx, refiner->R, NULL, refiner->residuals, NULL, NULL);
        TRY(agree_to_go_on(cx));
        refinement->steps = index_max(refinement->steps, step);
        bool any_goes_on = false;
        for (Index k = 0; k < refiner->X.columns; k++)
            any_goes_on |= goes_on(refiner, k, step);
        if (!any_goes_on || refinement->has_stalled)
            return STATUS_OK;
        TRY(correct(refiner));
    }
}

Status refine_solutions(Context *cx, Refinement *refinement, Matrix B, Matrix X)
{
    const Index count = X.columns;
    Refiner refiner = {cx, refinement, B, X, .columns = allocate(cx->fault, count, sizeof(Column))};
    Matrix *const matrices[] = {&refiner.R, &refiner.sizes, &refiner.moduli};
    for (size_t i = 0; i < COUNT_OF(matrices); i++)
        *matrices[i] = matrix_create(cx, matrix_type(X), X.rows, count, X.layout.block);
    double *values = allocate(cx->fault, 5 * count, sizeof *values);
    if (agree(cx) == STATUS_OK && values && refiner.columns) {
        refiner.errors = (Norms){values, values + count};
        refiner.residuals = (Norms){values + 2 * count, values + 3 * count};
        refiner.weights = values + 4 * count;
        iterate(&refiner);
    }
    free(values);
    free(refiner.columns);
    for (size_t i = 0; i < COUNT_OF(matrices); i++)
        matrix_destroy(matrices[i]);
    return agree(cx);
}
