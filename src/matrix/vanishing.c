#include "matrix/vanishing.h"

#include <inttypes.h>
#include <stdio.h>

/* Collective. -1 if there is none. */
static Index first_lost_line(Context *cx, const unsigned char *fates, Index count)
{
    enum { STRETCH = 1 << 13 };
    double joint[STRETCH];
    for (Index first = 0; fates && first < count; first += STRETCH) {
        const Index length = index_min(STRETCH, count - first);
        for (Index i = 0; i < length; i++)
            joint[i] = fates[first + i];
        comm_reduce_all(cx->comm, joint, length, REDUCE_MAX);
        for (Index i = 0; i < length; i++)
            if (joint[i] == FATE_LOST)
                return first + i;
    }
    return -1;
}

Status refuse_vanishing(Context *cx, const Underflow *notes, bool is_reversed, const char *name,
                        ScalarType type)
{
    TRY(agree(cx));
    double joint[] = {notes->of_all, notes->largest_lost};
    comm_reduce_all(cx->comm, joint, COUNT_OF(joint), REDUCE_MAX);
    if (joint[1] == 0)
        return STATUS_OK;
    const char *wider = type_name(type_of(type_is_complex(type), true));
    if (joint[0] == FATE_LOST)
        return fault_set(cx->fault, STATUS_INPUT,
                         "%s: its largest entry has size %g, which underflows %s; use --type %s", name,
                         joint[1], type_name(type), wider);
    const Index row = first_lost_line(cx, notes->of_rows, notes->rows);
    const Index line = row >= 0 ? row : first_lost_line(cx, notes->of_columns, notes->columns);
    if (line < 0)
        return STATUS_OK;
    char text[2 * NOTE_SIZE];
    snprintf(text, sizeof text, "%s: all of %s %" PRId64 " (counting from 1) underflows %s; use --type %s",
             name, (row >= 0) != is_reversed ? "row" : "column", line + 1, type_name(type), wider);
    if (notes->rows == notes->columns)
        return fault_set(cx->fault, STATUS_INPUT, "%s", text);
    notes_add(cx->warnings, "%s to keep it", text);
    return STATUS_OK;
}
