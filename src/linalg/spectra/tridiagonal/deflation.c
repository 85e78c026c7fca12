/* Deflation, as in LAPACK's laed2: a vector passes through a merge if its z is negligible, or if a rotation
 * with its neighbour makes it so. The tolerance follows the size of the merge, not of the whole matrix. */
#include "linalg/spectra/tridiagonal/merges.h"

#include <math.h>

/* In rounding errors of the merge's largest number. With less, two poles could round to the same. */
#define TOLERANCE 2

/* An old vector as the merge sees it, in its unit. */
typedef struct {
    Eigenpair pair;
    double z;
    bool has_side[2];
} Column;

typedef struct {
    Merges *merges;
    Merge *merge;
    Range whole;
    Index middle;
    double coupling, tolerance;
    Index poles, deflated; /* so far; the poles of earlier merges count too */
    Index chained, single; /* chains fill the links from the front, and the others from the back */
    Index head;            /* of the open chain, or -1 */
    Column carried;
} Deflation;

/* Returns its slot. The values come nearly in order. */
static Index set_aside(Deflation *d, Eigenpair pair)
{
    Eigenpair *sorted = d->merges->deflated + d->whole.begin;
    pair.value *= d->merge->unit;
    pair.slot = range_size(d->whole) - 1 - d->deflated;
    Index at = d->deflated++;
    for (; at > 0 && sorted[at - 1].value > pair.value; at--)
        sorted[at] = sorted[at - 1];
    sorted[at] = pair;
    return pair.slot;
}

static void close_chain(Deflation *d)
{
    if (d->head < 0)
        return;
    Merges *merges = d->merges;
    const Column column = d->carried;
    const Index pole = d->poles++;
    merge_numbers(merges, SECULAR_POLE)[pole] = rounded_to(merges->type, column.pair.value);
    merge_numbers(merges, SECULAR_WEIGHT)[pole] = d->coupling * column.z * fabs(column.z);
    merge_numbers(merges, SECULAR_FIRST)[pole] = column.pair.first;
    merge_numbers(merges, SECULAR_LAST)[pole] = column.pair.last;
    Link *head = &merges->links[d->head];
    head->length = d->chained - d->head;
    for (int side = 0; side < 2; side++)
        if (column.has_side[side]) {
            head->kept[side] = d->merge->members[side]++;
            merges->members[(side == 0 ? d->whole.begin : d->middle) + head->kept[side]] = pole;
        }
}

/* Moves all of the carried z to the next column, if what that leaves off the diagonal is negligible. */
static bool rotates(Deflation *d, Column next, Link *link)
{
    const Column old = d->carried;
    const double gap = next.pair.value - old.pair.value, square = old.z * old.z + next.z * next.z;
    if (!(fabs(gap * old.z * next.z) <= d->tolerance * square))
        return false;
    const double length = sqrt(square), c = next.z / length, s = -old.z / length;
    const double shift = fmin(gap * s * s, gap);
    link->target = set_aside(d, (Eigenpair){old.pair.value + shift, c * old.pair.first + s * next.pair.first,
                                            c * old.pair.last + s * next.pair.last, 0});
    d->carried =
        (Column){{fmax(next.pair.value - shift, old.pair.value), c * next.pair.first - s * old.pair.first,
                  c * next.pair.last - s * old.pair.last, 0},
                 length,
                 {old.has_side[0] || next.has_side[0], old.has_side[1] || next.has_side[1]}};
    d->merges->rotations[2 * d->chained] = c;
    d->merges->rotations[2 * d->chained + 1] = s;
    return true;
}

static void take(Deflation *d, Column column)
{
    Link link = {column.has_side[1], column.pair.slot, -1, 0, {-1, -1}};
    if (!(d->coupling * fabs(column.z) * M_SQRT2 > d->tolerance)) {
        link.target = set_aside(d, column.pair);
        link.length = 1;
        d->merges->links[--d->single] = link;
        return;
    }
    if (d->head < 0 || !rotates(d, column, &link)) {
        close_chain(d);
        d->head = d->chained;
        d->carried = column;
    }
    d->merges->links[d->chained++] = link;
}

/* Returns the poles so far. T is the two halves, each less |e| in the corner, plus |e| v v^T, where v is 1
 * and the sign of e at the cut. */
static Index deflate(Merges *merges, Index m, Index poles)
{
    const Range whole = subproblem(merges->T.order, merges->depth, m);
    const Index middle = subproblem(merges->T.order, merges->depth + 1, 2 * m).end;
    const Eigenpair *pairs = merges->pairs;
    const bool is_cut = whole.begin < middle && middle < whole.end;
    const double e = is_cut ? ldexp(merges->T.off_diagonal[middle - 1], -merges->exponent) : 0;
    double size = fmax(2 * fabs(e), 0x1p-960);
    for (Index i = whole.begin; i < whole.end; i++)
        size = fabs(pairs[i].value) > size ? fabs(pairs[i].value) : size;
    int exponent;
    const double tolerance = TOLERANCE * type_epsilon(merges->type) * frexp(size, &exponent);
    const double scale = ldexp(1, -exponent);

    merges->merges[m] = (Merge){1 / scale, {0, 0}};
    Deflation d = {merges, &merges->merges[m], whole,     middle,    fabs(e) * scale, tolerance, poles,
                   0,      whole.begin,        whole.end, .head = -1};
    for (Index upper = whole.begin, lower = middle; upper < middle || lower < whole.end;) {
        const bool is_lower =
            upper == middle || (lower < whole.end && pairs[lower].value < pairs[upper].value);
        Column column = {pairs[is_lower ? lower++ : upper++], 0, {!is_lower, is_lower}};
        column.pair.value *= scale;
        column.z = is_lower ? (e < 0 ? -column.pair.first : column.pair.first) : column.pair.last;
        if (is_cut)
            *(is_lower ? &column.pair.first : &column.pair.last) = 0;
        take(&d, column);
    }
    close_chain(&d);
    return d.poles;
}

void merges_deflate(Merges *merges)
{
    merges->depth--;
    merges->starts[0] = 0;
    for (Index m = 0; m < merge_count(merges); m++)
        merges->starts[m + 1] = deflate(merges, m, merges->starts[m]);
}
