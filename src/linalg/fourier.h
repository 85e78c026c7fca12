/* The discrete Fourier transform of a distributed matrix or vector, in place. */
#pragma once

#include "local/fft.h"
#include "matrix/matrix.h"

typedef struct {
    ScalarType type;     /* complex */
    Index rows, columns; /* a vector is one column, and is transformed as such */
    bool of_rows, of_columns, is_direct;
    int sign;     /* of the exponent */
    double power; /* the result is divided by this power of the length: 0, 1/2 or 1 */
    Index block;  /* the one asked for, or 0 */
} Transform;

/* The entries that one bin sums over. */
double transform_length(Transform transform);

typedef enum {
    ROUTE_MATRIX,       /* rows are local, and columns become rows by a transpose */
    ROUTE_WHOLE_VECTOR, /* one rank holds it */
    ROUTE_FOUR_STEP,    /* the vector as a matrix: columns, twiddles, rows */
    ROUTE_CHIRP,        /* a convolution of a length that does split */
    ROUTE_DIRECT_VECTOR
} Route;

typedef struct {
    Transform transform;
    Route route;
    Index block;         /* of the data */
    Index height, width; /* of the matrix that a split vector is taken as */
    Matrix data;         /* dense: the signals, and then their spectra */
    Matrix transposed, padded, filter;
    FftPlan *plans[2]; /* for the rows of the data, and of its transpose */
} Fourier;

/* The default block of a matrix whose rows are transformed. */
Index fourier_block(Index rows, Index columns);
/* Chooses the route and the block, and allocates nothing. */
Fourier fourier_design(const Context *cx, Transform transform);
MemoryNeed fourier_need(const Context *cx, const Fourier *design);
/* Collective. Allocates and plans. Destroy the transform even if this fails. */
Status fourier_create(Context *cx, Fourier *fourier);
void fourier_destroy(Fourier *fourier);
/* Collective. */
Status fourier_run(Context *cx, const Fourier *fourier);
