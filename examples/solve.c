/* Solves A x = b in this process, without MPI.
 *
 *     cc solve.c $(pkg-config --cflags --libs echelon) -o solve && ./solve
 */
#include <echelon.h>

#include <stdio.h>
#include <stdlib.h>

enum { N = 200 };

static void require(echelon_status status)
{
    if (status == ECHELON_OK)
        return;
    fprintf(stderr, "solve: %s\n", echelon_message());
    exit((int)status);
}

int main(void)
{
    /* b is A times the vector 1, 2, ..., N. */
    static double a[N][N], b[N], x[N];
    for (int i = 0; i < N; i++) {
        for (int j = 0; j < N; j++) {
            a[i][j] = (i == j ? 4.0 : 0.0) + 1.0 / (1 + i + 2 * j);
            b[i] += a[i][j] * (j + 1);
        }
    }

    echelon_context context;
    echelon_matrix A, B, X;
    echelon_result result;
    double rcond;
    require(echelon_context_create(NULL, &context));
    require(echelon_matrix_create_whole(context, ECHELON_FLOAT64, ECHELON_ROW_MAJOR, N, N, a, N, 0, &A));
    require(echelon_matrix_create_whole(context, ECHELON_FLOAT64, ECHELON_ROW_MAJOR, N, 1, b, 1, 0, &B));
    require(echelon_matrix_create_whole(context, ECHELON_FLOAT64, ECHELON_ROW_MAJOR, N, 1, x, 1, 0, &X));
    require(echelon_run(context, "solve", A, B, NULL, &result));
    require(echelon_result_copy(result, "X", X));
    require(echelon_result_get_number(result, "rcond", &rcond));
    echelon_result_destroy(&result);
    echelon_matrix_destroy(&X);
    echelon_matrix_destroy(&B);
    echelon_matrix_destroy(&A);
    echelon_context_destroy(&context);

    int wrong = 0;
    for (int i = 0; i < N; i++)
        wrong += !(x[i] > i + 1 - 1e-10 && x[i] < i + 1 + 1e-10);
    printf("rcond %.2g, %d of %d entries wrong\n", rcond, wrong, N);
    return wrong != 0;
}
