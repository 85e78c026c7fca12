/* The matrix product on one device. One stride of C is 1; A and B may be any views.
 * An entry's bits depend on the inner dimension and the family alone, never on its place in C. */
#pragma once

#include "device/workspace.h"
#include "local/row_map.h"

/* A lane, with the room in which its products pack their operands. */
typedef struct {
    Lane *lane;
    View left, right, counter;
} Engine;

/* For products no deeper than `depth`. A row-major C beyond rows x columns is computed in pieces. */
Engine engine_create(Workspace *work, Lane *lane, ScalarType type, Index rows, Index columns, Index depth);
/* The same, for products in between those of a LeftOperand, whose packing it leaves alone. */
Engine engine_beside(Workspace *work, const Engine *engine, ScalarType type, Index rows, Index depth);

Engine engine_scratch(Lane *lane, bool is_kept, ScalarType type, Index rows, Index columns, Index depth);

/* C -= A B */
void local_gemm(const Engine *engine, View A, View B, View C);

/* A left operand that serves several products into row-major views, and is packed for the first that needs
 * it. An engine keeps one at a time. */
typedef struct {
    View A;
    RowMap map;    /* row i of C takes row map(i) of A */
    bool is_upper; /* entries of C left of column map(i) need not be right */
    bool is_packed;
} LeftOperand;

static inline LeftOperand left_operand(View A)
{
    return (LeftOperand){A, MAP_IDENTITY, false, false};
}

void local_gemm_with(const Engine *engine, LeftOperand *left, View B, View C);

/* C -= U^H U on and above the diagonal, for rows of a row-major C that stand at map(i) among U's columns.
 * Entries below the diagonal are spoilt. */
void local_herk(const Engine *engine, View U, View C, RowMap map);
