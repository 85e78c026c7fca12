/* How the rows of a local view stand in the whole matrix, and so where its diagonal runs. */
#pragma once

#include "device/queue.h"
#include "tiling.h"

#include <assert.h>

/* Row i of the view stands at layout_global_row(layout, first + i) - origin. */
typedef struct {
    Layout layout;
    Index first, origin;
} RowMap;

#define MAP_IDENTITY ((RowMap){LAYOUT_WHOLE, 0, 0})

/* For the rows of a layout from global row `row` on, counted from `origin`. */
static inline RowMap row_map(Layout layout, Index row, Index origin)
{
    return (RowMap){layout, layout_rows_before(layout, row), origin};
}

enum {
    PART_UPPER = PART_DIAGONAL | PART_ABOVE,
    PART_LOWER = PART_DIAGONAL | PART_BELOW,
    PART_UNIT_UPPER = PART_UNIT | PART_ABOVE,
    PART_UNIT_LOWER = PART_UNIT | PART_BELOW,
    PART_MAPS_COLUMNS = 16
};

/* A set of PART_ bits. Row i meets the diagonal in the column that the map gives or, for an echelon
 * form, in column steps[i]; those never decrease, and need a row-major view. With PART_MAPS_COLUMNS the map
 * says instead where the view's columns stand, and row i meets the diagonal where that is i, or steps[i]. */
typedef struct {
    int part;
    RowMap map;
    View steps;
} Mask;

#define NO_VIEW ((View){0})
#define MASK_OF(part) ((Mask){part, MAP_IDENTITY, NO_VIEW})
#define MASK_ALL MASK_OF(PART_ALL)

/* The same entries in the transposed view. */
static inline Mask mask_transposed(Mask mask)
{
    assert(mask.steps.columns == 0);
    const int triangles = PART_BELOW | PART_ABOVE;
    const bool is_one_sided = (mask.part & triangles) != 0 && (mask.part & triangles) != triangles;
    mask.part ^= PART_MAPS_COLUMNS | (is_one_sided ? triangles : 0);
    return mask;
}

/* Kernels walk along rows, so a column-major view is transposed with its mask. Says whether it was. */
static inline bool turn_row_major(View *view, Mask *mask)
{
    if (!view_is_column_major(*view))
        return false;
    *view = view_transposed(*view);
    *mask = mask_transposed(*mask);
    return true;
}

/* As kernel arguments. */
#define ROW_MAP(map) LAYOUT((map).layout), INDEX((map).first), INDEX((map).origin)
#define MASK(mask)                                                                                           \
    INDEX((mask).part & ~PART_MAPS_COLUMNS), INDEX((mask).part &PART_MAPS_COLUMNS), ROW_MAP((mask).map),     \
        VIEW((mask).steps)
