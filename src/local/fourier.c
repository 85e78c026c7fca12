#include "local/fourier.h"

#include "local/launch.h"

enum { GROUP_LIMIT = 1 << 14, CPU_ITEMS_PER_GROUP = 1 << 12, CPU_SUMS_PER_GROUP = 16 };

#define LAUNCH_OVER(lane, name, A, ...)                                                                      \
    LAUNCH(lane, ((Kernel){"fourier", name, (A).type}),                                                      \
           item_grid(lane, (A).rows *(A).columns, CPU_ITEMS_PER_GROUP, GROUP_LIMIT), __VA_ARGS__)

Index root_factor_count(Index order)
{
    Index width = 1;
    while (width * width < order)
        width *= 2;
    return 2 * width;
}

/* Every root of this order is the product of two of these, which is far quicker than a sine and a cosine. */
static View list_root_factors(Lane *lane, View room, Index order, int sign)
{
    const View roots = view_reshaped(room, 0, 2, root_factor_count(order) / 2);
    LAUNCH_OVER(lane, "list_roots", roots, VIEW(roots), INDEX(order), INDEX(sign));
    return roots;
}

void local_twiddle(Lane *lane, View A, Layout layout, Index length, int sign, View room)
{
    const View roots = list_root_factors(lane, room, length, sign);
    LAUNCH_OVER(lane, "twiddle", A, VIEW(A), LAYOUT(layout), VIEW(roots));
}

void local_modulate(Lane *lane, Chirp chirp, View from, double scale, View to)
{
    const View roots = list_root_factors(lane, chirp.room, 2 * chirp.length, chirp.sign);
    LAUNCH_OVER(lane, "modulate", to, VIEW(from), VIEW(to), LAYOUT(chirp.layout), INDEX(chirp.length),
                VIEW(roots), REAL(scale));
}

void local_chirp_filter(Lane *lane, Chirp chirp, View to)
{
    const View roots = list_root_factors(lane, chirp.room, 2 * chirp.length, chirp.sign);
    LAUNCH_OVER(lane, "chirp_filter", to, VIEW(to), LAYOUT(chirp.layout), INDEX(chirp.length),
                INDEX(chirp.padded), VIEW(roots));
}

void local_filter_and_conjugate(Lane *lane, View A, View filter)
{
    LAUNCH_OVER(lane, "filter_and_conjugate", A, VIEW(A), VIEW(filter));
}

void local_subtract_from_conjugate(Lane *lane, View A, double scale, View B)
{
    LAUNCH_OVER(lane, "subtract_from_conjugate", A, VIEW(A), REAL(scale), VIEW(B));
}

void local_list_roots(Lane *lane, View roots, int sign)
{
    LAUNCH_OVER(lane, "list_roots", roots, VIEW(roots), INDEX(roots.columns), INDEX(sign));
}

void local_direct_sums(Lane *lane, DirectSums sums, Range entries, Range terms)
{
    LAUNCH(lane, ((Kernel){"fourier", "direct_sums", sums.to.type}),
           item_grid(lane, range_size(entries), CPU_SUMS_PER_GROUP, GROUP_LIMIT), VIEW(sums.from),
           VIEW(sums.roots), VIEW(sums.totals), VIEW(sums.to), LAYOUT(sums.bins), INDEX(entries.begin),
           INDEX(range_size(entries)), INDEX(terms.begin), INDEX(terms.end));
}

void local_make_complex(Lane *lane, View real, View to)
{
    LAUNCH_OVER(lane, "make_complex", to, VIEW(real), VIEW(to));
}
