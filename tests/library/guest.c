/* A program with its own signals, environment, locale, HDF5 and floating-point traps, which the library must
 * leave as they are. It prints nothing unless it fails. */
#include <echelon.h>

#include <fenv.h>
#include <hdf5.h>
#include <locale.h>
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <unistd.h>

#define CHECK(condition) check(condition, #condition, __LINE__)
#define SUCCEEDS(call) CHECK((call) == ECHELON_OK && !*echelon_message())
#define FAILS(call, status, text) CHECK((call) == (status) && strstr(echelon_message(), text))

static void check(int holds, const char *condition, int line)
{
    if (holds)
        return;
    printf("line %d: %s; the message is '%s'\n", line, condition, echelon_message());
    exit(1);
}

static echelon_context context;
static int hdf5_errors;

static void interrupt(int number)
{
    (void)number;
    echelon_context_interrupt(context); /* NOLINT(bugprone-signal-handler): it only sets a flag */
}

static herr_t count_error(hid_t stack, void *count)
{
    (void)stack;
    ++*(int *)count;
    return 0;
}

/* Release it with free(). */
static char *describe_process(void)
{
    char *text = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&text, &size);
    sigset_t mask;
    sigprocmask(SIG_BLOCK, NULL, &mask);
    for (int number = 1; number < NSIG; number++) {
        struct sigaction action = {0};
        sigaction(number, NULL, &action);
        fprintf(out, "%zx %d\n", (size_t)action.sa_handler, sigismember(&mask, number));
    }
    for (char **variable = environ; *variable; variable++)
        fprintf(out, "%s\n", *variable);
    fprintf(out, "%s\n", setlocale(LC_ALL, NULL));
    stack_t stack;
    sigaltstack(NULL, &stack);
    fprintf(out, "%p %d %d %d", stack.ss_sp, fegetexcept(), fegetround(),
            fetestexcept(FE_INVALID | FE_DIVBYZERO));
    fclose(out);
    return text;
}

static echelon_status create(double *values, int64_t rows, int64_t columns, int64_t leading,
                             echelon_matrix *matrix)
{
    return echelon_matrix_create_whole(context, ECHELON_FLOAT64, ECHELON_ROW_MAJOR, rows, columns, values,
                                       leading, 0, matrix);
}

static void give_wrong_arguments(echelon_matrix A, echelon_settings settings)
{
    double values[4] = {1, 2, 2, 4};
    echelon_context other;
    echelon_matrix M = A;
    echelon_result result;
    FAILS(echelon_context_create_mpi_f(0, NULL, &other), ECHELON_USAGE, "MPI is not running");
    FAILS(echelon_context_create(NULL, NULL), ECHELON_USAGE, "NULL");
    FAILS(create(NULL, 2, 2, 2, &M), ECHELON_USAGE, "NULL");
    CHECK(!M && !other);
    FAILS(create(values, 2, 2, 1, &M), ECHELON_USAGE, "leading");
    FAILS(create(values, -1, 2, 2, &M), ECHELON_USAGE, "-1 x 2");
    FAILS(create(values, INT64_MAX, INT64_MAX, INT64_MAX, &M), ECHELON_RESOURCE, "no memory");
    FAILS(create(values, 2, 2, 2, NULL), ECHELON_USAGE, "NULL");
    FAILS(echelon_matrix_create_whole(context, 0, ECHELON_ROW_MAJOR, 2, 2, values, 2, 0, &M), ECHELON_USAGE,
          "type");
    FAILS(echelon_matrix_create_whole(context, ECHELON_FLOAT64, 0, 2, 2, values, 2, 0, &M), ECHELON_USAGE,
          "order");
    FAILS(echelon_matrix_create_block_cyclic(context, ECHELON_FLOAT64, ECHELON_COLUMN_MAJOR,
                                             (int[]){1, 0, 2, 2, 0, 1, 0, 0, 2}, (int[]){1, 1, 0, 0}, values,
                                             &M),
          ECHELON_USAGE, "block");
    FAILS(echelon_run(NULL, "lu", A, NULL, NULL, &result), ECHELON_USAGE, "NULL");
    FAILS(echelon_run(context, NULL, A, NULL, NULL, &result), ECHELON_USAGE, "cholesky, lu");
    FAILS(echelon_run(context, "lu", A, A, NULL, &result), ECHELON_USAGE, "no second");
    FAILS(echelon_run(context, "lu", A, NULL, NULL, NULL), ECHELON_USAGE, "NULL");
    FAILS(echelon_result_copy(NULL, NULL, A), ECHELON_USAGE, "NULL");
    SUCCEEDS(echelon_settings_set_text(settings, "device", "cpu"));
    FAILS(echelon_run(context, "lu", A, NULL, settings, &result), ECHELON_USAGE,
          "`device` is a setting of a context");
    SUCCEEDS(echelon_settings_set_text(settings, "device", NULL));

    SUCCEEDS(create(values, 2, 2, 2, &M));
    FAILS(echelon_run(context, "inverse", M, NULL, NULL, &result), ECHELON_NO_RESULT, "singular");
    CHECK(!result);
    echelon_matrix_destroy(&M);
}

