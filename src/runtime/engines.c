#include "runtime/engines.h"

/* Each further piece of C packs an operand again. */
enum { FRUGAL_PIECE = 8192 };

Index context_piece(const Context *cx, Index extent)
{
    return cx->products.is_frugal ? index_min(extent, FRUGAL_PIECE) : extent;
}

Engine context_tall_engine(Context *cx, Workspace *work, Queue *queue, ScalarType type, Index rows,
                           Index columns, Index depth)
{
    const Engine engine =
        engine_create_in(work, queue, cx->products.arithmetic, type, rows, context_piece(cx, columns), depth);
    if (work->device && depth >= engine.integer_depth)
        cx->products.were_integer = true;
    return engine;
}

Engine context_engine(Context *cx, Workspace *work, Queue *queue, ScalarType type, Index rows, Index columns,
                      Index depth)
{
    return context_tall_engine(cx, work, queue, type, context_piece(cx, rows), columns, depth);
}

bool context_is_wide(const Context *cx, ScalarType type, Index rows, Index columns, Index depth)
{
    return columns > THIN_VECTORS && (cx->products.arithmetic == ARITHMETIC_INTEGER ||
                                      integer_is_faster(cx->bulk, type, rows, columns, depth));
}
