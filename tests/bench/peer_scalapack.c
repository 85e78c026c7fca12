/* peer_scalapack cholesky|lu|inverse|eigh N TRIAL_N REPEAT BLOCK...
 * Tries every process grid, block and (for Cholesky and eigh) triangle once at order TRIAL_N, then prints the
 * median time of the best at order N.
 */
#include <mpi.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void Cblacs_get(int context, int what, int *value);
void Cblacs_gridinit(int *context, const char *order, int rows, int columns);
void Cblacs_gridinfo(int context, int *rows, int *columns, int *row, int *column);
void Cblacs_gridexit(int context);
int numroc_(const int *n, const int *block, const int *process, const int *first, const int *processes);
void pdpotrf_(const char *triangle, const int *n, double *a, const int *i, const int *j,
              const int *descriptor, int *info, size_t triangle_length);
void pdgetrf_(const int *m, const int *n, double *a, const int *i, const int *j, const int *descriptor,
              int *pivots, int *info);
void pdgetri_(const int *n, double *a, const int *i, const int *j, const int *descriptor, const int *pivots,
              double *work, const int *work_size, int *integer_work, const int *integer_work_size, int *info);
void pdsyevd_(const char *job, const char *triangle, const int *n, double *a, const int *i, const int *j,
              const int *descriptor, double *values, double *z, const int *iz, const int *jz,
              const int *z_descriptor, double *work, const int *work_size, int *integer_work,
              const int *integer_work_size, int *info, size_t job_length, size_t triangle_length);

typedef struct {
    const char *operation;
    int n, grid_rows, grid_columns, block;
    char triangle;
} Setup;

enum { REPEAT_LIMIT = 99 };
static const int ZERO = 0, ONE = 1;

static void require(bool holds, const char *complaint)
{
    if (!holds) {
        fprintf(stderr, "peer_scalapack: %s\n", complaint);
        MPI_Abort(MPI_COMM_WORLD, 1);
    }
}

static void *allocate(size_t count, size_t size)
{
    void *memory = calloc(count + 1, size);
    require(memory != NULL, "out of memory");
    return memory;
}

static bool is(Setup setup, const char *operation)
{
    return strcmp(setup.operation, operation) == 0;
}

static bool reads_triangle(Setup setup)
{
    return is(setup, "cholesky") || is(setup, "eigh");
}

static int global_index(int local, int block, int process, int processes)
{
    return (local / block * processes + process) * block + local % block;
}

static void invert(int n, double *a, const int *descriptor, const int *pivots, int *info)
{
    const int query = -1;
    double wanted = 0;
    int integer_size = 0;
    pdgetri_(&n, a, &ONE, &ONE, descriptor, pivots, &wanted, &query, &integer_size, &query, info);
    const int size = (int)wanted;
    double *work = allocate((size_t)size, sizeof(double));
    int *integer_work = allocate((size_t)integer_size, sizeof(int));
    pdgetri_(&n, a, &ONE, &ONE, descriptor, pivots, work, &size, integer_work, &integer_size, info);
    free(work);
    free(integer_work);
}

static void diagonalize(Setup s, double *a, size_t entries, const int *descriptor, int *info)
{
    const int query = -1;
    double wanted = 0, *values = allocate((size_t)s.n, sizeof(double)),
           *z = allocate(entries, sizeof(double));
    int integer_size = 0;
    pdsyevd_("V", &s.triangle, &s.n, a, &ONE, &ONE, descriptor, values, z, &ONE, &ONE, descriptor, &wanted,
             &query, &integer_size, &ONE, info, 1, 1);
    const int size = (int)wanted + 4 * s.block * s.n; /* with room to spare */
    double *work = allocate((size_t)size, sizeof(double));
    int *integer_work = allocate((size_t)integer_size, sizeof(int));
    pdsyevd_("V", &s.triangle, &s.n, a, &ONE, &ONE, descriptor, values, z, &ONE, &ONE, descriptor, work,
             &size, integer_work, &integer_size, info, 1, 1);
    free(values);
    free(z);
    free(work);
    free(integer_work);
}

