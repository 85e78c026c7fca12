/* Bulge chasing: a Hermitian band to a real tridiagonal matrix, on one device.
 *
 * For a half-width b, step j of sweep s reflects the b rows from s + 1 + j b on. It may run once step j - 1
 * of its own sweep and step j + 1 of the sweep before are done, so a front of many steps shares a launch. */
#pragma once

#include "device/workspace.h"
#include "local/hermitian/band.h"

typedef struct {
    Index order, width;
    /* Entry (i, j) of the matrix, for -b <= i - j < 2 b. The caller fills in the lower triangle; the rest,
     * and b further rows and columns, start as zeros. */
    View band;
    View handed; /* each sweep's latest reflector */
    /* Its CARRIED_VECTORS rows take the reflectors' adjoints, and end in b zeros. It may be NO_VIEW. */
    View carried;
    View blocks; /* in which the program for CPUs holds the band meanwhile */
    /* For the tensor family's teams of work-items, each of which holds one step of all sweeps. */
    Index most_groups;
    View mail, has_stalled;
} Chase;

/* `width` is band_width or cpu_band_width. */
Chase chase_create(Workspace *work, Queue *queue, ScalarType type, Index order, Index width, bool carries);
/* The sweeps begin at a multiple of b, and end at one or with the last, which is order - 2. Unless it is
 * NO_VIEW, `kept` has a row for each, and the matrix's columns. Right of the diagonal it takes the reflectors
 * I - tau v v^H, with tau in the place of v's leading 1. */
void local_chase(Queue *queue, const Chase *chase, Range sweeps, View kept);
/* Waits, and ends the use of `handed`. Entry i of `off_diagonal` joins i and i + 1. */
void chase_read(Queue *queue, const Chase *chase, double *diagonal, double *off_diagonal);
