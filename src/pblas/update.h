/* The rank-k updates of which every blocked routine is made. Each rank updates its own rows of C from
 * replicated panels, so all is local, and no sum crosses ranks. C is distributed by rows. */
#pragma once

#include "pblas/submatrix.h"

/* C -= U^H U on and above the diagonal of a row-major C, whose indices are among U's columns. Entries below
 * the diagonal are spoilt. Between the updates of one U, the engine must do nothing else. */
void pblas_local_herk(const Engine *engine, ReplicatedPanel *U, Submatrix C);

/* C -= A B in some of the columns of B and of a row-major C. Calls for other columns share A's packing. */
void local_gemm_in_columns(const Engine *engine, LeftOperand *A, View B, View C, Range columns);

/* A block column of A, and the block row of B that it multiplies. B1 is distributed by rows, and is
 * broadcast. So is A1 if it is distributed by columns, in B's blocks; otherwise it is distributed as C is. */
typedef struct {
    Submatrix A1, B1;
    int B1_part; /* zeros are to stand outside it; its diagonal begins at B1's first entry */
    View message;
} PanelPair;

/* The entries that its message needs, which may be none. */
Index pair_entries(PanelPair pair);
/* On B1's owner. */
void pair_pack(Queue *queue, PanelPair pair);
/* Once the message is there. */
ReplicatedPanel pair_right(PanelPair pair);

/* C -= A1 B1, for some of A1's rows. Where A1 is broadcast, C is row-major. */
void pblas_local_gemm(const Engine *engine, PanelPair pair, Submatrix C);
