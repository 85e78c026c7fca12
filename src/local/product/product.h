/* The matrix product on one device. One stride of C is 1; A and B may be any views.
 * An entry's bits depend on the inner dimension, the arithmetic and, if that is native, the family;
 * never on its place in C. */
#pragma once

#include "device/workspace.h"
#include "local/row_map.h"

/* How products are formed. An integer one errs by about eps |a|_2 |b|_2 for a row a and a column b, so the
 * inner dimension must be balanced, and exact cancellation is lost. A sum of zero terms stays zero, and NaN
 * or infinity in a or b gives NaN. ARITHMETIC_AUTO is integer for products deep enough to gain by it, and
 * ARITHMETIC_INTEGER also for those of its engine's full depth. */
typedef enum { ARITHMETIC_AUTO, ARITHMETIC_NATIVE, ARITHMETIC_INTEGER } Arithmetic;

const char *arithmetic_name(Arithmetic arithmetic);
/* Whether products of this shape gain by ARITHMETIC_AUTO. Ask it of whole matrices, not of a rank's share. */
bool integer_is_faster(const Queue *queue, ScalarType type, Index rows, Index columns, Index depth);
/* The depth that makes the updates of a factorization gain by them, from a group of blocks or from one alone;
 * 0 if the native block does. */
Index integer_block(const Queue *queue, ScalarType type, Index order);
Index integer_lone_block(const Queue *queue, ScalarType type, Index order);

/* A queue, with the buffers in which its products pack their operands. */
typedef struct {
    Queue *queue;
    Index integer_depth; /* products at least so deep are integer */
    View left, right, counter, stash;
    Index zero_rows; /* the caller's word that B begins with so many, which a product may skip */
} Engine;

/* For products no deeper than `depth`. A row-major C beyond rows x columns is computed in pieces. */
Engine engine_create_in(Workspace *work, Queue *queue, Arithmetic arithmetic, ScalarType type, Index rows,
                        Index columns, Index depth);
/* In native arithmetic. */
Engine engine_create(Workspace *work, Queue *queue, ScalarType type, Index rows, Index columns, Index depth);
/* The same, for products in between those of a LeftOperand, whose packing it leaves alone. */
Engine engine_beside(Workspace *work, const Engine *engine, ScalarType type, Index rows, Index depth);
/* With the same buffers, whose packed operands its products overwrite. */
Engine engine_as_native(Engine engine);

/* C -= A B */
void local_gemm(const Engine *engine, View A, View B, View C);

/* C -= A C, for a row-major C, and an engine for as many rows and as much depth. */
void local_gemm_in_place(const Engine *engine, View A, View C);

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
 * Entries below the diagonal are overwritten. */
void local_herk(const Engine *engine, View U, View C, RowMap map);

/* A U that serves several such updates, between which its engine does nothing else. */
typedef struct {
    View U;
    bool is_packed;
} SharedOperand;

/* local_herk with U's columns from `first` on. */
void local_herk_with(const Engine *engine, SharedOperand *shared, Index first, View C, RowMap map);
