#include "ops/spectra/eigh_damage.h"

#include "matrix/parts.h"

#include <string.h>

Damage damage_due(Task *task)
{
    double due = DAMAGE_NONE;
    for (int kind = DAMAGE_RESULT; kind < DAMAGE_END; kind++)
        due = fault_is_due(task->cx->fault, SITE_RESULT) ? kind : due;
    comm_reduce_all(task->cx->comm, &due, 1, REDUCE_MAX);
    return (Damage)due;
}

Range damaged_range(Damage damage, Range wanted, Index order)
{
    const Index step = damage != DAMAGE_SKIPPED ? 0 : wanted.begin > 0 ? -1 : wanted.end < order;
    return range(wanted.begin + step, wanted.end + step);
}

static Matrix own_column(Matrix V, Index column)
{
    const View own = matrix_sub(V, range(0, V.rows), range(column, column + 1));
    return (Matrix){own, own.rows, own.columns, LAYOUT_WHOLE, false, NULL};
}

void damage_pairs(Context *cx, Damage damage, Range wanted, Index order, double *values, Matrix V)
{
    double *first = values + wanted.begin;
    if (damage == DAMAGE_SKIPPED)
        memmove(first, values + damaged_range(damage, wanted, order).begin,
                (size_t)range_size(wanted) * sizeof *values);
    if (damage == DAMAGE_RESULT && V.rows > 0)
        matrix_damage(cx, V);
    else if (damage == DAMAGE_RESULT)
        values[0] -= fabs(values[0]) / 4;
    if (damage != DAMAGE_DOUBLED || range_size(wanted) < 2)
        return;
    first[1] = first[0];
    if (V.rows > 0)
        matrix_copy_part(cx, own_column(V, 0), PART_ALL, own_column(V, 1));
}