/* A switch, and a matrix that is destroyed before its setting. */
static void override_defaults(void)
{
    double one = 1;
    echelon_settings settings;
    echelon_context replacing;
    echelon_matrix M, V;
    echelon_result result, refused;
    SUCCEEDS(echelon_settings_create(&settings));
    SUCCEEDS(echelon_settings_set_text(settings, "overwrite", "true"));
    SUCCEEDS(echelon_context_create(settings, &replacing));
    SUCCEEDS(echelon_matrix_create_named(replacing, "gen:identity:1", &M));
    SUCCEEDS(echelon_run(replacing, "convert", M, NULL, NULL, &result));
    SUCCEEDS(echelon_result_save(result, "one.npy", NULL));
    SUCCEEDS(echelon_result_save(result, "one.npy", NULL));
    SUCCEEDS(echelon_settings_set_text(settings, "overwrite", "false"));
    FAILS(echelon_result_save(result, "one.npy", settings), ECHELON_USAGE, "`overwrite`");

    SUCCEEDS(
        echelon_matrix_create_whole(replacing, ECHELON_FLOAT64, ECHELON_ROW_MAJOR, 1, 1, &one, 1, 0, &V));
    SUCCEEDS(echelon_settings_set_matrix(settings, "add-diagonal", V));
    echelon_matrix_destroy(&V);
    FAILS(echelon_run(replacing, "convert", M, NULL, settings, &refused), ECHELON_USAGE, "destroyed");
    echelon_result_destroy(&result);
    echelon_matrix_destroy(&M);
    echelon_context_destroy(&replacing);
    echelon_settings_destroy(&settings);
}

static void read_a_failures_facts(void)
{
    double a[4] = {1, 2, 2, 1}, minor = 0;
    const char *names = "";
    echelon_settings settings;
    echelon_matrix A;
    echelon_result result;
    SUCCEEDS(create(a, 2, 2, 2, &A));
    FAILS(echelon_run(context, "cholesky", A, NULL, NULL, &result), ECHELON_NO_RESULT, "positive definite");
    CHECK(echelon_failure_get_number("failed_minor", &minor) == ECHELON_OK && minor == 2);
    FAILS(echelon_failure_get_number("rank", &minor), ECHELON_USAGE, "positive definite");
    CHECK(echelon_failure_get_text("integers", &names) == ECHELON_OK && strcmp(names, "failed_minor") == 0);

    SUCCEEDS(echelon_settings_create(&settings));
    CHECK(echelon_failure_get_number("failed_minor", &minor) == ECHELON_USAGE);
    SUCCEEDS(echelon_settings_set_number(settings, "shift", 0x1.fffffffffffffp1023));
    SUCCEEDS(echelon_settings_set_complex(settings, "shift", 2, 0));
    SUCCEEDS(echelon_run(context, "cholesky", A, NULL, settings, &result));
    FAILS(echelon_settings_set_numbers(settings, "length", a, 0), ECHELON_USAGE, "empty");
    echelon_result_destroy(&result);
    echelon_matrix_destroy(&A);
    echelon_settings_destroy(&settings);
}

