/* What the host tells the kernels of divide and conquer. Both include this.
 *
 * A merge diagonalises D + z z^T. What deflation leaves of D are its poles, ascending, and each has a root
 * after it. The poles of all merges of one level are numbered together. */
#ifndef TRIDIAGONAL_TABLES_H
#define TRIDIAGONAL_TABLES_H

#ifdef __OPENCL_VERSION__
typedef long Index;
typedef struct {
    Index begin, end;
} Range;
#endif

/* The rows of a level's `numbers`, which have a column for each pole. */
enum {
    SECULAR_POLE,
    SECULAR_WEIGHT, /* z |z|; later the z for which the computed roots are exact */
    SECULAR_FIRST,  /* the first and last component of the pole's vector */
    SECULAR_LAST,
    SECULAR_ORIGIN, /* the root is the nearer pole plus an offset */
    SECULAR_OFFSET,
    SECULAR_SCALE, /* that normalises the root's vector */
    SECULAR_NEW_FIRST,
    SECULAR_NEW_LAST,
    SECULAR_ROWS
};

/* One old vector. A subproblem's vectors lie in slots that count from 0, and the upper and the lower half of
 * a merge hold different components. Links follow each other in chains: each but the first is rotated with
 * what the chain has carried so far, which deflates one vector. */
typedef struct {
    Index side, source; /* the half, 0 or 1, outside which it is zero, and its slot there */
    Index target;       /* the slot of the vector that it deflates, or -1 */
    Index length;       /* of the chain that it begins, or 0 */
    Index kept[2];      /* of such a chain: the place of its pole among each half's members, or -1 */
} Link;

/* The components of one half of a merge. */
typedef struct {
    Index side;
    Range held;    /* this rank's components */
    Range links;   /* of the merge */
    Range roots;   /* those of the merge whose vectors are wanted; the first takes slot 0 */
    Range members; /* in the list of the poles whose vectors are not zero here */
} Half;

#define SECULAR_THREADS 64   /* roots, poles or shifts for a GPU's work-group */
#define SECULAR_CPU_ITEMS 16 /* and for a CPU's */
#define DEFLATE_LINKS 16     /* that a work-group takes */
#define DEFLATE_COMPONENTS 1024
#define SMALL_HALF 256 /* the most components of a half whose product is formed without an engine */
#define SMALL_ROOTS 8  /* that a work-group takes there */
#define FORM_ROOTS 16  /* likewise, where it forms part of a merge's matrix */
#define FORM_POLES 256

/* A pole is far from an interval if it lies this many radii from the centre. The terms of its Chebyshev
 * series then fall by a factor of 3.46, and after so many the rest is under a rounding error. */
#define FAR_RADII 1.875f
#define FAR_TERMS(is_double) ((is_double) ? 32 : 16)

#endif
