/* The proof of kernels/tridiagonal: one merge of the columns of an identity, whose vectors must come out as
 * orthonormal eigenvectors of D + z z^T by both routes, and Sturm counts of a known spectrum. */
#include "local/entrywise/entries.h"
#include "local/tridiagonal/vectors.h"

#include <math.h>
#include <stdlib.h>

/* The last two columns are rotated into one pole. The first FEW roots are also formed by series. */
enum { POLES = 77, ORDER = POLES + 1, FEW = 9, NEAR = 14 };

#define COSINE 0.6
#define SINE 0.8

typedef struct {
    Queue *queue;
    Workspace *work;
    ScalarType type;
    void *staged; /* for ORDER x ORDER reals */
    double numbers[SECULAR_ROWS][POLES], U[ORDER][ORDER], other[ORDER][ORDER];
} Proof;

static double pole(Index i)
{
    return (double)i / 128;
}

static double weight(Index i)
{
    return (double)(i % 3 == 0 ? -1 - i % 7 : 1 + i % 5) / (i % 11 == 4 ? 0x1p24 : 512);
}

static double z(Index i)
{
    return copysign(sqrt(fabs(weight(i))), weight(i));
}

static View upload(const Proof *p, const double *values, Index rows, Index columns)
{
    const View view = workspace_take(p->work, p->type, rows, columns);
    for (Index at = 0; at < rows * columns; at++)
        scalar_put(p->type, p->staged, at, values[at]);
    queue_write(p->queue, view, p->staged);
    return view;
}

static View upload_table(const Proof *p, const void *table, Index rows, size_t row_bytes)
{
    const View view = workspace_take(p->work, TYPE_INDEX, rows, (Index)(row_bytes / sizeof(Index)));
    queue_write(p->queue, view, table);
    return view;
}

static void download(const Proof *p, View view, double *values, Index stride)
{
    queue_read(p->queue, view, p->staged);
    for (Index at = 0; at < view.rows * view.columns; at++)
        values[at / view.columns * stride + at % view.columns] = creal(scalar_get(p->type, p->staged, at));
}

static bool is_close(const Proof *p, double value, double wanted)
{
    return fabs(value - wanted) <= 256 * type_epsilon(p->type);
}

static MergeTables solve_equation(Proof *p)
{
    Link links[ORDER];
    Index members[POLES];
    double rotations[ORDER][2] = {[POLES] = {COSINE, SINE}};
    for (Index i = 0; i < POLES; i++) {
        p->numbers[SECULAR_POLE][i] = pole(i), p->numbers[SECULAR_WEIGHT][i] = weight(i);
        p->numbers[SECULAR_FIRST][i] = i == 0, p->numbers[SECULAR_LAST][i] = i == POLES - 2;
        links[i] = (Link){0, i, -1, i == POLES - 1 ? 2 : 1, {i, -1}};
        members[i] = i;
    }
    links[POLES] = (Link){0, POLES, POLES, 0, {-1, -1}};
    const Range all = range(0, POLES);
    const Half half = {0, range(0, ORDER), range(0, ORDER), all, all};
    const Secular equation = {upload(p, &p->numbers[0][0], SECULAR_ROWS, POLES),
                              upload_table(p, &all, 1, sizeof all)};
    local_find_roots(p->queue, equation, all);
    local_fit_weights(p->queue, equation, all);
    local_measure_vectors(p->queue, equation, all);
    download(p, equation.numbers, &p->numbers[0][0], POLES);
    return (MergeTables){equation.numbers,
                         upload_table(p, &half, 1, sizeof half),
                         upload_table(p, links, ORDER, sizeof(Link)),
                         upload(p, &rotations[0][0], ORDER, 2),
                         upload_table(p, members, 1, sizeof members),
                         (Index)2 * ORDER};
}

/* Leaves in p->U the merge's matrix, with the rotation undone. */
static void merge(Proof *p, MergeTables tables)
{
    const View before = workspace_take(p->work, p->type, ORDER, ORDER);
    const View gathered = workspace_take(p->work, p->type, ORDER, ORDER);
    const View after = workspace_take(p->work, p->type, ORDER, ORDER);
    local_fill(p->queue, before, MASK_ALL, 0);
    local_fill(p->queue, before, MASK_OF(PART_DIAGONAL), 1);
    local_fill(p->queue, after, MASK_ALL, 0);
    local_deflate_vectors(p->queue, tables, before, gathered, after);
    local_merge_small(p->queue, tables, gathered, after);
    local_place_vectors(p->queue, after, NO_VIEW, MAP_IDENTITY, before);
    download(p, before, &p->other[0][0], ORDER);
    for (Index j = 0; j < ORDER; j++) {
        for (Index i = 0; i < POLES - 1; i++)
            p->U[j][i] = p->other[i][j];
        p->U[j][POLES - 1] = COSINE * p->other[POLES][j] - SINE * p->other[POLES - 1][j];
        p->U[j][POLES] = COSINE * p->other[POLES - 1][j] + SINE * p->other[POLES][j];
    }
}

