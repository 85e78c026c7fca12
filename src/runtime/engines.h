/* Engines that follow the operation's choice of arithmetic. A check takes engine_create's, which are native.
 */
#pragma once

#include "runtime/context.h"

/* As engine_create, in cx->products. */
Engine context_engine(Context *cx, Workspace *work, Queue *queue, ScalarType type, Index rows, Index columns,
                      Index depth);
/* The same, but it holds all of a LeftOperand, which each piece of C would otherwise pack again. */
Engine context_tall_engine(Context *cx, Workspace *work, Queue *queue, ScalarType type, Index rows,
                           Index columns, Index depth);

/* How many of so many rows or columns to take at once. */
Index context_piece(const Context *cx, Index extent);

/* Whether a whole C of this shape is one for context_engine. A narrow one's time goes into packing. */
bool context_is_wide(const Context *cx, ScalarType type, Index rows, Index columns, Index depth);