static double time_once(Setup s)
{
    int context, row, column, info = 0;
    Cblacs_get(0, 0, &context);
    Cblacs_gridinit(&context, "Row", s.grid_rows, s.grid_columns);
    Cblacs_gridinfo(context, &s.grid_rows, &s.grid_columns, &row, &column);
    const int rows = numroc_(&s.n, &s.block, &row, &ZERO, &s.grid_rows);
    const int columns = numroc_(&s.n, &s.block, &column, &ZERO, &s.grid_columns);
    const int stride = rows + 8; /* a power of two would be unfair to the caches */
    const int descriptor[9] = {1, context, s.n, s.n, s.block, s.block, 0, 0, stride};
    double *a = allocate((size_t)stride * (size_t)columns, sizeof(double));
    int *pivots = allocate((size_t)rows + (size_t)s.block, sizeof(int));

    /* Cholesky and eigh read one triangle, so the other need not mirror it. */
    const double shift = is(s, "cholesky") ? s.n : 0;
    srand48(1 + row * s.grid_columns + column);
    for (int j = 0; j < columns; j++)
        for (int i = 0; i < rows; i++) {
            const bool on_diagonal = global_index(i, s.block, row, s.grid_rows) ==
                                     global_index(j, s.block, column, s.grid_columns);
            a[(size_t)j * (size_t)stride + (size_t)i] = drand48() + (on_diagonal ? shift : 0);
        }

    MPI_Barrier(MPI_COMM_WORLD);
    const double began = MPI_Wtime();
    if (is(s, "cholesky"))
        pdpotrf_(&s.triangle, &s.n, a, &ONE, &ONE, descriptor, &info, 1);
    else if (is(s, "eigh"))
        diagonalize(s, a, (size_t)stride * (size_t)columns, descriptor, &info);
    else
        pdgetrf_(&s.n, &s.n, a, &ONE, &ONE, descriptor, pivots, &info);
    if (is(s, "inverse") && info == 0)
        invert(s.n, a, descriptor, pivots, &info);
    double seconds = MPI_Wtime() - began;
    MPI_Allreduce(MPI_IN_PLACE, &seconds, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    require(info == 0, "the factorization failed");

    free(a);
    free(pivots);
    Cblacs_gridexit(context);
    return seconds;
}

static int number(const char *text)
{
    const long value = strtol(text, NULL, 10);
    require(value > 0 && value < 1000000, "a number is out of range");
    return (int)value;
}

static Setup best_setup(Setup setup, int ranks, char **blocks)
{
    Setup best = setup;
    double least = 1e300;
    for (; *blocks != NULL; blocks++)
        for (int rows = 1; rows <= ranks; rows++)
            for (const char *triangle = reads_triangle(setup) ? "UL" : "-"; *triangle; triangle++) {
                if (ranks % rows != 0)
                    continue;
                const Setup tried = {setup.operation, setup.n,         rows,
                                     ranks / rows,    number(*blocks), *triangle};
                const double seconds = time_once(tried);
                if (seconds < least) {
                    least = seconds;
                    best = tried;
                }
            }
    return best;
}

static int ascending(const void *a, const void *b)
{
    const double first = *(const double *)a, second = *(const double *)b;
    return (first > second) - (first < second);
}

int main(int argc, char **argv)
{
    int rank, ranks;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    require(argc >= 6, "give OPERATION N TRIAL_N REPEAT BLOCK...");
    const int repeat = number(argv[4]);
    require(repeat <= REPEAT_LIMIT, "too many repeats");

    Setup best = best_setup((Setup){.operation = argv[1], .n = number(argv[3])}, ranks, argv + 5);
    best.n = number(argv[2]);
    double seconds[REPEAT_LIMIT] = {0};
    for (int run = 0; run < repeat; run++)
        seconds[run] = time_once(best);
    qsort(seconds, (size_t)repeat, sizeof(double), ascending);

    const char *triangle = !reads_triangle(best) ? "" : best.triangle == 'U' ? ", upper" : ", lower";
    if (rank == 0)
        printf("%.6f grid %d x %d, block %d%s\n", (seconds[(repeat - 1) / 2] + seconds[repeat / 2]) / 2,
               best.grid_rows, best.grid_columns, best.block, triangle);
    MPI_Finalize();
    return 0;
}
