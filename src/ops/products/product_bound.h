/* An integer product errs with |a|_2 |b|_2 for a row a and a column b, and a native one with |a| . |b|.
 * The entries of `multiply` and `gram` are read one by one, so they are integer only where the first bound is
 * inside the second for every pair. */
#pragma once

#include "ops/task.h"

/* A B, or else B^H B. */
typedef struct {
    Matrix A, B;
    bool is_gram;
} Multiplication;

/* Collective; once the operands are loaded. Turns the products native unless that can be shown. */
Status product_bound_or_native(Task *task, Multiplication product);
