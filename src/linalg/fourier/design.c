/* Which route a transform takes, and how its data and its work are distributed. */
#include "linalg/fourier/fourier.h"

#include <math.h>

enum {
    SHORT_VECTOR = 4096, /* not worth splitting */
    BLOCKS_WANTED = 64,
    BLOCK_ENTRIES = 1 << 18
};

double transform_length(Transform transform)
{
    return (transform.of_rows ? (double)transform.columns : 1) *
           (transform.of_columns ? (double)transform.rows : 1);
}

Index fourier_block(Index rows, Index columns)
{
    return index_max(index_min(rows / BLOCKS_WANTED, BLOCK_ENTRIES / columns), 1);
}

/* The largest height whose square divides the length, if it is at least the cube root; otherwise 0.
 * The width is then a multiple of the height, so the signal and its spectrum can share one layout. */
static Index split_height(Index length)
{
    Index height = 1, rest = length;
    for (Index factor = 2; factor <= rest / factor && factor <= BLOCK_ENTRIES; factor++) {
        while (rest % (factor * factor) == 0) {
            rest /= factor * factor;
            height *= factor;
        }
        if (rest % factor == 0)
            rest /= factor;
    }
    return height > 1 && length / height / height <= height ? height : 0;
}

/* The side of the smallest smooth square that holds the convolution. */
static Index padded_side(Index length)
{
    Index side = (Index)ceil(sqrt(2 * (double)length));
    while (!fft_is_smooth(side))
        side++;
    return side;
}

static void design_vector(Fourier *design, int ranks)
{
    const Transform transform = design->transform;
    const Index length = transform.rows, asked = index_min(transform.block, length);
    if (transform.is_direct) {
        design->route = ROUTE_DIRECT_VECTOR;
        design->block = asked ? asked : fourier_block(length, 1);
        return;
    }
    const Index height = split_height(length);
    design->height = height ? height : padded_side(length);
    design->width = height ? length / height : design->height;
    design->block = asked                    ? ceil_div(asked, design->width) * design->width
                    : length <= SHORT_VECTOR ? length
                                             : fourier_block(design->height, design->width) * design->width;
    design->block = index_min(design->block, length);
    design->route = ranks == 1 || design->block == length ? ROUTE_WHOLE_VECTOR
                    : height                              ? ROUTE_FOUR_STEP
                                                          : ROUTE_CHIRP;
}

/* A step of the direct method takes a fraction of a second on the weakest device, so that a request to stop
 * is soon seen, and has enough sums to fill it. Three steps are queued at a time, and in a long signal every
 * term misses the cache. */
static void size_direct_steps(const Context *cx, Fourier *design)
{
    enum { GPU_SUMS = 1 << 15, CORE_SUMS = 1 << 11, GPU_TERMS_A_SUM = 1 << 16, CORE_TERMS_A_SUM = 1 << 9 };
    design->terms_per_step = INT64_MAX;
    for (int rank = 0; rank < comm_size(cx->comm); rank++) {
        const DeviceInfo *device = &cx->placements[rank].device;
        const Index sums = device->is_gpu ? GPU_SUMS : CORE_SUMS * index_max(device->compute_units, 1);
        const Index terms = sums * (device->is_gpu ? GPU_TERMS_A_SUM : CORE_TERMS_A_SUM);
        if (terms < design->terms_per_step) {
            design->terms_per_step = terms;
            design->least_sums = sums;
        }
    }
}

Fourier fourier_design(const Context *cx, Transform transform)
{
    Fourier design = {.transform = transform, .route = ROUTE_MATRIX};
    if (transform.columns == 1)
        design_vector(&design, comm_size(cx->comm));
    else
        design.block = transform.block ? index_min(transform.block, transform.rows)
                                       : fourier_block(transform.rows, transform.columns);
    if (transform.is_direct)
        size_direct_steps(cx, &design);
    return design;
}
