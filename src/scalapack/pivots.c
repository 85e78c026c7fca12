#include "scalapack/pivots.h"

#include "scalapack/compute.h"

#include <string.h>

/* Those of A's rows that have a pivot. */
static Range own_places(const Call *call, const Operand *A)
{
    return axis_local_range(&A->axes[0], call->grid->place[0],
                            range(0, index_min(A->axes[0].size, A->axes[1].size)));
}

static Index row_at(const Call *call, const Operand *A, Index local)
{
    return axis_stretch(&A->axes[0], call->grid->place[0], range(local, local + 1)).index;
}

/* A column of the grid that holds none of A need not have the pivots. */
bool pivots_read(Call *call, const Operand *A, const int *ipiv)
{
    Index *swaps = call->vector;
    const Index n = A->axes[0].size;
    const bool is_read = range_size(axis_local_range(&A->axes[1], call->grid->place[1], range(0, 1))) > 0;
    const Range places = own_places(call, A);
    for (Index local = places.begin; is_read &&local < places.end; local++) {
        const Index row = (Index)ipiv[local] - 1 - A->axes[0].offset;
        swaps[row_at(call, A, local)] = row < 0 ? n : row;
    }
    grid_maximum(call->grid, swaps, (int)n);
    for (Index i = 0; i < n; i++)
        if (swaps[i] >= n)
            return call_decline(call, "a pivot lies outside the matrix");
    return true;
}

void pivots_from_permutation(const Call *call, const Operand *A)
{
    const Index m = A->axes[0].size;
    Index *swaps = call->vector, *row_in = swaps + m, *place_of = row_in + m;
    for (Index i = 0; i < m; i++)
        row_in[i] = place_of[i] = i;
    for (Index i = 0; i < m; i++) {
        const Index place = place_of[swaps[i]];
        swaps[i] = place;
        row_in[place] = row_in[i];
        place_of[row_in[i]] = place;
    }
}

void pivots_write(const Call *call, const Operand *A, int *ipiv)
{
    const Index *swaps = call->vector;
    const Range places = own_places(call, A);
    for (Index local = places.begin; local < places.end; local++)
        ipiv[local] = (int)(A->axes[0].offset + swaps[row_at(call, A, local)] + 1);
}

#define SWAP_ROWS(T)                                                                                         \
    for (Index k = 0; k < n; k++) {                                                                          \
        const Index i = undoes ? n - 1 - k : k;                                                              \
        const T entry = ((T *)column)[i];                                                                    \
        ((T *)column)[i] = ((T *)column)[swaps[i]];                                                          \
        ((T *)column)[swaps[i]] = entry;                                                                     \
    }

void pivots_apply(const Call *call, const Operand *B, bool undoes)
{
    const Index *swaps = call->vector, n = B->axes[0].size;
    const Range columns = staged_columns(call->grid, B, call->grid->own_number);
    for (Index j = columns.begin; j < columns.end; j++) {
        void *column = staged_column(call, B, j);
        if (call->type == TYPE_FLOAT32)
            SWAP_ROWS(float)
        else if (call->type == TYPE_FLOAT64)
            SWAP_ROWS(double)
        else if (call->type == TYPE_COMPLEX64)
            SWAP_ROWS(float complex)
        else
            SWAP_ROWS(double complex)
    }
}
