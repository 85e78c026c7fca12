/* The computing ranks' part of a call, through echelon.h. The handles last until call_conclude. */
#pragma once

#include "scalapack/call.h"

/* Local. Whether this rank computes; if so, it borrows the others' cores until call_conclude. */
bool compute_begin(Call *call);

/* Collective over the grid: the other ranks sleep here. False if the call is to be passed on. */
bool call_conclude(Call *call);
/* Collective over the grid. Gives all ranks the start of the computing ranks' call->vector. */
void call_share_vector(const Call *call, size_t bytes);

/* These are collective over the computing ranks. */

/* Names and values, in turn. */
#define SETTINGS(...) ((const char *const[]){__VA_ARGS__, NULL})

static inline const char *switched(bool is_on)
{
    return is_on ? "true" : "false";
}

static inline const char *triangle_name(Triangle triangle)
{
    return triangle == TRIANGLE_UPPER ? "upper" : "lower";
}

echelon_matrix compute_staged(Call *call, const Operand *A);
echelon_matrix compute_identity(Call *call, Index order);
/* NULL names the main dataset, or a whole factorization. */
echelon_matrix compute_kept(Call *call, echelon_result result, const char *dataset);
/* `settings` may be NULL. The operation works in the call's type. */
echelon_result compute_run(Call *call, const char *operation, echelon_matrix first, echelon_matrix second,
                           const char *const *settings);
/* Of a factorization. Whether a lost pivot comes out as exactly zero, and so sets INFO, depends on the order
 * of the sums. Programs rely on ScaLAPACK's, so it gets every matrix that is singular to working precision.
 */
void compute_require_regular(Call *call, echelon_result factors);
void compute_copy(Call *call, echelon_result result, const char *dataset, echelon_matrix to);
/* Into call->vector. */
void compute_vector(Call *call, echelon_result result, const char *dataset, ScalarType type, Index count);

/* Local. This rank's stage, from that column on. */
char *staged_column(const Call *call, const Operand *A, Index column);
/* Local. ScaLAPACK ignores the imaginary parts on a Hermitian matrix's diagonal. */
void staged_make_diagonal_real(const Call *call, const Operand *A);
