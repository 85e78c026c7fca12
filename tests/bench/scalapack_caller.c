/* scalapack_caller RUNS ROUTINE:N:BLOCK...
 * A program that knows only ScaLAPACK. On the squarest grid, it prints a line for each case with the time of
 * each run. It checks the results of pdgesv and pdsyevd itself.
 */
#include <math.h>
#include <mpi.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MATRIX double *, const int *, const int *, const int *
#define WHOLE(A) (A).values, &ONE, &ONE, (A).descriptor

void Cblacs_get(int, int, int *);
void Cblacs_gridinit(int *, const char *, int, int);
void Cblacs_gridinfo(int, int *, int *, int *, int *);
int numroc_(const int *, const int *, const int *, const int *, const int *);
void pdgesv_(const int *, const int *, MATRIX, int *, MATRIX, int *);
void pdgetrs_(const char *, const int *, const int *, MATRIX, const int *, MATRIX, int *, size_t);
void pdgetri_(const int *, MATRIX, const int *, double *, const int *, int *, const int *, int *);
void pdpotrf_(const char *, const int *, MATRIX, int *, size_t);
void pdpotri_(const char *, const int *, MATRIX, int *, size_t);
void pdgemm_(const char *, const char *, const int *, const int *, const int *, const double *, MATRIX,
             MATRIX, const double *, MATRIX);
void pdsyevd_(const char *, const char *, const int *, MATRIX, double *, MATRIX, double *, const int *, int *,
              const int *, int *, size_t, size_t);
void pdgesvd_(const char *, const char *, const int *, const int *, MATRIX, double *, MATRIX, MATRIX,
              double *, const int *, int *, size_t, size_t);

static const int ZERO = 0, ONE = 1;
static int context, shape[2], place[2];

typedef struct {
    double *values;
    int descriptor[9], held[2], block;
} Matrix;

typedef struct {
    const char *routine;
    int n;
    Matrix A, B, C;
    double *values, *work;
    int *pivots, *integer_work, work_size, integer_size;
} Case;

static void require(bool holds, const char *complaint)
{
    if (!holds) {
        fprintf(stderr, "scalapack_caller: %s\n", complaint);
        exit(1);
    }
}

static void *allocate(size_t count, size_t size)
{
    void *memory = calloc(count + 1, size);
    require(memory != NULL, "out of memory");
    return memory;
}

static bool is(const Case *c, const char *routine)
{
    return strcmp(c->routine, routine) == 0;
}

static Matrix create(int rows, int columns, int block)
{
    const int held[] = {numroc_(&rows, &block, &place[0], &ZERO, &shape[0]),
                        numroc_(&columns, &block, &place[1], &ZERO, &shape[1])};
    const int leading = held[0] + 8; /* a power of two would be unfair to the caches */
    return (Matrix){allocate((size_t)leading * (size_t)held[1], sizeof(double)),
                    {1, context, rows, columns, block, block, 0, 0, leading},
                    {held[0], held[1]},
                    block};
}

static int global(const Matrix *A, int axis, int local)
{
    return (local / A->block * shape[axis] + place[axis]) * A->block + local % A->block;
}

static double *entry(const Matrix *A, int i, int j)
{
    return &A->values[(size_t)j * (size_t)A->descriptor[8] + (size_t)i];
}

/* Symmetric, and uniform in [-1, 1). */
static double noise(int i, int j)
{
    uint64_t bits = ((uint64_t)(i < j ? i : j) << 32 | (uint64_t)(i < j ? j : i)) * 0x9e3779b97f4a7c15U + 1;
    bits = (bits ^ bits >> 31) * 0xd1342543de82ef95U;
    bits = (bits ^ bits >> 29) * 0xd1342543de82ef95U;
    return (double)(bits >> 11) * 0x1p-52 - 1;
}

static void fill(const Matrix *A, double scale, double shift)
{
    int *rows = allocate((size_t)A->held[0], sizeof(int));
    for (int i = 0; i < A->held[0]; i++)
        rows[i] = global(A, 0, i);
    for (int j = 0; j < A->held[1]; j++)
        for (int i = 0, column = global(A, 1, j); i < A->held[0]; i++)
            *entry(A, i, j) = scale * noise(rows[i], column) + (rows[i] == column ? shift : 0);
    free(rows);
}

/* A matrix near the identity is positive definite, and also serves as factors. */
static void prepare(Case *c)
{
    const bool is_general = is(c, "pdgesv") || is(c, "pdsyevd") || is(c, "pdgesvd") || is(c, "pdgemm");
    fill(&c->A, is_general ? 1 : 1.0 / c->n, is_general ? 0 : 1);
    fill(&c->B, 1, 0);
    fill(&c->C, 1, 0);
    for (int i = 0; i < c->A.held[0]; i++)
        c->pivots[i] = global(&c->A, 0, i) + 1;
}

static void call(Case *c)
{
    const int *n = &c->n, *columns = &c->B.descriptor[3];
    const double one = 1, zero = 0;
    int info = 0;
    if (is(c, "pdgesv"))
        pdgesv_(n, columns, WHOLE(c->A), c->pivots, WHOLE(c->B), &info);
    else if (is(c, "pdgetrs"))
        pdgetrs_("N", n, columns, WHOLE(c->A), c->pivots, WHOLE(c->B), &info, 1);
    else if (is(c, "pdgetri"))
        pdgetri_(n, WHOLE(c->A), c->pivots, c->work, &c->work_size, c->integer_work, &c->integer_size, &info);
    else if (is(c, "pdpotrf"))
        pdpotrf_("L", n, WHOLE(c->A), &info, 1);
    else if (is(c, "pdpotri"))
        pdpotri_("L", n, WHOLE(c->A), &info, 1);
    else if (is(c, "pdgemm"))
        pdgemm_("N", "N", n, n, n, &one, WHOLE(c->A), WHOLE(c->B), &zero, WHOLE(c->C));
    else if (is(c, "pdsyevd"))
        pdsyevd_("V", "L", n, WHOLE(c->A), c->values, WHOLE(c->B), c->work, &c->work_size, c->integer_work,
                 &c->integer_size, &info, 1, 1);
    else if (is(c, "pdgesvd"))
        pdgesvd_("V", "V", n, n, WHOLE(c->A), c->values, WHOLE(c->B), WHOLE(c->C), c->work, &c->work_size,
                 &info, 1, 1);
    else
        require(false, "no such routine");
    require(info == 0, "the routine failed");
}

