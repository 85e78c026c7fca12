/* The proof of kernels/householder: panels are factored, and the host multiplies the factors out. */
#include "local/householder/panel.h"

#include <math.h>
#include <stdlib.h>

/* These pass a leaf, a work-group's rows and a slice of every family, and have ragged edges. */
enum { COUNT = 2, ROWS = 601, FEW_ROWS = 70, WIDTH = 37 };

typedef struct {
    ScalarType type;
    Index rows;
    View on_device; /* for each panel V, T and R, one under the other; then the first one's sizes */
    void *on_host;
} Panels;

/* Multiples of 2^-6, with parts under 1/2. */
static Scalar scattered(ScalarType type, Index i, Index j)
{
    const Index mixed = (i * i + 3) * (j + 1) + j * j + i;
    return CMPLX(mixed % 61 - 30, type_is_complex(type) ? mixed % 53 - 26 : 0) / 64;
}

static Scalar entry(const Panels *p, Index row, Index column)
{
    return scalar_get(p->type, p->on_host, row * WIDTH + column);
}

/* Whether column j of the panel that begins at `top` is (I - V T V^H) [R; 0]. */
static bool is_rebuilt(const Panels *p, Index top, Index j)
{
    const Index T = top + p->rows, R = T + WIDTH;
    Scalar inner[WIDTH] = {0}, weights[WIDTH] = {0};
    for (Index k = 0; k < WIDTH; k++)
        for (Index i = 0; i < WIDTH; i++)
            inner[k] += conj(entry(p, top + i, k)) * entry(p, R + i, j);
    for (Index k = 0; k < WIDTH; k++)
        for (Index i = 0; i < WIDTH; i++)
            weights[k] += entry(p, T + k, i) * inner[i];
    for (Index i = 0; i < p->rows; i++) {
        Scalar sum = i < WIDTH ? entry(p, R + i, j) : 0;
        for (Index k = 0; k < WIDTH; k++)
            sum -= entry(p, top + i, k) * weights[k];
        if (!(cabs(sum - scattered(p->type, top + i, j)) <= 4096 * type_epsilon(p->type)))
            return false;
    }
    return true;
}

/* These sums are exact. */
static bool is_measured(const Panels *p, Index j)
{
    double largest = 0, squares = 0;
    for (Index i = 0; i < p->rows; i++) {
        const Scalar a = scattered(p->type, i, j);
        largest = fmax(largest, fmax(fabs(creal(a)), fabs(cimag(a))));
        squares += creal(a * conj(a));
    }
    return entry(p, p->on_device.rows - 2, j) == largest && entry(p, p->on_device.rows - 1, j) == squares;
}

static bool factors_rightly(HouseholderWork *householder, Workspace *work, ScalarType type, Index rows)
{
    Queue *queue = householder->engine.queue;
    const Index height = rows + 2 * WIDTH;
    Panels p = {type, rows, workspace_take(work, type, COUNT * height + 2, WIDTH), NULL};
    p.on_host = allocate(device_fault(queue_device(queue)), 1, view_bytes(p.on_device));
    if (!p.on_host)
        return false;
    for (Index at = 0; at < p.on_device.rows * WIDTH; at++)
        scalar_put(type, p.on_host, at, scattered(type, at / WIDTH, at % WIDTH));
    queue_write(queue, p.on_device, p.on_host);

    const Range all = range(0, WIDTH);
    const Batch whole = batch_of_rows(view_rows(p.on_device, range(0, COUNT * height)), COUNT);
    const Reflectors H = {batch_sub(whole, range(0, rows), all),
                          batch_sub(whole, range(rows, rows + WIDTH), all)};
    local_measure_columns(queue, H.V.view, view_rows(p.on_device, range(COUNT * height, p.on_device.rows)));
    local_householder(householder, H, batch_sub(whole, range(rows + WIDTH, height), all), true);
    queue_read(queue, p.on_device, p.on_host);

    bool is_right = true;
    for (Index j = 0; j < WIDTH && is_right; j++)
        is_right = is_measured(&p, j) && is_rebuilt(&p, 0, j) && is_rebuilt(&p, height, j);
    free(p.on_host);
    return is_right;
}

static const char *find_wrong(Queue *queue, Workspace *work, ScalarType type)
{
    const Engine engine = engine_create(work, queue, type, ROWS, WIDTH, householder_depth(WIDTH));
    HouseholderWork householder = householder_work_create(work, engine, type, COUNT, ROWS, WIDTH);
    bool is_right = factors_rightly(&householder, work, type, FEW_ROWS) &&
                    factors_rightly(&householder, work, type, ROWS);
    if (is_right && householder.most_groups > 1) {
        householder.most_groups = 0; /* a launch for each column, as the tallest panels take */
        is_right = factors_rightly(&householder, work, type, ROWS);
    }
    return is_right ? NULL : "QR factorization";
}

const KnownProblems householder_problems = {"householder", .find_wrong = find_wrong};
