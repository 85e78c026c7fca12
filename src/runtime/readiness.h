/* Readies the kernels that an operation is to use: proves them, and passes over those that fail, with a
 * warning and on every rank that has them, so that the bits stay those of one rank. All calls are
 * collective, and come before any workspace is laid out. An operation may compute in two types. */
#pragma once

#include "local/proof.h"
#include "runtime/context.h"

/* The native kernels. It is a fault if no family is left. */
Status context_ready_kernels(Context *cx, ScalarType type, ScalarType other);
/* Those, and a further program's. */
Status context_ready_program(Context *cx, const KnownProblems *problems, ScalarType type);
/* For an operation that uses none of the dense kernels, which are then not built. */
Status context_ready_program_alone(Context *cx, const KnownProblems *problems, ScalarType type);

/* The integer ones; it also settles where they gain, which until then is taken to be wherever they might.
 * Tuned ones that fail give way to the plain ones, which gain nowhere, and so are proved only if required. */
Status context_ready_integers(Context *cx, ScalarType type, ScalarType other, bool are_required);
