/* Filling a matrix on one device: by a formula, or from a list of entries. */
#pragma once

#include "local/row_map.h"
#include "support/generators.h"

typedef struct {
    GeneratorKind kind;
    uint64_t seed;
    Index order; /* the N of `spd` and `fourier`: the number of columns */
} Formula;

/* Row i of A is row map(i) of the matrix, or of its transpose. */
void local_generate(Queue *queue, View A, RowMap map, Formula formula, bool transposed);

/* Adds values[k] to the entry of A whose row-major position is places[k]. Both are single rows. Equal places
 * stand together, and are added in that order. */
void local_add_entries(Queue *queue, View A, View places, View values);