static Case create_case(const char *routine, int n, int block)
{
    Case c = {.routine = routine, .n = n, .A = create(n, n, block)};
    const bool has_third = is(&c, "pdgemm") || is(&c, "pdgesvd");
    c.B = create(n, has_third || is(&c, "pdsyevd") ? n : is(&c, "pdgetrs") ? (n + 3) / 4 : 1, block);
    c.C = create(n, has_third ? n : 1, block);
    c.values = allocate((size_t)n, sizeof(double));
    c.pivots = allocate((size_t)c.A.held[0] + (size_t)block, sizeof(int));
    double wanted = 0;
    int integers_wanted = 0;
    if (is(&c, "pdgetri") || is(&c, "pdsyevd") || is(&c, "pdgesvd")) {
        Case query = c;
        query.work = &wanted;
        query.integer_work = &integers_wanted;
        query.work_size = query.integer_size = -1;
        call(&query);
    }
    c.work_size = (int)wanted + 4 * block * n; /* pdsyevd asks for too little */
    c.integer_size = integers_wanted;
    c.work = allocate((size_t)c.work_size, sizeof(double));
    c.integer_work = allocate((size_t)c.integer_size, sizeof(int));
    return c;
}

static void destroy_case(Case *c)
{
    void *all[] = {c->A.values, c->B.values, c->C.values, c->values, c->work, c->pivots, c->integer_work};
    for (size_t i = 0; i < sizeof all / sizeof *all; i++)
        free(all[i]);
}

/* On every rank; free() it. */
static double *times(const Matrix *A, const double *x)
{
    double *y = allocate((size_t)A->descriptor[2], sizeof(double));
    double *own = allocate((size_t)A->held[0], sizeof(double));
    for (int j = 0; j < A->held[1]; j++)
        for (int i = 0, column = global(A, 1, j); i < A->held[0]; i++)
            own[i] += *entry(A, i, j) * x[column];
    for (int i = 0; i < A->held[0]; i++)
        y[global(A, 0, i)] = own[i];
    MPI_Allreduce(MPI_IN_PLACE, y, A->descriptor[2], MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    free(own);
    return y;
}

/* A x = b; or A (Z v) = Z (values v) for a random v, of which Z keeps the length. */
static void check(Case *c)
{
    const bool solves = is(c, "pdgesv");
    double *v = allocate((size_t)c->n, sizeof(double)), squares[3] = {0};
    for (int i = 0; i < c->n; i++)
        v[i] = solves ? 1 : noise(i, c->n);
    double *x = times(&c->B, v);
    for (int i = 0; i < c->n; i++) {
        squares[0] += v[i] * v[i];
        v[i] *= solves ? 1 : c->values[i];
    }
    if (solves)
        fill(&c->B, 1, 0);
    fill(&c->A, 1, 0);
    double *left = times(&c->A, x), *right = times(&c->B, v);
    for (int i = 0; i < c->n; i++) {
        squares[1] += x[i] * x[i];
        squares[2] += (left[i] - right[i]) * (left[i] - right[i]);
    }
    const double rounding = 30 * c->n * 0x1p-53;
    require(sqrt(squares[2]) <= rounding * sqrt(c->n * squares[1]) &&
                (solves || fabs(squares[1] / squares[0] - 1) <= rounding),
            "the result is wrong");
    free(v);
    free(x);
    free(left);
    free(right);
}

int main(int argc, char **argv)
{
    int rank, ranks;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    require(argc >= 3, "give RUNS ROUTINE:N:BLOCK...");
    for (int rows = 1; rows * rows <= ranks; rows++)
        shape[0] = ranks % rows == 0 ? rows : shape[0];
    Cblacs_get(0, 0, &context);
    Cblacs_gridinit(&context, "Row", shape[0], ranks / shape[0]);
    Cblacs_gridinfo(context, &shape[0], &shape[1], &place[0], &place[1]);
    for (int at = 2; at < argc; at++) {
        const char *routine = strtok(argv[at], ":"), *n = strtok(NULL, ":"), *block = strtok(NULL, ":");
        require(block != NULL, "a case is ROUTINE:N:BLOCK");
        Case c = create_case(routine, (int)strtol(n, NULL, 10), (int)strtol(block, NULL, 10));
        for (long run = strtol(argv[1], NULL, 10); run > 0; run--) {
            prepare(&c);
            MPI_Barrier(MPI_COMM_WORLD);
            const double began = MPI_Wtime();
            call(&c);
            double seconds = MPI_Wtime() - began;
            MPI_Allreduce(MPI_IN_PLACE, &seconds, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
            if (run == 1 && (is(&c, "pdgesv") || is(&c, "pdsyevd")))
                check(&c);
            if (rank == 0)
                printf("%.6f%c", seconds, run == 1 ? '\n' : ' ');
        }
        fflush(stdout);
        destroy_case(&c);
    }
    MPI_Finalize();
    return 0;
}