static void match_by_labels(void)
{
    double a[4] = {2, 1, 0, 4}, b[2] = {8, 4};
    const char *rows, *columns;
    echelon_matrix A, B;
    echelon_result solution;
    SUCCEEDS(create(a, 2, 2, 2, &A));
    SUCCEEDS(create(b, 2, 1, 1, &B));
    SUCCEEDS(echelon_matrix_set_labels(A, "farm\nmill", "corn\r\nflour\r\n"));
    SUCCEEDS(echelon_matrix_set_labels(B, "mill\nfarm\n", NULL));
    FAILS(echelon_matrix_set_labels(B, "farm\nmill", "x\ny"), ECHELON_USAGE,
          "2 labels for the matrix's 1 columns");
    FAILS(echelon_matrix_set_labels(NULL, NULL, NULL), ECHELON_USAGE, "NULL");
    SUCCEEDS(echelon_run(context, "solve", A, B, NULL, &solution));
    echelon_matrix_destroy(&A);
    SUCCEEDS(echelon_result_copy(solution, NULL, B));
    SUCCEEDS(echelon_result_get_labels(solution, "X", &rows, &columns));
    CHECK(b[0] == 1 && b[1] == 2 && strcmp(rows, "corn\nflour\n") == 0 && !columns);
    SUCCEEDS(echelon_matrix_create_kept(solution, NULL, &A));
    FAILS(echelon_matrix_set_labels(A, "x\ny", NULL), ECHELON_USAGE, "in memory");
    echelon_matrix_destroy(&A);
    echelon_matrix_destroy(&B);
    echelon_result_destroy(&solution);
}

static void share_hdf5(echelon_result factor)
{
    H5Eset_auto2(H5E_DEFAULT, count_error, &hdf5_errors);
    const hid_t own = H5Fcreate("own.h5", H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT);
    echelon_matrix absent;
    echelon_result result;
    SUCCEEDS(echelon_result_save(factor, "factor.h5", NULL));
    SUCCEEDS(echelon_matrix_create_named(context, "factor.h5:/absent", &absent));
    FAILS(echelon_run(context, "convert", absent, NULL, NULL, &result), ECHELON_INPUT, "absent");
    echelon_matrix_destroy(&absent);
    CHECK(hdf5_errors == 0 && H5Fget_obj_count(H5F_OBJ_ALL, H5F_OBJ_ALL) == 1);
    CHECK(H5Dopen2(own, "absent", H5P_DEFAULT) < 0 && hdf5_errors == 1);
    /* It stays open: HDF5's shutdown has to complete it. */
    CHECK(H5Gcreate2(own, "written", H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT) >= 0);
}

static void stop_from_a_handler(echelon_matrix A, echelon_settings settings)
{
    echelon_result result;
    SUCCEEDS(echelon_settings_set_number(settings, "repeat", 1e6));
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 100000}, {0, 100000}}, NULL);
    FAILS(echelon_run(context, "lu", A, NULL, settings, &result), ECHELON_INTERRUPTED, "interrupted");
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 0}, {0, 0}}, NULL);
}

static void take_both_factors_of_qr(void)
{
    double a[4] = {0, 3, 2, 4}, found[2][4];
    static const double wanted[2][4] = {{0, 1, 1, 0}, {2, 4, 0, 3}};
    static const char *const names[] = {"Q", "R"};
    echelon_matrix A, factor;
    echelon_result result;
    SUCCEEDS(create(a, 2, 2, 2, &A));
    SUCCEEDS(echelon_run(context, "qr", A, NULL, NULL, &result));
    for (int which = 0; which < 2; which++) {
        SUCCEEDS(create(found[which], 2, 2, 2, &factor));
        SUCCEEDS(echelon_result_copy(result, names[which], factor));
        echelon_matrix_destroy(&factor);
        for (int at = 0; at < 4; at++)
            CHECK(found[which][at] > wanted[which][at] - 1e-14 &&
                  found[which][at] < wanted[which][at] + 1e-14);
    }
    echelon_result_destroy(&result);
    echelon_matrix_destroy(&A);
}

