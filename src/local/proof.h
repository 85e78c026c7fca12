/* Kernels rest on what a compiler, a driver and a card happen to do, so they first get known problems. */
#pragma once

#include "local/product/product.h"

/* Whether this arithmetic's kernels build, and get them right: a product and, for the native ones, triangular
 * solves, a Cholesky factor and a pivot search. A build that has passed before is not tried again
 * (device/cache.h). If the kernels fail, `reason` gets the fault, and the device does not. A shortage of
 * memory or a request to stop says nothing against them, and is the device's fault. */
bool local_prove(Queue *queue, Arithmetic arithmetic, ScalarType type, Fault *reason);

/* For a program that only some operations use. */
typedef struct {
    const char *program;
    /* The name of the first problem that comes out wrong, or NULL. */
    const char *(*find_wrong)(Queue *queue, Workspace *work, ScalarType type);
    bool is_chosen_by_family; /* so it is not tried on the next one: its caller chooses again */
} KnownProblems;

bool local_prove_program(Queue *queue, const KnownProblems *problems, ScalarType type, Fault *reason);
