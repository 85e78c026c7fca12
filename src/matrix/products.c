#include "matrix/products.h"

/* Each further piece of C packs an operand again. */
enum { FRUGAL_PIECE = 8192 };

Index context_piece(const Context *cx, Index lines)
{
    return cx->products.is_frugal ? index_min(lines, FRUGAL_PIECE) : lines;
}

Engine context_tall_engine(Context *cx, Workspace *work, Lane *lane, ScalarType type, Index rows,
                           Index columns, Index depth)
{
    const Engine engine =
        engine_create_in(work, lane, cx->products.arithmetic, type, rows, context_piece(cx, columns), depth);
    if (work->device && depth >= engine.integer_depth)
        cx->products.were_integer = true;
    return engine;
}

Engine context_engine(Context *cx, Workspace *work, Lane *lane, ScalarType type, Index rows, Index columns,
                      Index depth)
{
    return context_tall_engine(cx, work, lane, type, context_piece(cx, rows), columns, depth);
}

bool context_is_wide(const Context *cx, ScalarType type, Index rows, Index columns, Index depth)
{
    return columns > THIN_VECTORS && (cx->products.arithmetic == ARITHMETIC_INTEGER ||
                                      integer_is_faster(cx->bulk, type, rows, columns, depth));
}
