/* The entries that a holding in host memory has in common with a tile of a rank's lines, and copies of them.
 * Axis 0 is the outer one, and axis 1 the one along which a tile or a message is contiguous. All local. */
#pragma once

#include "matrix/host_matrix.h"

typedef enum { IN_HOST, IN_TILE, IN_MESSAGE, IN_MATRIX, PLACE_COUNT } Place;

/* Indices that are consecutive in every place. */
typedef struct {
    Index first[PLACE_COUNT], count;
} Run;

typedef struct {
    Run *runs; /* room for one for each index of the tile */
    Index run_count, size;
} ParcelAxis;

typedef struct {
    ParcelAxis axes[2];
} Parcel;

/* The tile covers the `local` indices of `layout`. */
void parcel_intersect(ParcelAxis *axis, Holding holding, Layout layout, Range local);

static inline Index parcel_size(const Parcel *parcel)
{
    return parcel->axes[0].size * parcel->axes[1].size;
}

typedef struct {
    Place place;
    void *values;
    ScalarType type;
    Index strides[2];
} ParcelSide;

/* An entry that the other type cannot hold, by its indices in the matrix. */
typedef struct {
    bool is_found;
    Index at[2];
    Scalar value;
} Misfit;

/* Gives the first misfit in the triangle that counts, where the upper one has at[0] <= at[1]. */
Misfit parcel_copy(const Parcel *parcel, ParcelSide from, ParcelSide to, Triangle counted, int threads);
