#include "ops/spectra/singular/damage.h"

#include "matrix/parts.h"

static Matrix column_of(Matrix A, Index j)
{
    A.local = view_columns(A.local, range(j, j + 1));
    A.columns = 1;
    return A;
}

/* Triple `from` takes the place of the one before. */
static void repeat_triple(const Decomposition *d, Index from)
{
    const Matrix factors[] = {d->triples.U, d->triples.V};
    d->triples.values[from - 1] = d->triples.values[from];
    for (size_t i = 0; i < COUNT_OF(factors) && factors[i].rows > 0; i++)
        matrix_copy_part(d->task->cx, column_of(factors[i], from), PART_ALL, column_of(factors[i], from - 1));
}

void damage_triples(Decomposition *d)
{
    Triples *triples = &d->triples;
    if (d->damage == DAMAGE_RESULT && triples->U.rows > 0)
        matrix_damage(d->task->cx, triples->U);
    else if (d->damage == DAMAGE_RESULT)
        triples->values[0] *= 1.25;
    if (d->count < 2)
        return;
    if (d->damage == DAMAGE_DOUBLED)
        repeat_triple(d, 1);
    if (d->damage == DAMAGE_SKIPPED && d->route != FIND_LEADING) {
        triples->values[d->count - 1] = 0;
    } else if (d->damage == DAMAGE_SKIPPED) {
        repeat_triple(d, --d->count);
        triples->U = matrix_leading(triples->U, triples->U.rows, d->count);
        triples->V = matrix_leading(triples->V, triples->V.rows, d->count);
    }
}
