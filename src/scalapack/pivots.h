/* ScaLAPACK's IPIV lies beside A's rows, with a copy in each column of the grid. It names the row of the
 * whole matrix, from 1, that each was swapped with. Here the swaps are the call's vector of Index, and count
 * from the sub-matrix's first row. */
#pragma once

#include "scalapack/call.h"

/* What call_prepare must give the vector. */
static inline size_t pivots_bytes(const Operand *A)
{
    return 3 * (size_t)A->axes[0].size * sizeof(Index);
}

/* Collective. False, and the call is declined, if a pivot lies outside A. */
bool pivots_read(Call *call, const Operand *A, const int *ipiv);
/* Local. Turns the order of the rows, in the vector, into swaps. */
void pivots_from_permutation(const Call *call, const Operand *A);
/* Local. */
void pivots_write(const Call *call, const Operand *A, int *ipiv);
/* Local. Swaps the rows of this rank's staged columns, or undoes that. */
void pivots_apply(const Call *call, const Operand *B, bool undoes);
