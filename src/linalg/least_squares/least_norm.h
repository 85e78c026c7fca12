/* Of all X with E X = Y, the one of least norm in the user's units. E has independent rows, and more columns
 * than rows. Those columns have been scaled alike, and X is scaled to match. */
#pragma once

#include "matrix/matrix.h"

/* The matrices are only read. They are row-major, and distributed by rows in one block. */
typedef struct {
    Matrix E, Y;
    const int *exponents;     /* column j was multiplied by 2^exponents[j] */
    double largest, smallest; /* of E's singular values */
    double noise;             /* how far rounding may have moved a column */
    double slack;             /* how far a dependent column may lie from the others' span */
} Constraints;

enum { GROUP_LIMIT = 4, MEMBER_LIMIT = 8 };

/* Columns with a combination that is zero. One that is alone is zero itself. */
typedef struct {
    Index count, members[MEMBER_LIMIT]; /* the first so many of them */
} ColumnGroup;

typedef struct {
    int group_count;
    ColumnGroup groups[GROUP_LIMIT]; /* for the first few of the dependent columns */
    bool is_doubtful; /* the units lie so far apart that X is a solution, but maybe not the least */
} Dependence;

/* Collective; no bit depends on the ranks. X is distributed as Y is. */
Status least_norm(Context *cx, const Constraints *constraints, Matrix X, Dependence *dependence);
/* Its device memory on this rank, for matrices of these shapes. */
double least_norm_bytes(Context *cx, Matrix E, Matrix Y);
