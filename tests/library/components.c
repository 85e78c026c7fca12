/* svd and inverse --pseudo from C, on a matrix whose triples are known. */
#include <echelon.h>

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static void require(int holds, const char *what)
{
    if (holds)
        return;
    fprintf(stderr, "%s: %s\n", what, echelon_message());
    exit(1);
}

#define CALL(call) require((call) == ECHELON_OK, #call)

static void compare(echelon_context context, echelon_result result, const char *dataset, int rows,
                    int columns, const double *exact)
{
    double found[6];
    echelon_matrix matrix = NULL;
    CALL(echelon_matrix_create_whole(context, ECHELON_FLOAT64, ECHELON_ROW_MAJOR, rows, columns, found,
                                     columns, 0, &matrix));
    CALL(echelon_result_copy(result, dataset, matrix));
    for (int at = 0; at < rows * columns; at++)
        require(fabs(found[at] - exact[at]) < 1e-14, dataset);
    echelon_matrix_destroy(&matrix);
}

int main(void)
{
    double entries[] = {0, 6, 8, -2, 0, 0};
    echelon_context context = NULL;
    echelon_settings settings = NULL;
    echelon_matrix a = NULL;
    echelon_result triples = NULL, inverse = NULL;
    CALL(echelon_context_create(NULL, &context));
    CALL(echelon_matrix_create_whole(context, ECHELON_FLOAT64, ECHELON_ROW_MAJOR, 2, 3, entries, 3, 0, &a));

    CALL(echelon_run(context, "svd", a, NULL, NULL, &triples));
    compare(context, triples, "S", 2, 1, (const double[]){10, 2});
    compare(context, triples, "U", 2, 2, (const double[]){1, 0, 0, -1});
    compare(context, triples, "Vh", 2, 3, (const double[]){0, 0.6, 0.8, 1, 0, 0});

    CALL(echelon_settings_create(&settings));
    CALL(echelon_settings_set_text(settings, "pseudo", "true"));
    CALL(echelon_settings_set_number(settings, "tolerance", 0.5));
    CALL(echelon_run(context, "inverse", a, NULL, settings, &inverse));
    compare(context, inverse, "inverse", 3, 2, (const double[]){0, 0, 0.06, 0, 0.08, 0});

    echelon_result_destroy(&inverse);
    echelon_result_destroy(&triples);
    echelon_matrix_destroy(&a);
    echelon_settings_destroy(&settings);
    echelon_context_destroy(&context);
    return 0;
}
