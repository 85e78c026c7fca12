/* Which route a transform takes, how its data is dealt out, and the memory that this needs. */
#include "linalg/fourier.h"
#include "matrix/transpose.h"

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

Fourier fourier_design(const Context *cx, Transform transform)
{
    Fourier design = {.transform = transform, .route = ROUTE_MATRIX};
    if (transform.columns == 1)
        design_vector(&design, comm_size(cx->comm));
    else
        design.block = transform.block ? index_min(transform.block, transform.rows)
                                       : fourier_block(transform.rows, transform.columns);
    return design;
}

/* In copies of the data, and in entries that every rank holds. */
typedef struct {
    double copies, widest, entries;
} Demand;

static void add_row_transforms(Demand *demand, Index length, bool is_direct)
{
    const double spare = is_direct ? 1 : fft_rows_for_each(length);
    demand->copies += spare;
    demand->widest = fmax(demand->widest, spare);
    demand->entries += (is_direct ? 1 : fft_rows_once(length)) * (double)length;
}

static void add_transpose(const Context *cx, Demand *demand, Index rows, Index columns, Index block)
{
    const Index transposed_block = fourier_block(columns, rows);
    demand->copies += 1 + fmax(matrix_transpose_share(cx, rows, block),
                               matrix_transpose_share(cx, columns, transposed_block));
    demand->entries +=
        comm_size(cx->comm) > 1 ? (double)transposed_block * (double)rows : 0; /* an uneven deal */
}

static Demand demand_of(const Context *cx, const Fourier *design)
{
    const Transform transform = design->transform;
    Demand demand = {1, 1, 0};
    if (design->route == ROUTE_DIRECT_VECTOR)
        return (Demand){1, 1, 2 * (double)transform.rows};
    if (design->route == ROUTE_WHOLE_VECTOR) {
        add_row_transforms(&demand, transform.rows, false);
        return (Demand){demand.copies + fft_rows_once(transform.rows), demand.widest, 0};
    }
    if (design->route == ROUTE_MATRIX) {
        if (transform.of_rows)
            add_row_transforms(&demand, transform.columns, transform.is_direct);
        if (transform.of_columns) {
            add_row_transforms(&demand, transform.rows, transform.is_direct);
            add_transpose(cx, &demand, transform.rows, transform.columns, design->block);
        }
        return demand;
    }
    add_row_transforms(&demand, design->width, false);
    add_transpose(cx, &demand, design->height, design->width, design->block / design->width);
    if (design->route == ROUTE_FOUR_STEP) {
        add_row_transforms(&demand, design->height, false);
        return demand;
    }
    const double growth = (double)design->height * (double)design->width / (double)transform.rows;
    return (Demand){1 + growth * (demand.copies + 1), growth, demand.entries};
}

MemoryNeed fourier_need(const Context *cx, const Fourier *design)
{
    const Transform transform = design->transform;
    const Demand demand = demand_of(cx, design);
    const double size = (double)type_size(transform.type), row = size * (double)transform.columns;
    return (MemoryNeed){transform.type,      transform.rows,      design->block,
                        demand.copies * row, demand.widest * row, demand.entries * size};
}
