/* An integer product errs with |a|_2 |b|_2 for a row a and a column b, and a native one with |a| . |b|.
 * The entries of `multiply` and `gram` are read one by one, so they are integer only where the first bound is
 * inside the second for every pair. */
#pragma once

#include "ops/task.h"
#include "pblas/multiply.h"

/* Collective; once the operands are loaded. Turns the products native unless that can be shown. */
Status product_bound_or_native(Task *task, Multiplication product);
