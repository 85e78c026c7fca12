/*   A^H A = Z L Z^H      A Z = Q R      V = V Z      U = U Q
 *
 * R^H R is diagonal but for the rounding of the largest square, so row i of R is diagonal but for that
 * divided by R_ii. A round keeps the leading rows that it measures to be diagonal, and the rest of R is the
 * next round's A. Every factor is unitary, and only what was measured is dropped. */
#include "linalg/spectra/singular/rounds.h"

#include "linalg/spectra/singular/outliers.h"
#include "matrix/diagonal.h"
#include "matrix/survey.h"
#include "matrix/transpose.h"
#include "pblas/squares.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    Context *cx;
    Triples *triples;
    CarriedProbes *probes; /* NULL if the vectors are formed */
    Matrix A;              /* whose memory serves every round */
    Matrix rest;           /* in that memory: what is unresolved, times 2^exponent */
    int exponent;
    Index done;
    Matrix Z, W, Q; /* W is A Z, then R; after its columns come the probes' images */
    Meter meter;
    Scalar *images; /* of the probes, as long as a column of A */
    Scalar *scalars;
    double *squares;
} Rounds;

bool rounds_start_with_triangle(Matrix A, bool has_vectors)
{
    return !has_vectors && 2 * A.rows > 3 * A.columns;
}

static Matrix from_row(Matrix by_columns, Index first)
{
    return matrix_transposed(from_column(matrix_transposed(by_columns), first));
}

/* x = Z^H x, on the entries that are not done. */
static void turn_probes(const Rounds *r, Scalar *x)
{
    const Index n = r->A.columns, k = r->Z.rows;
    Scalar *before = r->scalars, *after = r->scalars + THIN_VECTORS * k;
    for (Index v = 0; v < THIN_VECTORS; v++)
        memcpy(before + v * k, x + v * n + r->done, (size_t)k * sizeof *x);
    matrix_apply(r->cx, matrix_conjugated(r->Z), MASK_ALL, FOR_COLUMNS, before, after);
    for (Index v = 0; v < THIN_VECTORS; v++)
        memcpy(x + v * n + r->done, after + v * k, (size_t)k * sizeof *x);
}

static void append_images(const Rounds *r)
{
    const Matrix W = r->W;
    Workspace work = workspace_on(r->cx->device);
    const View dense = workspace_take(&work, matrix_type(W), W.rows, 1);
    for (Index v = 0, j = r->rest.columns; v < THIN_VECTORS; v++, j++)
        if (layout_owns(W.layout, j))
            values_upload_through(r->cx, r->images + v * r->A.rows + r->done, dense,
                                  matrix_sub(W, range(0, W.rows), range(j, j + 1)));
    workspace_release(&work);
}

static void take_images(const Rounds *r)
{
    const Matrix W = r->W;
    matrix_fetch(r->cx, W, range(0, W.rows), range(r->rest.columns, W.columns), r->scalars);
    for (Index v = 0; v < THIN_VECTORS; v++)
        for (Index i = 0; i < W.rows; i++)
            r->images[v * r->A.rows + r->done + i] = r->scalars[i * THIN_VECTORS + v];
}

/* W = B, by columns, with space for the probes' images. */
static Status gather_columns(Rounds *r, Matrix B)
{
    r->W = matrix_create_by_columns(r->cx, matrix_type(B), B.rows, B.columns + (r->probes ? THIN_VECTORS : 0),
                                    B.layout.block);
    return matrix_copy(r->cx, B, matrix_leading(r->W, B.rows, B.columns));
}

static Status triangularize(Rounds *r)
{
    Context *cx = r->cx;
    const Matrix W = r->W;
    if (r->probes)
        append_images(r);
    else
        r->Q = matrix_create_by_columns(cx, matrix_type(W), W.rows, W.columns, W.layout.block);
    TRY(factor_any_scale(cx, W, matrix_leading(W, index_min(W.rows, W.columns), W.columns), r->Q));
    if (r->probes)
        take_images(r);
    return agree(cx);
}

/* The next round's A is R without so many leading rows and columns. */
static Status pass_on(Rounds *r, Index kept)
{
    const Index k = r->rest.columns;
    const Matrix rows = matrix_leading(r->A, k - kept, k);
    if (kept < k)
        TRY(matrix_copy(r->cx, from_row(matrix_leading(r->W, k, k), kept), rows));
    matrix_destroy(&r->W);
    r->rest = from_column(rows, kept);
    r->done += kept;
    return STATUS_OK;
}

/* The columns of *all that are not done are multiplied by *factor, in A's memory. That is then destroyed. */
static Status accumulate(Rounds *r, Matrix *all, Matrix *factor)
{
    if (r->done == 0) {
        *all = *factor;
        *factor = (Matrix){0};
        return STATUS_OK;
    }
    const Matrix open = from_column(*all, r->done), product = matrix_leading(r->A, open.rows, open.columns);
    meter_step(r->cx, &r->meter, product_operations(open, open.columns));
    TRY(multiply_whole(r->cx, PRODUCT_AS_PLANNED, 1, open, *factor, 0, product));
    matrix_destroy(factor);
    return matrix_copy(r->cx, product, open);
}

