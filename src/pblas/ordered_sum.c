#include "pblas/collectives.h"

#include "matrix/slabs/iterator.h"

#include <stdlib.h>
#include <string.h>

void pblas_ordered_sum(Context *cx, Matrix A, BlockTerms *terms_of, void *state, Index count, Scalar *sum)
{
    Scalar *terms = allocate(cx->fault, count, sizeof *terms);
    const bool is_ready = agree(cx) == STATUS_OK && terms;
    for (SlabIterator iterator = slab_iterator(cx, A); is_ready && slab_next(&iterator);) {
        const Submatrix slab = submatrix_of_slab(iterator.slab);
        for (Index first = slab.rows.begin; first < slab.rows.end; first += A.layout.block) {
            const Submatrix block = submatrix_rows(slab, range(first, first + A.layout.block));
            memset(terms, 0, (size_t)count * sizeof *terms);
            if (panel_is_own(block))
                terms_of(state, block, terms);
            comm_broadcast(cx->comm, terms, (size_t)count * sizeof *terms, panel_owner(block));
            for (Index i = 0; i < count; i++)
                sum[i] += terms[i];
        }
    }
    free(terms);
}
