/* Calls predict with matrices as settings, and prints what prediction/test_callers.py compares with NumPy. */
#include <echelon.h>

#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { N = 6, T = 2 };

static echelon_context context;

static void require(echelon_status status)
{
    if (status == ECHELON_OK)
        return;
    fprintf(stderr, "%s\n", echelon_message());
    exit(1);
}

static echelon_matrix matrix_of(double *values, int64_t rows, int64_t columns)
{
    echelon_matrix matrix;
    require(echelon_matrix_create_whole(context, ECHELON_FLOAT64, ECHELON_ROW_MAJOR, rows, columns, values,
                                        columns, 0, &matrix));
    return matrix;
}

static void print_pair(echelon_result result, const char *dataset)
{
    double values[2];
    echelon_matrix to = matrix_of(values, 2, 1);
    require(echelon_result_copy(result, dataset, to));
    printf("%.17g %.17g\n", values[0], values[1]);
    echelon_matrix_destroy(&to);
}

int main(void)
{
    double times[N], y[N], K[N * N], C[N * T], wanted[T] = {2.5, 8}, variances[T] = {1, 3};
    for (int i = 0; i < N; i++) {
        times[i] = i + 1;
        y[i] = 100 + times[i] * times[i];
        for (int j = 0; j < N; j++)
            K[i * N + j] = exp(-abs(i - j));
        for (int t = 0; t < T; t++)
            C[i * T + t] = exp(-fabs(times[i] - wanted[t]));
    }
    require(echelon_context_create(NULL, &context));
    echelon_matrix inputs[] = {matrix_of(K, N, N),     matrix_of(y, N, 1),      matrix_of(C, N, T),
                               matrix_of(times, N, 1), matrix_of(wanted, T, 1), matrix_of(variances, T, 1)};
    echelon_settings settings;
    require(echelon_settings_create(&settings));
    require(echelon_settings_set_matrix(settings, "at", inputs[2]));
    require(echelon_settings_set_matrix(settings, "trend", inputs[3]));
    require(echelon_settings_set_matrix(settings, "trend_at", inputs[4]));
    require(echelon_settings_set_matrix(settings, "variance", inputs[5]));

    echelon_result result;
    double likelihood;
    require(echelon_run(context, "predict", inputs[0], inputs[1], settings, &result));
    print_pair(result, NULL);
    print_pair(result, "variance");
    print_pair(result, "coefficients");
    echelon_result_destroy(&result);

    require(echelon_settings_set_number(settings, "variance", 2));
    require(echelon_run(context, "predict", inputs[0], inputs[1], settings, &result));
    print_pair(result, "variance");
    require(echelon_result_get_number(result, "restricted_log_likelihood", &likelihood));
    printf("%.17g\n", likelihood);
    echelon_result_destroy(&result);

    const bool names_operands =
        echelon_run(context, "predict", inputs[0], inputs[4], settings, &result) != ECHELON_OK &&
        strstr(echelon_message(), "K is 6 x 6") && strstr(echelon_message(), "y is 2 x 1");

    require(echelon_settings_set_numbers(settings, "variance", variances, T));
    const echelon_status refusal = echelon_run(context, "predict", inputs[0], inputs[1], settings, &result);

    echelon_settings_destroy(&settings);
    for (size_t i = 0; i < sizeof inputs / sizeof inputs[0]; i++)
        echelon_matrix_destroy(&inputs[i]);
    echelon_context_destroy(&context);
    return refusal != ECHELON_USAGE || !names_operands;
}