/* Takes the values of R's leading rows that are diagonal, and counts them. */
static Status keep_diagonal_rows(Rounds *r, Index *kept)
{
    Context *cx = r->cx;
    const Index k = r->rest.columns;
    const Matrix R = matrix_leading(r->W, k, k);
    Scalar *diagonal = r->scalars;
    matrix_diagonal(cx, R, diagonal);
    matrix_fill(cx, R, PART_DIAGONAL, 0);
    TRY(pblas_column_squares(cx, matrix_transposed(R), r->squares));
    matrix_add_diagonal(cx, R, diagonal);

    double *values = r->triples->values;
    const double first = creal(diagonal[0]), largest = r->done == 0 ? first : ldexp(values[0], r->exponent);
    const double allowed = allowed_roundings(r->A.columns) * type_epsilon(matrix_type(R)) * largest;
    /* A NaN is kept, for the check to find. */
    Index i = 0;
    for (; i < k && !(sqrt(r->squares[i]) > allowed && creal(diagonal[i]) < ROUND_REACH * first); i++)
        values[r->done + i] = ldexp(creal(diagonal[i]), -r->exponent);
    *kept = i;
    return agree(cx);
}

static Status turn_columns(Rounds *r)
{
    Context *cx = r->cx;
    const Index k = r->rest.columns;
    double scale = 0;
    TRY(turn_past_outliers(cx, &r->meter, r->rest, k, r->squares, &scale, &r->Z));
    meter_step(cx, &r->meter, product_operations(r->rest, k));
    Matrix product = {0};
    Status status = create_product(cx, PRODUCT_AS_PLANNED, r->rest, r->Z, &product);
    if (status == STATUS_OK && r->probes) {
        turn_probes(r, r->probes->x);
        turn_probes(r, r->probes->normal);
        matrix_destroy(&r->Z);
    } else if (status == STATUS_OK) {
        status = accumulate(r, &r->triples->V, &r->Z);
    }
    if (status == STATUS_OK)
        status = gather_columns(r, product);
    matrix_destroy(&product);
    return status;
}

static Status run_round(Rounds *r)
{
    Context *cx = r->cx;
    const Index k = r->rest.columns;
    const double factoring = orthogonal_operations(r->rest, k, !r->probes);
    const double accumulating =
        r->probes || r->done == 0 ? 0
                                  : product_operations(shape_like(cx, r->A, r->A.rows + r->A.columns, k), k);
    meter_start(cx, &r->meter, r->triples->rounds++,
                gram_operations(r->rest, k) + product_operations(r->rest, k) + factoring + accumulating);
    TRY(singular_scale(cx, r->rest, &r->exponent));
    TRY(turn_columns(r));
    meter_step(cx, &r->meter, factoring);
    TRY(triangularize(r));
    Index kept = 0;
    TRY(keep_diagonal_rows(r, &kept));
    if (!r->probes) {
        TRY(redistribute(cx, &r->Q, r->A.layout.block));
        TRY(accumulate(r, &r->triples->U, &r->Q));
    }
    return pass_on(r, kept);
}

static void finish_images(const Rounds *r)
{
    const Index m = r->A.rows, n = r->A.columns;
    for (Index v = 0; v < THIN_VECTORS; v++) {
        memcpy(r->probes->image + v * n, r->images + v * m, (size_t)n * sizeof *r->images);
        r->probes->outside[v] = 0;
        for (Index i = n; i < m; i++)
            r->probes->outside[v] += pow(scalar_modulus(r->images[v * m + i]), 2);
    }
}

static Status run_all(Rounds *r)
{
    if (r->probes)
        matrix_apply(r->cx, r->A, MASK_ALL, FOR_ROWS, r->probes->x, r->images);
    if (rounds_start_with_triangle(r->A, !r->probes)) {
        TRY(gather_columns(r, r->A));
        TRY(triangularize(r));
        TRY(pass_on(r, 0));
    }
    while (r->done < r->A.columns)
        TRY(run_round(r));
    if (r->probes)
        finish_images(r);
    return STATUS_OK;
}

Status rounds_run(Context *cx, Matrix A, Triples *triples, CarriedProbes *probes)
{
    Rounds r = {cx,
                triples,
                probes,
                A,
                A,
                .images = allocate(cx->fault, probes ? THIN_VECTORS * A.rows : 0, sizeof(Scalar)),
                .scalars =
                    allocate(cx->fault, probes ? 2 * A.rows * THIN_VECTORS : A.columns, sizeof(Scalar)),
                .squares = allocate(cx->fault, A.columns, sizeof(double))};
    if (agree(cx) == STATUS_OK && r.images && r.scalars && r.squares)
        run_all(&r);
    progress_close(cx, &r.meter.span);
    matrix_destroy(&r.Z);
    matrix_destroy(&r.W);
    matrix_destroy(&r.Q);
    free(r.images);
    free(r.scalars);
    free(r.squares);
    return agree(cx);
}

/* A later round may be almost as large as the first, and has U and V beside it. */
double rounds_bytes(Context *cx, Matrix A, bool has_vectors)
{
    const Index m = A.rows, n = A.columns, width = n + (has_vectors ? 0 : THIN_VECTORS);
    const Matrix square = shape_like(cx, A, n, n),
                 first = rounds_start_with_triangle(A, has_vectors) ? square : A;
    const double V = row_share_bytes(cx, A, n, n), U = row_share_bytes(cx, A, m, n);
    const double W = either_share_bytes(cx, A, m, width), work = step_bytes(cx, A, width, has_vectors);
    if (!has_vectors)
        return fmax(turn_past_outliers_bytes(cx, first, n), row_share_bytes(cx, A, first.rows, n) + W + work);
    const double later = 3 * either_share_bytes(cx, A, n, n) + step_bytes(cx, square, n, true);
    return fmax(fmax(turn_past_outliers_bytes(cx, A, n), V + U + 2 * W + work),
                U + V + fmax(turn_past_outliers_bytes(cx, square, n), fmax(later, 2 * V + work)));
}
