#include "linalg/least_squares/reduced.h"

#include "linalg/least_squares/qr.h"
#include "local/entrywise/entries.h"
#include "local/entrywise/inputs.h"
#include "local/householder/batch.h"
#include "matrix/transpose.h"
#include "matrix/vectors.h"
#include "pblas/squares.h"

#include <stdlib.h>
#include <string.h>

#define SKETCH_SEED UINT64_C(0x5be1c4a3d9f07e61) /* no user's generated matrix is likely to have it */

Status reduced_create(Context *cx, Reduced *reduced, const Design *design, Index block)
{
    const Index n = design->A.columns + design->has_intercept, columns = n + design->B.columns;
    *reduced = (Reduced){design->A.rows,
                         n,
                         design->B.columns,
                         block,
                         .remainders = allocate(cx->fault, design->B.columns, sizeof(double)),
                         .exponents = allocate(cx->fault, columns, sizeof(int)),
                         .largest = allocate(cx->fault, columns, sizeof(double)),
                         .squares = allocate(cx->fault, columns, sizeof(double)),
                         .sketch = allocate(cx->fault, THIN_VECTORS * columns, sizeof(Scalar))};
    return agree(cx);
}

void reduced_destroy(Reduced *reduced)
{
    matrix_destroy(&reduced->held);
    matrix_destroy(&reduced->carried);
    free(reduced->remainders);
    free(reduced->exponents);
    free(reduced->largest);
    free(reduced->squares);
    free(reduced->sketch);
    *reduced = (Reduced){0};
}

/* In two halves, so that an entry never leaves the range between its first value and its last. */
void matrix_scale_by_powers(Context *cx, Matrix A, const int *row_exponents, const int *column_exponents,
                            int sign)
{
    enum { MODERATE = 60 };
    const Index rows = row_exponents ? A.rows : 0, count = rows + A.columns;
    double *weights = allocate(cx->fault, count, sizeof *weights);
    int steps = 1;
    for (Index i = 0; i < count; i++)
        if (abs(i < rows ? row_exponents[i] : column_exponents[i - rows]) > MODERATE)
            steps = 2;
    for (int step = 0; weights && step < steps; step++) {
        for (Index i = 0; i < count; i++) {
            const int exponent = i < rows ? row_exponents[i] : sign * column_exponents[i - rows];
            weights[i] = ldexp(1, exponent * (step + 1) / steps - exponent * step / steps);
        }
        matrix_scale(cx, A, PART_ALL, rows > 0 ? weights : NULL, weights + rows);
    }
    free(weights);
}

static Status read_part(Context *cx, Matrix from, Slab into, Index first_column)
{
    const Matrix part = matrix_of_columns(into.matrix, range(first_column, first_column + from.columns));
    const Range all = range(0, from.columns);
    if (from.slabs)
        return out_of_core_read(cx, from, part, into.indices);
    local_copy(cx->bulk, matrix_sub(from, into.indices, all), matrix_sub(part, into.indices, all));
    return STATUS_OK;
}

Status design_read(Context *cx, const Design *design, Slab into)
{
    const Index n = design->has_intercept + design->A.columns;
    const View ones = matrix_sub(into.matrix, into.indices, range(0, design->has_intercept));
    const View B = matrix_sub(into.matrix, into.indices, range(n, n + design->B.columns));
    local_fill(cx->bulk, ones, MASK_ALL, 1);
    TRY(read_part(cx, design->A, into, design->has_intercept));
    if (B.columns > 0)
        TRY(read_part(cx, design->B, into, n));
    if (design->origins && B.rows > 0) {
        Workspace work = workspace_on(cx->device);
        const View origins = workspace_take(&work, B.type, 1, B.columns);
        values_upload(cx, design->origins, origins);
        batch_subtract(cx->bulk, batch_of_one(ones), batch_of_one(origins), batch_of_one(B));
        workspace_release(&work);
    }
    return STATUS_OK;
}

/* Sums of squares then stay in range over 2^40 rows, and so do those of rounding errors. */
static bool is_in_range(double largest, ScalarType type)
{
    return largest == 0 || (type_is_double(type) ? largest >= 0x1p-300 && largest <= 0x1p300
                                                 : largest >= 0x1p-12 && largest <= 0x1p36);
}

