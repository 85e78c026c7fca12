#include "matrix/host/intersection.h"

#include <math.h>
#include <string.h>

enum { COPY_THREAD_LIMIT = SHARE_LIMIT, SMALLEST_SHARE_BYTES = 1 << 20 };

static Index rest_of_block(Layout layout, Index index)
{
    return layout.ranks == 1 ? INT64_MAX : layout.block - index % layout.block;
}

void intersection_find(IntersectionAxis *axis, Holding holding, Layout layout, Range local)
{
    const Index skipped = layout_rows_before(holding.layout, holding.span.begin);
    axis->run_count = axis->size = 0;
    for (Index at = local.begin, count = 0; at < local.end; at += count) {
        const Index index = layout_global_row(layout, at);
        if (index >= holding.span.end)
            break;
        const bool is_early = index < holding.span.begin;
        count = index_min(local.end - at, rest_of_block(layout, index));
        count = index_min(count, (is_early ? holding.span.begin : holding.span.end) - index);
        count = index_min(count, rest_of_block(holding.layout, index));
        if (is_early || !layout_owns(holding.layout, index))
            continue;
        const Index in_host = layout_rows_before(holding.layout, index) - skipped;
        axis->runs[axis->run_count++] = (Run){{in_host, at - local.begin, axis->size, index}, count};
        axis->size += count;
    }
}

typedef struct {
    const Intersection *common;
    IntersectionSide from, to;
    Triangle counted;
    int shares;
    Misfit misfits[COPY_THREAD_LIMIT];
    bool have_rounded[COPY_THREAD_LIMIT];
} Copy;

static char *address(const IntersectionSide *side, const Run *outer, Index row, const Run *inner)
{
    const Index at =
        (outer->first[side->place] + row) * side->strides[0] + inner->first[side->place] * side->strides[1];
    return (char *)side->values + at * (Index)type_size(side->type);
}

static bool overflows_single(double value)
{
    return isfinite(value) && isinf((float)value);
}

static double remainder_at(ScalarType type, const void *array, Index at)
{
    return type == TYPE_INDEX  ? remainder_of_signed(((const Index *)array)[at])
           : type == TYPE_PAIR ? ((const double *)array)[2 * at + 1]
                               : 0;
}

static bool is_verbatim(const Copy *copy)
{
    const IntersectionSide *from = &copy->from, *to = &copy->to;
    return from->type == to->type && !(from->intake && intake_changes(from->intake)) &&
           from->strides[1] == 1 && to->strides[1] == 1;
}

/* Whether both sides hold the rows end to end. A tall matrix's are too short to be copied one by one. */
static bool joins_rows(const Copy *copy)
{
    const IntersectionAxis *inner = &copy->common->axes[1];
    return is_verbatim(copy) && inner->run_count == 1 && copy->from.strides[0] == inner->size &&
           copy->to.strides[0] == inner->size;
}

/* Says whether the intake has rounded an entry. */
static bool copy_run(const Copy *copy, const Run *outer, Index row, const Run *inner, Misfit *misfit)
{
    const IntersectionSide *from = &copy->from, *to = &copy->to;
    const char *origin = address(from, outer, row, inner);
    char *target = address(to, outer, row, inner);
    if (is_verbatim(copy)) {
        memcpy(target, origin, (size_t)inner->count * type_size(to->type));
        return false;
    }
    const Intake *intake =
        from->intake && (from->type != to->type || intake_changes(from->intake)) ? from->intake : NULL;
    const bool drops_imaginary = type_is_complex(from->type) && !type_is_complex(to->type);
    const bool narrows = to->type != TYPE_INDEX && !type_is_double(to->type);
    const bool changes = intake && intake_changes(intake);
    bool has_rounded = false;
    for (Index k = 0; k < inner->count; k++) {
        const Index at[] = {outer->first[IN_MATRIX] + row, inner->first[IN_MATRIX] + k};
        const Scalar value = scalar_get(from->type, origin, k * from->strides[1]);
        scalar_put(to->type, target, k * to->strides[1],
                   changes || (intake && !has_rounded)
                       ? intake_entry(intake, at[from->is_transposed], at[!from->is_transposed], value,
                                      remainder_at(from->type, origin, k * from->strides[1]), to->type,
                                      &has_rounded)
                       : value);
        if ((drops_imaginary && cimag(value) != 0) ||
            (narrows && (overflows_single(creal(value)) || overflows_single(cimag(value))))) {
            const Misfit found = {true, {at[0], at[1]}, value};
            if (!misfit->is_found && is_in_triangle(copy->counted, found.at[0], found.at[1]))
                *misfit = found;
        }
    }
    return has_rounded;
}

static void copy_share(void *subject, int share)
{
    Copy *copy = subject;
    const IntersectionAxis *outer = &copy->common->axes[0], *inner = &copy->common->axes[1];
    const Range mine = range(outer->size * share / copy->shares, outer->size * (share + 1) / copy->shares);
    bool has_rounded = false;
    for (const Run *run = outer->runs; run < outer->runs + outer->run_count; run++) {
        const Index first = run->first[IN_MESSAGE];
        const Range indices = range_intersection(mine, range(first, first + run->count));
        if (range_size(indices) > 0 && joins_rows(copy)) {
            memcpy(address(&copy->to, run, indices.begin - first, inner->runs),
                   address(&copy->from, run, indices.begin - first, inner->runs),
                   (size_t)(range_size(indices) * inner->size) * type_size(copy->to.type));
            continue;
        }
        for (Index row = indices.begin; row < indices.end; row++)
            for (Index k = 0; k < inner->run_count; k++)
                has_rounded |= copy_run(copy, run, row - first, &inner->runs[k], &copy->misfits[share]);
    }
    copy->have_rounded[share] = has_rounded;
}

Misfit intersection_copy(const Intersection *common, IntersectionSide from, IntersectionSide to,
                         Triangle counted, Crew *crew, int threads)
{
    const Index worthwhile = intersection_size(common) * (Index)type_size(to.type) / SMALLEST_SHARE_BYTES;
    const Index shares = index_min(index_min(threads, COPY_THREAD_LIMIT), worthwhile);
    Copy copy = {common, from, to, counted, (int)index_max(index_min(shares, common->axes[0].size), 1),
                 {{0}},  {0}};
    crew_share(crew, copy.shares, copy_share, &copy);
    for (int share = 0; from.intake && share < copy.shares; share++)
        from.intake->has_rounded |= copy.have_rounded[share];
    int first = 0;
    while (first + 1 < copy.shares && !copy.misfits[first].is_found)
        first++;
    return copy.misfits[first];
}
