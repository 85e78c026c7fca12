#include "local/power.h"

#include "local/findings.h"
#include "local/launch.h"

#include <math.h>

enum { CPU_ITEMS_PER_GROUP = 64, COMPARING_GROUPS = 4, SCANNING_GROUPS = 1024 };
enum { LOW, HIGH, SMALLEST, LARGEST, OVERLAP, SQUARE, COMPARISON_WIDTH };
enum { SCAN_LARGEST, SCAN_SQUARES, SCAN_NEGATIVE, SCAN_IMAGINARY, SCAN_WIDTH };

static Kernel eigen_kernel(const char *name, ScalarType type)
{
    return (Kernel){"eigen", name, type_real(type)};
}

/* A complex entry becomes two neighbours in its row. */
static View with_parts_in_line(View A)
{
    const Index parts = type_parts(A.type);
    return (View){
        A.buffer, type_real(A.type), A.offset * parts, A.rows, A.columns * parts, A.row_stride * parts, 1,
        false};
}

/* A complex vector becomes a row of real parts above one of imaginary parts. */
static View with_parts_in_rows(View x)
{
    const Index parts = type_parts(x.type);
    return (View){x.buffer, type_real(x.type), x.offset * parts, parts, x.columns, 1, x.column_stride * parts,
                  false};
}

void local_power_product(Lane *lane, View A, double scale, View x, View y)
{
    const View rows = with_parts_in_line(A);
    const View factors = lane_scratch(lane, "factors", rows.type, type_parts(x.type), rows.columns);
    LAUNCH(lane, eigen_kernel("spread", A.type), item_grid(lane, x.columns, x.columns, SCANNING_GROUPS),
           VIEW(with_parts_in_rows(x)), REAL(scale), VIEW(factors));
    LAUNCH(lane, eigen_kernel(type_is_complex(x.type) ? "multiply_complex" : "multiply_real", A.type),
           group_grid(lane, ceil_div(A.rows, POWER_ROWS), 1), VIEW(rows), VIEW(factors),
           VIEW(with_parts_in_rows(y)));
}

Comparison local_compare(Lane *lane, double scale, View x, View y)
{
    const Grid grid = item_grid(lane, x.columns, CPU_ITEMS_PER_GROUP,
                                lane_family(lane) == FAMILY_CPU ? SCANNING_GROUPS : COMPARING_GROUPS);
    Findings found = findings_create(lane, "findings", x.type, grid, COMPARISON_WIDTH);
    LAUNCH(lane, eigen_kernel("compare", x.type), grid, VIEW(x), REAL(scale), VIEW(y), VIEW(found.view));

    Comparison all = {.low = INFINITY, .smallest = INFINITY};
    long double overlap = 0, square = 0;
    for (Index item = findings_read(lane, &found) - 1; item >= 0; item--) {
        all.low = fmin(all.low, creal(finding(&found, item, LOW)));
        all.high = fmax(all.high, creal(finding(&found, item, HIGH)));
        all.smallest = fmin(all.smallest, creal(finding(&found, item, SMALLEST)));
        all.largest = fmax(all.largest, creal(finding(&found, item, LARGEST)));
        overlap += creal(finding(&found, item, OVERLAP));
        square += creal(finding(&found, item, SQUARE));
    }
    findings_destroy(&found);
    all.quotient = fmin(fmax((double)(overlap / square), all.low), all.high);
    return all;
}

Scan local_scan(Lane *lane, View A)
{
    const View rows = with_parts_in_line(A);
    const Grid grid = group_grid(lane, index_min(A.rows, SCANNING_GROUPS), 1);
    Findings found = findings_create(lane, "findings", rows.type, grid, SCAN_WIDTH);
    LAUNCH(lane, eigen_kernel("scan", A.type), grid, VIEW(rows), INDEX(type_is_complex(A.type)),
           VIEW(found.view));

    Scan all = {0};
    for (Index item = findings_read(lane, &found) - 1; item >= 0; item--) {
        all.largest = fmax(all.largest, creal(finding(&found, item, SCAN_LARGEST)));
        all.squares += creal(finding(&found, item, SCAN_SQUARES));
        all.has_negative |= finding(&found, item, SCAN_NEGATIVE) != 0;
        all.has_imaginary |= finding(&found, item, SCAN_IMAGINARY) != 0;
    }
    findings_destroy(&found);
    return all;
}