static void choose_scales(Reduced *reduced, const double *largest, ScalarType type)
{
    for (Index j = 0; j < reduced_columns(reduced); j++)
        reduced->exponents[j] = is_in_range(largest[j], type) || isinf(largest[j]) ? 0 : -ilogb(largest[j]);
}

bool reduced_needs_scales(Reduced *reduced, ScalarType type)
{
    bool are_in_range = true;
    for (Index j = 0; j < reduced_columns(reduced); j++)
        are_in_range &= is_in_range(ldexp(reduced->largest[j], reduced->exponents[j]), type);
    if (are_in_range || reduced->knows_sizes || reduced->is_spoiled)
        return false;
    choose_scales(reduced, reduced->largest, type);
    reduced->knows_sizes = true;
    return true;
}

static Status begin_pass(Context *cx, Reduced *reduced, Matrix sample, ColumnSizes found)
{
    const size_t columns = (size_t)reduced_columns(reduced);
    memset(reduced->largest, 0, columns * sizeof *reduced->largest);
    memset(reduced->squares, 0, columns * sizeof *reduced->squares);
    memset(reduced->sketch, 0, THIN_VECTORS * columns * sizeof *reduced->sketch);
    if (reduced->knows_sizes)
        return STATUS_OK;
    TRY(measure_columns(cx, sample, found));
    choose_scales(reduced, found.largest, matrix_type(sample));
    return STATUS_OK;
}

static Status find_nonfinite(Context *cx, Reduced *reduced, Matrix rows, Index first)
{
    Index i = 0, j = 0;
    reduced->is_spoiled = matrix_find_nonfinite(cx, rows, PART_ALL, &i, &j);
    if (reduced->is_spoiled)
        matrix_fetch(cx, rows, range(i, i + 1), range(j, j + 1), &reduced->bad_value);
    reduced->bad_row = first + i;
    reduced->bad_column = j;
    return agree(cx);
}

static Status measure_and_scale(Context *cx, Reduced *reduced, Matrix rows, Index first, ColumnSizes found)
{
    bool is_scaled = false, is_suspect = false;
    TRY(measure_columns(cx, rows, found));
    for (Index j = 0; j < rows.columns; j++) {
        reduced->largest[j] = fmax(reduced->largest[j], found.largest[j]);
        is_scaled |= reduced->exponents[j] != 0;
        is_suspect |= isinf(found.largest[j]) || isnan(found.squares[j]);
    }
    if (is_suspect)
        TRY(find_nonfinite(cx, reduced, rows, first));
    if (is_scaled) {
        matrix_scale_by_powers(cx, rows, NULL, reduced->exponents, 1);
        TRY(measure_columns(cx, rows, found));
    }
    for (Index j = 0; j < rows.columns; j++)
        reduced->squares[j] += found.squares[j];
    return STATUS_OK;
}

static Status take(Context *cx, const Design *design, Reduced *reduced, Slab slab, Index sample,
                   ColumnSizes found)
{
    const Index columns = reduced_columns(reduced), first = slab.indices.begin;
    const Matrix rows = matrix_of_columns(slab_matrix(slab), range(0, columns));
    const View Z = view_columns(slab_view(slab), range(columns, slab.matrix.columns));
    TRY(agree(cx));
    TRY(design_read(cx, design, slab));
    if (first == 0)
        TRY(begin_pass(cx, reduced, matrix_leading(rows, index_min(sample, rows.rows), columns), found));
    TRY(measure_and_scale(cx, reduced, rows, first, found));
    if (Z.columns == 0)
        return STATUS_OK;
    local_generate(cx->bulk, Z, row_map(rows.layout, first, 0),
                   (Formula){GENERATOR_NORMAL, SKETCH_SEED, THIN_VECTORS}, false);
    add_inner_products(cx, 1, Z, rows.local, reduced->sketch, columns);
    return STATUS_OK;
}

Status reduced_take(Context *cx, const Design *design, Reduced *reduced, Slab slab, Index sample)
{
    const Index columns = reduced_columns(reduced);
    double *space = allocate(cx->fault, 2 * columns, sizeof *space);
    const Status status = take(cx, design, reduced, slab, sample, (ColumnSizes){space, space + columns});
    free(space);
    return status;
}

void reduced_discard(Context *cx, Reduced *reduced, View rows)
{
    add_inner_products(cx, -1, view_columns(rows, range(reduced->sides, rows.columns)),
                       view_columns(rows, range(0, reduced->sides)), reduced->sketch + reduced->unknowns,
                       reduced_columns(reduced));
}

