/* A regression from C, on rows that are spread over the ranks. Each rank prints what it gets. */
#include <echelon.h>

#include <mpi.h>
#include <stdio.h>

enum { OWN_ROWS = 3000 };

int main(int argc, char **argv)
{
    static double a[OWN_ROWS][2], b[OWN_ROWS];
    double x[3], errors[3], rank = 0;
    int me, ranks;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &me);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    const int64_t first = (int64_t)me * OWN_ROWS, rows = (int64_t)ranks * OWN_ROWS;
    for (int i = 0; i < OWN_ROWS; i++) {
        a[i][0] = (double)((first + i) % 7);
        a[i][1] = (double)((first + i) % 11);
        b[i] = 5 + 2 * a[i][0] - 3 * a[i][1] + (i % 2 ? 0.5 : -0.5);
    }
    echelon_context context = NULL;
    echelon_settings settings = NULL;
    echelon_matrix A = NULL, B = NULL, X = NULL, E = NULL;
    echelon_result fit = NULL;
    const int failed = echelon_context_create_mpi(MPI_COMM_WORLD, NULL, &context) ||
                       echelon_settings_create(&settings) ||
                       echelon_settings_set_number(settings, "intercept", 1) ||
                       echelon_matrix_create_rows(context, ECHELON_FLOAT64, ECHELON_ROW_MAJOR, rows, 2, a, 2,
                                                  first, OWN_ROWS, &A) ||
                       echelon_matrix_create_rows(context, ECHELON_FLOAT64, ECHELON_ROW_MAJOR, rows, 1, b, 1,
                                                  first, OWN_ROWS, &B) ||
                       echelon_matrix_create_whole(context, ECHELON_FLOAT64, ECHELON_ROW_MAJOR, 3, 1, x, 1,
                                                   ECHELON_EVERY_RANK, &X) ||
                       echelon_matrix_create_whole(context, ECHELON_FLOAT64, ECHELON_ROW_MAJOR, 3, 1, errors,
                                                   1, ECHELON_EVERY_RANK, &E) ||
                       echelon_settings_set_text(settings, "device_memory", "100K") ||
                       echelon_run(context, "lstsq", A, B, settings, &fit) ||
                       echelon_result_get_number(fit, "rank", &rank) || echelon_result_copy(fit, "X", X) ||
                       echelon_result_copy(fit, "standard_errors", E);
    if (failed)
        printf("%s\n", echelon_message());
    else
        printf("%g %.17g %.17g %.17g %.17g %.17g %.17g\n", rank, x[0], x[1], x[2], errors[0], errors[1],
               errors[2]);
    echelon_result_destroy(&fit);
    echelon_matrix_destroy(&E);
    echelon_matrix_destroy(&X);
    echelon_matrix_destroy(&B);
    echelon_matrix_destroy(&A);
    echelon_settings_destroy(&settings);
    echelon_context_destroy(&context);
    MPI_Finalize();
    return failed;
}
