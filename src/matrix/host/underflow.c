#include "matrix/host/underflow.h"

#include "matrix/vectors.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

/* Collective. -1 if there is none. */
static Index first_lost(Context *cx, const unsigned char *fates, Index count)
{
    enum { STRETCH = 1 << 13 };
    double joint[STRETCH];
    for (Index first = 0; fates && first < count; first += STRETCH) {
        const Index length = index_min(STRETCH, count - first);
        for (Index i = 0; i < length; i++)
            joint[i] = fates[first + i];
        comm_reduce_all(cx->comm, joint, length, REDUCE_MAX);
        for (Index i = 0; i < length; i++)
            if (joint[i] == FATE_LOST)
                return first + i;
    }
    return -1;
}

Status refuse_vanishing(Context *cx, const Underflow *notes, bool is_reversed,
                        bool needs_every_row_and_column, const char *name, ScalarType type)
{
    TRY(agree(cx));
    double joint[] = {notes->of_all, notes->largest_lost};
    comm_reduce_all(cx->comm, joint, COUNT_OF(joint), REDUCE_MAX);
    if (joint[1] == 0)
        return STATUS_OK;
    char remedy[64] = "write the file in smaller units";
    if (!type_is_double(type))
        message_format(remedy, sizeof remedy, "use --type %s",
                       type_name(type_of(type_is_complex(type), true)));
    if (joint[0] == FATE_LOST)
        return fault_set(cx->fault, STATUS_INPUT,
                         "%s: its largest entry has size %s%g, which underflows %s; %s", name,
                         type_is_double(type) ? "under " : "", joint[1], type_name(type), remedy);
    const Index row = first_lost(cx, notes->of_rows, notes->rows);
    const Index lost = row >= 0 ? row : first_lost(cx, notes->of_columns, notes->columns);
    if (lost < 0)
        return STATUS_OK;
    char text[2 * NOTE_SIZE];
    snprintf(text, sizeof text, "%s: all of %s %" PRId64 " (counting from 1) underflows %s; %s", name,
             (row >= 0) != is_reversed ? "row" : "column", lost + 1, type_name(type), remedy);
    if (needs_every_row_and_column && notes->rows == notes->columns)
        return fault_set(cx->fault, STATUS_INPUT, "%s", text);
    notes_add(cx->warnings, "%s to keep it", text);
    return STATUS_OK;
}

static double largest_modulus(Context *cx, Matrix A)
{
    const Index count = index_min(A.rows, A.columns);
    double *values = allocate(cx->fault, 2 * count, sizeof *values), largest = 0;
    if (agree(cx) == STATUS_OK && values) {
        matrix_norms(cx, A, matrix_mask(A, PART_ALL, 0, 0), count == A.rows ? FOR_ROWS : FOR_COLUMNS, NULL,
                     (Norms){values, values + count});
        largest = largest_of(values, count);
    }
    free(values);
    return largest;
}

/* Double precision has nothing wider to turn to, so there only a matrix that becomes zero is refused. */
static Status refuse_vanishing_product(Context *cx, Matrix A, Scalar scale, Scalar shift)
{
    const ScalarType type = matrix_type(A);
    const double least = type_is_double(type) ? DBL_TRUE_MIN : FLT_MIN;
    if (cabs(shift) >= least || (shift == 0 && (cabs(scale) >= 1 || scale == 0)))
        return STATUS_OK;
    const double largest = largest_modulus(cx, A);
    if (largest * cabs(scale) < least && (shift != 0 || largest > 0))
        fault_set(cx->fault, STATUS_INPUT,
                  "with --scale and --shift, every entry underflows %s; use larger values%s", type_name(type),
                  type_is_double(type) ? "" : MARKED(", or double precision with --type"));
    return agree(cx);
}

/* A scale outside the range comes in steps that all pull one way, so that no entry leaves it needlessly. */
Status scale_without_loss(Context *cx, Matrix A, Scalar scale, Scalar shift)
{
    TRY(refuse_vanishing_product(cx, A, scale, shift));
    const double limit = type_is_double(matrix_type(A)) ? INFINITY : 0x1p100;
    double size = fmax(fabs(creal(scale)), fabs(cimag(scale)));
    while (size > limit || (size > 0 && size < 1 / limit)) {
        const double step = size > limit ? limit : 1 / limit;
        matrix_scale_and_shift(cx, A, step, 0);
        scale /= step;
        size /= step;
    }
    matrix_scale_and_shift(cx, A, scale, shift);
    return STATUS_OK;
}
