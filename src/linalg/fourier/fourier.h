/* The discrete Fourier transform of a distributed matrix or vector, in place. */
#pragma once

#include "device/workspace.h"
#include "local/fourier/stockham.h"
#include "matrix/matrix.h"

typedef struct {
    ScalarType type;     /* complex */
    Index rows, columns; /* a vector is one column, and is transformed as such */
    bool of_rows, of_columns, is_direct;
    int sign;           /* of the exponent */
    double power;       /* the result is divided by this power of the length: 0, 1/2 or 1 */
    Index block;        /* the one asked for, or 0 */
    bool is_real;       /* the signals are */
    bool keeps_signals; /* for fourier_restore and fourier_round_trip */
    bool goes_back;     /* fourier_round_trip will be called */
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
    Index block;                      /* of the data */
    Index height, width;              /* of the matrix that a split vector is taken as */
    Index terms_per_step, least_sums; /* of the direct method */
    Workspace work;
    Matrix data; /* dense: the signals, and then their spectra */
    Matrix transposed, padded, filter;
    View kept_signals, kept_spectra;
    View roots;              /* of unity, or their factors */
    View signals, totals;    /* the direct method's terms, and its unfinished sums */
    FftPlan *plans[2];       /* for the rows of the data, and of its transpose */
    double *headroom_scales; /* NULL; or one for each signal, and then their reciprocals */
} Fourier;

/* The default block of a matrix whose rows are transformed. */
Index fourier_block(Index rows, Index columns);
/* Chooses the route and the block, and allocates nothing. */
Fourier fourier_design(const Context *cx, Transform transform);
/* Collective. Builds and proves the kernels of powers of two, if any rank needs them. It comes before the
 * plan. */
Status fourier_ready(Context *cx, const Fourier *design);
MemoryNeed fourier_need(const Context *cx, const Fourier *design);
/* Local. The first half of fourier_create. */
void fourier_take_memory(const Context *cx, Fourier *fourier);
/* Collective. Allocates and plans. Destroy the transform even if this fails. */
Status fourier_create(Context *cx, Fourier *fourier);
void fourier_destroy(Fourier *fourier);
/* Local. Takes the signals from a real matrix that is dense and distributed as the data is. */
void fourier_take_real(Context *cx, const Fourier *fourier, Matrix real);
/* Local. Copy the signals aside, where the transform keeps them, and back. */
void fourier_keep(Context *cx, const Fourier *fourier);
void fourier_restore(Context *cx, const Fourier *fourier);
/* Whether the sums may overflow for signals with such an entry, though the spectra perhaps do not. */
bool fourier_may_overflow(Transform transform, double largest);
/* Collective, where they may. From now on fourier_run shrinks those of the data's signals that need it by a
 * power of two, and enlarges their spectra again, in two more passes. */
Status fourier_make_headroom(Context *cx, Fourier *fourier);
/* Collective. */
Status fourier_run(Context *cx, const Fourier *fourier);
/* Collective. Whether the transform is one plan on each rank, which can take the sums of the check as it
 * runs. */
bool fourier_can_tally(Context *cx, const Fourier *fourier);
/* Collective. fourier_run, for such a transform; spectrum_tallied has the sums, and a forward one's peaks. */
Status fourier_run_tallying(Context *cx, const Fourier *fourier, bool has_probes, bool is_damaged);
/* Collective. Puts the spectra aside, and leaves in the data their inverse transform less the kept signals.
 * `is_large` says that those lie above 1, and not below. fourier_end_round_trip brings the spectra back. */
Status fourier_round_trip(Context *cx, const Fourier *fourier, bool is_large);
void fourier_end_round_trip(Context *cx, const Fourier *fourier);
