/* How the rows of a local view stand in the whole matrix, and so where its diagonal runs. */
#pragma once

#include "device/lane.h"
#include "tiling.h"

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
    PART_UNIT_LOWER = PART_UNIT | PART_BELOW
};

/* A set of PART_ bits. Row i meets the diagonal in the column that the map gives or, for an echelon
 * form, in column steps[i]; those never decrease. */
typedef struct {
    int part;
    RowMap map;
    View steps;
} Mask;

#define NO_VIEW ((View){0})
#define MASK_OF(part) ((Mask){part, MAP_IDENTITY, NO_VIEW})
#define MASK_ALL MASK_OF(PART_ALL)

/* As kernel arguments. */
#define ROW_MAP(map) LAYOUT((map).layout), INDEX((map).first), INDEX((map).origin)
#define MASK(mask) INDEX((mask).part), ROW_MAP((mask).map), VIEW((mask).steps)