Status reduced_finish(Context *cx, Reduced *reduced)
{
    reduced->R = matrix_leading(reduced->held, reduced->unknowns, reduced->unknowns);
    reduced->C = matrix_of_columns(reduced->carried, range(0, reduced->sides));
    reduced->D = matrix_of_columns(reduced->carried, range(reduced->sides, reduced->carried.columns));
    comm_reduce_all(cx->comm, (double *)reduced->sketch, reduced_columns(reduced) * 2 * THIN_VECTORS,
                    REDUCE_SUM);
    return agree(cx);
}

Status reduced_load(Context *cx, const Design *design, Reduced *reduced)
{
    const Index m = reduced->rows, n = reduced->unknowns, columns = reduced_columns(reduced);
    reduced->held =
        matrix_create(cx, matrix_type(design->A), m, columns + (m >= n ? THIN_VECTORS : 0), reduced->block);
    reduced->R = matrix_of_columns(reduced->held, range(0, n));
    reduced->C = matrix_of_columns(reduced->held, range(n, columns));
    return reduced_take(cx, design, reduced, slab_of_all(reduced->held), m);
}

static Status factor_by_columns(Context *cx, Matrix A, Index count)
{
    if (A.layout.ranks == 1) {
        A.is_distributed_by_columns = true;
        return qr_of_leading_columns(cx, A, count);
    }
    Matrix turned = matrix_create_by_columns(cx, matrix_type(A), A.rows, A.columns, A.layout.block);
    if (matrix_copy(cx, A, turned) == STATUS_OK && qr_of_leading_columns(cx, turned, count) == STATUS_OK)
        matrix_copy(cx, turned, A);
    matrix_destroy(&turned);
    return agree(cx);
}

Status reduce_by_columns(Context *cx, Reduced *reduced)
{
    const Index n = reduced->unknowns;
    const Matrix rest = matrix_of_columns(reduced->held, range(n, reduced->held.columns));
    const Matrix top = matrix_leading(rest, n, rest.columns);
    TRY(factor_by_columns(cx, reduced->held, n));
    reduced->carried = matrix_create(cx, matrix_type(rest), n, rest.columns, reduced->block);
    matrix_copy_part(cx, top, PART_ALL, reduced->carried);
    matrix_fill(cx, top, PART_ALL, 0);
    reduced_discard(cx, reduced, rest.local);
    TRY(pblas_column_squares(cx, matrix_of_columns(rest, range(0, reduced->sides)), reduced->remainders));
    for (Index k = 0; k < reduced->sides; k++)
        reduced->remainders[k] = sqrt(reduced->remainders[k]);
    return reduced_finish(cx, reduced);
}

/* The norms are those of R and C, since the measured ones depend on the ranks in their last bits. */
static Status normalize(Context *cx, Reduced *reduced, double *squares, int *changes)
{
    const Index n = reduced->unknowns, columns = reduced_columns(reduced);
    TRY(pblas_column_squares(cx, reduced->R, squares));
    TRY(pblas_column_squares(cx, reduced->C, squares + n));
    for (Index j = 0; j < columns; j++) {
        const double norm = hypot(sqrt(squares[j]), j < n ? 0 : reduced->remainders[j - n]);
        const double scale = scale_to_one(norm, matrix_type(reduced->R));
        changes[j] = ilogb(scale);
        reduced->exponents[j] += changes[j];
        reduced->squares[j] *= scale * scale;
        for (int v = 0; v < THIN_VECTORS; v++)
            reduced->sketch[v * columns + j] *= scale;
        if (j >= n)
            reduced->remainders[j - n] *= scale;
    }
    matrix_scale_by_powers(cx, reduced->R, NULL, changes, 1);
    matrix_scale_by_powers(cx, reduced->C, NULL, changes + n, 1);
    return STATUS_OK;
}

Status reduced_normalize(Context *cx, Reduced *reduced)
{
    double *squares = allocate(cx->fault, reduced_columns(reduced), sizeof *squares);
    int *changes = allocate(cx->fault, reduced_columns(reduced), sizeof *changes);
    if (agree(cx) == STATUS_OK && squares && changes)
        normalize(cx, reduced, squares, changes);
    free(squares);
    free(changes);
    return agree(cx);
}
