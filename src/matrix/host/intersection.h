/* The entries that a holding in host memory has in common with a tile of a rank's share, and copies of them.
 * Axis 0 is the outer one, and axis 1 the one along which a tile or a message is contiguous. All local. */
#pragma once

#include "base/threads.h"
#include "matrix/host/host_matrix.h"

typedef enum { IN_HOST, IN_TILE, IN_MESSAGE, IN_MATRIX, PLACE_COUNT } Place;

/* Indices that are consecutive in every place. */
typedef struct {
    Index first[PLACE_COUNT], count;
} Run;

typedef struct {
    Run *runs; /* at most one for each index of the tile */
    Index run_count, size;
} IntersectionAxis;

typedef struct {
    IntersectionAxis axes[2];
} Intersection;

/* The tile covers the `local` indices of `layout`. */
void intersection_find(IntersectionAxis *axis, Holding holding, Layout layout, Range local);

static inline Index intersection_size(const Intersection *common)
{
    return common->axes[0].size * common->axes[1].size;
}

typedef struct {
    Place place;
    void *values;
    ScalarType type;
    Index strides[2];
    Intake *intake;     /* for the entries that leave this side; may be NULL */
    bool is_transposed; /* of the matrix that the intake speaks of */
} IntersectionSide;

static inline bool is_in_triangle(Triangle triangle, Index row, Index column)
{
    return triangle == TRIANGLE_BOTH || (triangle == TRIANGLE_UPPER ? row <= column : row >= column);
}

/* An entry that the other type cannot hold, by its indices in the matrix. */
typedef struct {
    bool is_found;
    Index at[2];
    Scalar value;
} Misfit;

/* Gives the first misfit in the triangle that counts, where the upper one has at[0] <= at[1]. */
Misfit intersection_copy(const Intersection *common, IntersectionSide from, IntersectionSide to,
                         Triangle counted, Crew *crew, int threads);
