/* A program that knows only ScaLAPACK. Linked after libechelon_scalapack.so, its pdgesv runs on the devices.
 * It solves A x = b on a row of processes, where A is N I plus a matrix of ones and x is all ones. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

void Cblacs_get(int context, int what, int *value);
void Cblacs_gridinit(int *context, const char *order, int rows, int columns);
void Cblacs_gridexit(int context);
int numroc_(const int *n, const int *block, const int *process, const int *first, const int *processes);
void pdgesv_(const int *n, const int *nrhs, double *a, const int *ia, const int *ja, const int *desca,
             int *ipiv, double *b, const int *ib, const int *jb, const int *descb, int *info);

int main(int argc, char **argv)
{
    const int n = 500, block = 64, zero = 0, one = 1;
    int rank, ranks, context, info = 1;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    Cblacs_get(0, 0, &context);
    Cblacs_gridinit(&context, "Row", 1, ranks);

    const int columns = numroc_(&n, &block, &rank, &zero, &ranks);
    const int desca[9] = {1, context, n, n, block, block, 0, 0, n};
    const int descb[9] = {1, context, n, 1, block, block, 0, 0, n};
    double *a = calloc((size_t)n * (size_t)(columns + 1), sizeof *a), *b = calloc((size_t)n, sizeof *b);
    int *pivots = calloc((size_t)n + (size_t)block, sizeof *pivots);
    if (!a || !b || !pivots)
        abort();
    for (int i = 0; i < n; i++) {
        for (int j = 0; j < columns; j++)
            a[j * n + i] = 1 + n * (i == (j / block * ranks + rank) * block + j % block);
        b[i] = 2 * n;
    }

    pdgesv_(&n, &one, a, &one, &one, desca, pivots, b, &one, &one, descb, &info);
    if (rank == 0)
        printf("info %d, x = %.6f ... %.6f\n", info, b[0], b[n - 1]);

    free(a);
    free(b);
    free(pivots);
    Cblacs_gridexit(context);
    MPI_Finalize();
    return info;
}