static bool is_eigenvector(const Proof *p, Index j)
{
    const double *u = p->U[j], root = p->numbers[SECULAR_ORIGIN][j] + p->numbers[SECULAR_OFFSET][j];
    double projection = 0;
    for (Index i = 0; i < POLES; i++)
        projection += z(i) * u[i];
    bool is_right = is_close(p, p->numbers[SECULAR_NEW_FIRST][j], u[0]) &&
                    is_close(p, p->numbers[SECULAR_NEW_LAST][j], u[POLES - 2]);
    for (Index i = 0; i < POLES; i++)
        is_right = is_right && is_close(p, pole(i) * u[i] + z(i) * projection, root * u[i]);
    return is_right;
}

static bool merges_rightly(const Proof *p)
{
    bool is_right = is_close(p, p->U[POLES][POLES], 1);
    for (Index j = 0; j < POLES; j++) {
        is_right = is_right && is_eigenvector(p, j);
        for (Index k = j; k < ORDER; k++) {
            double product = 0;
            for (Index i = 0; i < ORDER; i++)
                product += p->U[j][i] * p->U[k][i];
            is_right = is_right && is_close(p, product, j == k);
        }
    }
    return is_right;
}

static bool forms_rightly(Proof *p, MergeTables tables)
{
    const Index terms = FAR_TERMS(type_is_double(p->type));
    const Neighbourhood around = {pole(FEW) / 2, pole(FEW) / 2, range(0, NEAR)};
    const View strip = workspace_take(p->work, p->type, FEW, NEAR);
    const View polynomials = workspace_take(p->work, p->type, FEW, terms);
    const View coefficients = workspace_take(p->work, p->type, terms, POLES);
    local_form_near(p->queue, tables.numbers, tables.members, 0, strip);
    local_form_polynomials(p->queue, tables.numbers, 0, around, polynomials);
    local_form_coefficients(p->queue, tables.numbers, tables.members, around, coefficients);
    download(p, strip, p->other[0], ORDER);
    download(p, polynomials, p->other[FEW], ORDER);
    download(p, coefficients, p->other[2 * FEW], ORDER);
    bool is_right = true;
    for (Index j = 0; j < FEW; j++)
        for (Index i = 0; i < POLES; i++) {
            double entry = i < NEAR ? -p->other[j][i] : 0;
            for (Index k = 0; k < terms; k++)
                entry += p->other[FEW + j][k] * p->other[2 * FEW + k][i];
            is_right = is_right && is_close(p, entry, p->U[j][i]);
        }
    return is_right;
}

/* With halves beside a zero diagonal, the eigenvalues are the cosines of the multiples of pi / (ORDER + 1).
 */
static bool counts_rightly(const Proof *p)
{
    double tridiagonal[2][ORDER] = {0}, shifts[2][ORDER];
    Index counts[2][ORDER];
    for (Index i = 0; i < ORDER; i++) {
        tridiagonal[1][i] = i > 0 ? 0.25 : 0;
        shifts[0][i] = -cos(((double)i + 0.5) * M_PI / (ORDER + 1));
        shifts[1][i] = -cos(((double)i + 1.5) * M_PI / (ORDER + 1));
    }
    const View found = workspace_take(p->work, TYPE_INDEX, 2, ORDER);
    local_count_eigenvalues(p->queue, upload(p, &tridiagonal[0][0], 2, ORDER),
                            upload(p, &shifts[0][0], 2, ORDER), found);
    queue_read(p->queue, found, counts);
    bool is_right = true;
    for (Index i = 0; i < ORDER; i++)
        is_right = is_right && counts[0][i] == i && counts[1][i] == i + 1;
    return is_right;
}

static const char *first_wrong(Proof *p)
{
    const MergeTables tables = solve_equation(p);
    merge(p, tables);
    return !merges_rightly(p)          ? "secular equation"
           : !forms_rightly(p, tables) ? "series for a merge"
           : !counts_rightly(p)        ? "Sturm count"
                                       : NULL;
}

static const char *find_wrong(Queue *queue, Workspace *work, ScalarType type)
{
    Fault *fault = device_fault(queue_device(queue));
    Proof *p = allocate(fault, 1, sizeof *p);
    void *staged = allocate(fault, (Index)ORDER * ORDER, type_size(type));
    const char *wrong = NULL;
    if (p && staged) {
        p->queue = queue, p->work = work, p->type = type, p->staged = staged;
        wrong = first_wrong(p);
    }
    free(staged);
    free(p);
    return wrong;
}

const KnownProblems tridiagonal_problems = {"tridiagonal", .find_wrong = find_wrong};