static void take_the_lowest_pair_of_a_pencil(void)
{
    double a[4] = {2, -1, -1, 2}, b[4] = {2, 0, 0, 2}, vector[2], value = 0;
    echelon_matrix A, B, V;
    echelon_settings settings;
    echelon_result result;
    SUCCEEDS(create(a, 2, 2, 2, &A));
    SUCCEEDS(create(b, 2, 2, 2, &B));
    SUCCEEDS(create(vector, 2, 1, 1, &V));
    SUCCEEDS(echelon_settings_create(&settings));
    SUCCEEDS(echelon_settings_set_number(settings, "lowest", 1));
    SUCCEEDS(echelon_run(context, "eigh", A, B, settings, &result));
    SUCCEEDS(echelon_result_copy(result, "eigenvectors", V));
    SUCCEEDS(echelon_result_get_number(result, "smallest", &value));
    for (int at = 0; at < 3; at++) {
        const double found = at < 2 ? vector[at] : value;
        CHECK(found > 0.5 - 1e-14 && found < 0.5 + 1e-14);
    }
    echelon_result_destroy(&result);
    echelon_settings_destroy(&settings);
    echelon_matrix_destroy(&V);
    echelon_matrix_destroy(&B);
    echelon_matrix_destroy(&A);
}

int main(void)
{
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = interrupt}, NULL);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = interrupt}, NULL);
    feenableexcept(FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW);
    fesetround(FE_UPWARD);
    CHECK(setlocale(LC_ALL, "C.UTF-8") != NULL);
    char *before = describe_process();

    double a[4] = {1, 2, 4, 4}, x[2] = {5, 12}, number = 0;
    int64_t order[2];
    echelon_settings settings;
    echelon_matrix A, X, kept, permutation;
    echelon_result factor, solution;
    SUCCEEDS(echelon_settings_create(&settings));
    SUCCEEDS(echelon_context_create(settings, &context));
    SUCCEEDS(create(a, 2, 2, 2, &A));
    SUCCEEDS(create(x, 2, 1, 1, &X));
    SUCCEEDS(echelon_run(context, "lu", A, NULL, NULL, &factor));
    SUCCEEDS(echelon_matrix_create_whole(context, ECHELON_INT64, ECHELON_ROW_MAJOR, 1, 2, order, 2, 0,
                                         &permutation));
    SUCCEEDS(echelon_result_copy(factor, "permutation", permutation));
    SUCCEEDS(echelon_result_get_number(factor, "det_sign[0]", &number));
    CHECK(order[0] == 1 && order[1] == 0 && number == -1);
    FAILS(echelon_result_get_number(factor, "rank", &number), ECHELON_USAGE, "no number 'rank'");
    FAILS(echelon_result_copy(factor, "X", X), ECHELON_USAGE, "no dataset 'X'");
    SUCCEEDS(
        echelon_matrix_create_whole(context, ECHELON_FLOAT64_PAIR, ECHELON_ROW_MAJOR, 1, 2, a, 2, 0, &kept));
    FAILS(echelon_result_copy(factor, "permutation", kept), ECHELON_USAGE, "for operands");
    echelon_matrix_destroy(&kept);
    give_wrong_arguments(A, settings);
    override_defaults();
    read_a_failures_facts();
    match_by_labels();
    take_both_factors_of_qr();
    take_the_lowest_pair_of_a_pencil();
    share_hdf5(factor);
    SUCCEEDS(echelon_run(context, "dft", A, NULL, NULL, &solution));
    echelon_result_destroy(&solution);
    stop_from_a_handler(A, settings);

    /* Handles go in any order. */
    SUCCEEDS(echelon_matrix_create_kept(factor, NULL, &kept));
    echelon_result_destroy(&factor);
    SUCCEEDS(echelon_run(context, "solve", kept, X, NULL, &solution));
    SUCCEEDS(echelon_result_copy(solution, NULL, X));
    CHECK(x[0] == 1 && x[1] == 2);
    echelon_context_destroy(&context);
    FAILS(echelon_result_copy(solution, NULL, X), ECHELON_USAGE, "destroyed");
    echelon_matrix_destroy(&A);
    echelon_matrix_destroy(&X);
    echelon_matrix_destroy(&kept);
    echelon_matrix_destroy(&permutation);
    echelon_result_destroy(&solution);
    echelon_result_destroy(&solution);
    echelon_settings_destroy(&settings);

    int has_mpi_started = 1;
    MPI_Initialized(&has_mpi_started);
    char *after = describe_process();
    CHECK(!has_mpi_started && strcmp(before, after) == 0);
    free(before);
    free(after);
    fedisableexcept(FE_ALL_EXCEPT);
    return 0;
}
