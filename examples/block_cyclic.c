/* Solves A X = B where the matrices lie as ScaLAPACK has them, on a grid of all the ranks.
 *
 *     mpicc block_cyclic.c $(pkg-config --cflags --libs echelon) -o block_cyclic && mpirun -n 4
 * ./block_cyclic
 *
 * With -DWITH_SCALAPACK, and linked with it, it also compares X with that of pdgesv.
 */
#include <echelon.h>

#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

enum { N = 203, SIDES = 21, BLOCK = 16 };

/* This rank's part, column-major. */
typedef struct {
    int descriptor[9];
    int rows, columns;
    double *values;
} Local;

/* The grid's rows and columns, and this rank's row and column in it. */
static int grid[4];

static void require(echelon_status status)
{
    if (status == ECHELON_OK)
        return;
    fprintf(stderr, "block_cyclic: %s\n", echelon_message());
    MPI_Abort(MPI_COMM_WORLD, (int)status);
}

static int global_index(int local, int axis)
{
    return (local / BLOCK * grid[axis] + grid[2 + axis]) * BLOCK + local % BLOCK;
}

static Local distribute(int columns, double (*entry)(int row, int column))
{
    Local M = {.descriptor = {1, 0, N, columns, BLOCK, BLOCK, 0, 0, 0}};
    while (global_index(M.rows, 0) < N)
        M.rows++;
    while (global_index(M.columns, 1) < columns)
        M.columns++;
    M.descriptor[8] = M.rows > 0 ? M.rows : 1;
    M.values = calloc((size_t)(M.rows * M.columns) + 1, sizeof *M.values);
    if (!M.values)
        exit(1);
    for (int j = 0; j < M.columns; j++)
        for (int i = 0; i < M.rows; i++)
            M.values[i + j * M.rows] = entry(global_index(i, 0), global_index(j, 1));
    return M;
}

/* The large entries are off the diagonal, so that it takes pivoting. */
static double entry_of_A(int row, int column)
{
    return (column == (row + 77) % N ? 8.0 : 0.0) + 1.0 / (1 + row + 2 * column);
}

static double entry_of_X(int row, int column)
{
    return (row * 7 + column * 3) % 11 - 5;
}

static double entry_of_B(int row, int column)
{
    double sum = 0;
    for (int k = 0; k < N; k++)
        sum += entry_of_A(row, k) * entry_of_X(k, column);
    return sum;
}

static int count_differences(Local first, Local second)
{
    int count = 0;
    for (int k = 0; k < first.rows * first.columns; k++)
        count += !(first.values[k] - second.values[k] < 1e-12 && second.values[k] - first.values[k] < 1e-12);
    MPI_Allreduce(MPI_IN_PLACE, &count, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    return count;
}

/* X takes B's place. */
static void solve(Local a, Local b)
{
    echelon_context context;
    echelon_matrix A, B;
    echelon_result result;
    require(echelon_context_create_mpi(MPI_COMM_WORLD, NULL, &context));
    require(echelon_matrix_create_block_cyclic(context, ECHELON_FLOAT64, ECHELON_COLUMN_MAJOR, a.descriptor,
                                               grid, a.values, &A));
    require(echelon_matrix_create_block_cyclic(context, ECHELON_FLOAT64, ECHELON_COLUMN_MAJOR, b.descriptor,
                                               grid, b.values, &B));
    require(echelon_run(context, "solve", A, B, NULL, &result));
    require(echelon_result_copy(result, "X", B));
    echelon_result_destroy(&result);
    echelon_matrix_destroy(&B);
    echelon_matrix_destroy(&A);
    echelon_context_destroy(&context);
}

#ifdef WITH_SCALAPACK
void Cblacs_get(int context, int what, int *value);
void Cblacs_gridinit(int *context, const char *order, int rows, int columns);
void Cblacs_gridexit(int context);
void pdgesv_(const int *n, const int *sides, double *a, const int *ia, const int *ja, const int *descriptor_a,
             int *pivots, double *b, const int *ib, const int *jb, const int *descriptor_b, int *info);

static int count_differences_from_pdgesv(Local a, Local x)
{
    Local b = distribute(SIDES, entry_of_B);
    int context, info, pivots[N + BLOCK];
    Cblacs_get(-1, 0, &context);
    Cblacs_gridinit(&context, "Row", grid[0], grid[1]);
    a.descriptor[1] = b.descriptor[1] = context;
    const int one = 1;
    pdgesv_(&(int){N}, &(int){SIDES}, a.values, &one, &one, a.descriptor, pivots, b.values, &one, &one,
            b.descriptor, &info);
    Cblacs_gridexit(context);
    const int count = count_differences(x, b);
    free(b.values);
    return info == 0 ? count : N * SIDES;
}
#endif

int main(int argc, char **argv)
{
    int rank, ranks, sides[2] = {0, 0};
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    MPI_Dims_create(ranks, 2, sides);
    grid[0] = sides[1];
    grid[1] = sides[0];
    grid[2] = rank / grid[1];
    grid[3] = rank % grid[1];

    const Local a = distribute(N, entry_of_A), x = distribute(SIDES, entry_of_B);
    const Local expected = distribute(SIDES, entry_of_X);
    solve(a, x);
    int wrong = count_differences(x, expected);
    if (rank == 0)
        printf("%d x %d grid: %d entries wrong\n", grid[0], grid[1], wrong);
#ifdef WITH_SCALAPACK
    const int different = count_differences_from_pdgesv(a, x);
    if (rank == 0)
        printf("%d differ from pdgesv's\n", different);
    wrong += different;
#endif
    free(expected.values);
    free(x.values);
    free(a.values);
    MPI_Finalize();
    return wrong != 0;
}
