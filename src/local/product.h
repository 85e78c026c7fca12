/* The matrix product on one device. C has unit column stride; A and B may be any views.
 * An entry's bits depend on the inner dimension and the family alone, never on its place in C. */
#pragma once

#include "local/row_map.h"

/* C -= A B */
void local_gemm(Lane *lane, View A, View B, View C);

/* A left operand that serves several products, and is packed for the first that needs it.
 * A lane keeps one at a time. */
typedef struct {
    const char *scratch;
    View A;
    RowMap map;    /* row i of C takes row map(i) of A */
    bool is_upper; /* entries of C left of column map(i) need not be right */
    bool is_packed;
} LeftOperand;

static inline LeftOperand left_operand(View A)
{
    return (LeftOperand){"kept left", A, MAP_IDENTITY, false, false};
}

void local_gemm_with(Lane *lane, LeftOperand *left, View B, View C);

/* C -= U^H U on and above the diagonal, for rows of C that stand at map(i) among U's columns.
 * Entries below the diagonal are spoilt. */
void local_herk(Lane *lane, View U, View C, RowMap map);

/* The most scratch that a product with these sizes takes. */
double local_product_bytes(const Lane *lane, ScalarType type, Index rows, Index columns, Index depth);
