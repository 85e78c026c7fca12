/* One pass over a matrix, stored either way, that multiplies it from both sides by the probes of probe_entry,
 * and measures every row and column. */
#pragma once

#include "device/workspace.h"
#include "local/entrywise/moves.h"

#include "dense/census_geometry.h"

/* A column for each line of the matrix, and where those stand: its THIN_VECTORS products, and the
 * CENSUS_NORMS of its moduli off the diagonal. Those are the largest, the sum, and how many reach a threshold
 * that is guessed from a sample. */
typedef struct {
    View products, norms;
    RowMap map;
} LineTotals;

/* A Hermitian census has the products of the entries before the diagonal, and then of those after it. The
 * diagonal's real part is in both, of either the rows or the columns. The columns have no norms. */
typedef struct {
    View for_host; /* holds all of the others that the host is to read */
    View threshold, diagonal, gaps;
    RowMap diagonal_map;
    LineTotals rows, columns;
} CensusTotals;

/* Two products are taken to differ by so many of their roundings more than they seem to. */
enum { CENSUS_HIDDEN_ROUNDINGS = 2 };

typedef struct {
    bool is_hermitian;
    /* Both or neither, for a real, row-major matrix: THIN_VECTORS vectors that take the place of the probes
     * in the rows' products, and a weight for each row in the columns' sums. The diagonal is then not set
     * apart, and the columns' products mean nothing. */
    View x, weights;
    /* If not empty, for a whole square matrix: the rows' products go here, and after them the columns'. A
     * Hermitian one leaves those of its upper triangle alone, and gives their `gaps` from the lower one's. */
    View held;
} CensusKind;

/* The most entries that `for_host` can have. */
Index local_census_totals(Index rows, Index columns);
/* The least workspace for a matrix with no longer side. */
double local_census_bytes(ScalarType type, Index side);
/* A is not empty, and is taken as not conjugated. It is faster with more workspace, up to `bytes`. */
CensusTotals local_census(Queue *queue, Workspace *work, double bytes, Patch A, CensusKind kind);
