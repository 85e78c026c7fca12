/* Between ScaLAPACK's layout and the stages. There an operand lies by columns without gaps, and each
 * computing rank has an equal range of them. */
#pragma once

#include "base/scalar.h"
#include "base/storage.h"
#include "scalapack/operand.h"

static inline Index staged_width(const Grid *grid, const Operand *A)
{
    return ceil_div(A->axes[1].size, grid->computing_count);
}

static inline Range staged_columns(const Grid *grid, const Operand *A, int number)
{
    const Index width = staged_width(grid, A);
    return range_intersection(range(number * width, (number + 1) * width), axis_all(&A->axes[1]));
}

/* What the copies of one call need, so that none can fail halfway. */
typedef struct {
    const Grid *grid;
    ScalarType type;
    MPI_Request *requests;
    int *starts, *counts; /* of an axis's stretches */
    char *inbox;          /* for this rank's entries from stages that it cannot reach */
} Redistribution;

/* Local. False if memory is short; destroy it either way. */
bool redistribution_create(Redistribution *redistribution, const Grid *grid, ScalarType type,
                           Operand *const *operands);
void redistribution_destroy(Redistribution *redistribution);

/* Collective. Outside the triangle, the stage holds anything afterwards. */
void stage_in(const Redistribution *redistribution, const Operand *A, Triangle triangle);

/* An entry a becomes alpha s + beta a, where s is the staged one. With a beta of 0, a is not read. */
typedef struct {
    Triangle triangle; /* the other entries are left alone */
    Scalar alpha, beta;
} Update;

static inline Update replacing(Triangle triangle)
{
    return (Update){triangle, 1, 0};
}

/* Collective, once all know that the stages are ready. */
void stage_out(const Redistribution *redistribution, const Operand *A, Update update);
