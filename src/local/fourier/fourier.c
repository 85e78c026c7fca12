#include "local/fourier/fourier.h"

#include "local/launch.h"

enum { GROUP_LIMIT = 1 << 14, CPU_ITEMS_PER_GROUP = 1 << 12, CPU_SUMS_PER_GROUP = 16 };

#define LAUNCH_OVER(queue, name, A, ...)                                                                     \
    LAUNCH(queue, ((Kernel){"fourier", name, (A).type}),                                                     \
           item_grid(queue, (A).rows *(A).columns, CPU_ITEMS_PER_GROUP, GROUP_LIMIT), __VA_ARGS__)

Index root_factor_count(Index order)
{
    Index width = 1;
    while (width * width < order)
        width *= 2;
    return 2 * width;
}

View local_list_root_factors(Queue *queue, View workspace, Index order, int sign)
{
    const View roots = view_reshaped(workspace, 0, 2, root_factor_count(order) / 2);
    LAUNCH_OVER(queue, "list_roots", roots, VIEW(roots), INDEX(order), INDEX(sign));
    return roots;
}

void local_twiddle(Queue *queue, View A, Layout layout, Index length, int sign, View workspace)
{
    const View roots = local_list_root_factors(queue, workspace, length, sign);
    LAUNCH_OVER(queue, "twiddle", A, VIEW(A), LAYOUT(layout), VIEW(roots));
}

void local_modulate(Queue *queue, Chirp chirp, View from, double scale, View to)
{
    const View roots = local_list_root_factors(queue, chirp.workspace, 2 * chirp.length, chirp.sign);
    LAUNCH_OVER(queue, "modulate", to, VIEW(from), VIEW(to), LAYOUT(chirp.layout), INDEX(chirp.length),
                VIEW(roots), REAL(scale));
}

void local_chirp_filter(Queue *queue, Chirp chirp, View to)
{
    const View roots = local_list_root_factors(queue, chirp.workspace, 2 * chirp.length, chirp.sign);
    LAUNCH_OVER(queue, "chirp_filter", to, VIEW(to), LAYOUT(chirp.layout), INDEX(chirp.length),
                INDEX(chirp.padded), VIEW(roots));
}

void local_filter_and_conjugate(Queue *queue, View A, View filter)
{
    LAUNCH_OVER(queue, "filter_and_conjugate", A, VIEW(A), VIEW(filter));
}

void local_subtract_from_conjugate(Queue *queue, View A, double scale, View B)
{
    LAUNCH_OVER(queue, "subtract_from_conjugate", A, VIEW(A), REAL(scale), VIEW(B));
}

void local_list_roots(Queue *queue, View roots, int sign)
{
    LAUNCH_OVER(queue, "list_roots", roots, VIEW(roots), INDEX(roots.columns), INDEX(sign));
}

void local_direct_sums(Queue *queue, DirectSums sums, Range entries, Range terms)
{
    LAUNCH(queue, ((Kernel){"fourier", "direct_sums", sums.to.type}),
           item_grid(queue, range_size(entries), CPU_SUMS_PER_GROUP, GROUP_LIMIT), VIEW(sums.from),
           VIEW(sums.roots), VIEW(sums.totals), VIEW(sums.to), LAYOUT(sums.bins), INDEX(entries.begin),
           INDEX(range_size(entries)), INDEX(terms.begin), INDEX(terms.end));
}

void local_make_complex(Queue *queue, View real, View to)
{
    LAUNCH_OVER(queue, "make_complex", to, VIEW(real), VIEW(to));
}
