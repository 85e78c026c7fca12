/* Products of distributed matrices. The right operand's blocks of rows are broadcast in turn, each while the
 * one before is multiplied, so no sum crosses ranks. All are distributed by rows, and any of them may be
 * away. */
#pragma once

#include "matrix/matrix.h"

/* A B, where A is distributed as the result is; or else B^H B. */
typedef struct {
    Matrix A, B;
    bool is_gram;
} Multiplication;

/* Collective. C = the product; a Gram matrix is exactly Hermitian. */
Status multiplication_form(Context *cx, Multiplication product, Matrix C);
/* Collective. C -= the product, in native arithmetic; C is on the devices. */
Status multiplication_subtract(Context *cx, Multiplication product, Matrix C);
/* The workspace of either on a rank, apart from the slabs. */
double multiplication_bytes(Context *cx, Matrix B, Matrix C);
