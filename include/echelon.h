/* libechelon: dense linear algebra on any OpenCL device, across MPI ranks. docs/library.md is its manual.
 *
 * A collective call is made by all ranks of its context, in the same order, and gives them all the same
 * status. Ranks that differ in the call or its arguments all get ECHELON_USAGE. A call that fails leaves NULL
 * in the handle that it was to create. A destroy function accepts a NULL handle, and leaves one. Handles may
 * be destroyed in any order and by any thread, which waits for the call that is under way. */
#ifndef ECHELON_H
#define ECHELON_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The program's exit codes. */
typedef enum {
    ECHELON_OK = 0,
    ECHELON_USAGE = 2,
    ECHELON_INPUT = 3,
    ECHELON_NO_RESULT = 4,
    ECHELON_RESOURCE = 5,
    ECHELON_CHECK_FAILED = 6,
    ECHELON_INTERRUPTED = 75
} echelon_status;

typedef enum {
    ECHELON_FLOAT32 = 1,
    ECHELON_FLOAT64 = 2,
    ECHELON_COMPLEX64 = 3,
    ECHELON_COMPLEX128 = 4,
    ECHELON_INT64 = 5,
    /* For operands only: a real number as the sum of two doubles, the nearest first. The second counts where
       an offset is subtracted, as in centring. */
    ECHELON_FLOAT64_PAIR = 6
} echelon_type;

/* The values are those of CBLAS. */
typedef enum { ECHELON_ROW_MAJOR = 101, ECHELON_COLUMN_MAJOR = 102 } echelon_order;

enum { ECHELON_EVERY_RANK = -1 };

typedef struct echelon_settings_s *echelon_settings;
typedef struct echelon_context_s *echelon_context;
typedef struct echelon_matrix_s *echelon_matrix;
typedef struct echelon_result_s *echelon_result;

const char *echelon_version(void);
/* Why this thread's last call failed; empty if it did not. Destroy functions leave it as it is. */
const char *echelon_message(void);
/* What this thread's last call had found, if that was an echelon_run that failed: "failed_minor", "rcond",
 * "check.ratio". The names and their lists are as for a result. ECHELON_USAGE means that there is no such
 * fact. These two leave the message and the facts as they are, and the text lasts until another call. */
echelon_status echelon_failure_get_number(const char *name, double *value);
echelon_status echelon_failure_get_text(const char *name, const char **text);
/* For bindings. Lines of words, which last until this thread's next call of it; empty for an unknown
 * operation. NULL gives "operation NAME" for each. Otherwise: "operands A B"; "setting NAME KIND", where KIND
 * is switch, integer, integers, real, reals, complex, size, text, file, matrix, real-or-matrix, or choices as
 * a|b; "dataset NAME SHAPE", where SHAPE is matrix, vector, as-first or as-second; "unlabelled DATASET";
 * "trait gives-factor" and "trait only-copies". Later versions may add other lines. */
const char *echelon_describe(const char *operation);

/* Settings: the program's options, by name and without the dashes. A switch is "true" or "false", and either
 * overrides the context's. They are checked where they are used, and NULL stands for none. Local. */

echelon_status echelon_settings_create(echelon_settings *settings);
/* A NULL value takes the setting away. */
echelon_status echelon_settings_set_text(echelon_settings settings, const char *name, const char *value);
echelon_status echelon_settings_set_number(echelon_settings settings, const char *name, double value);
echelon_status echelon_settings_set_complex(echelon_settings settings, const char *name, double real,
                                            double imaginary);
/* A list, as for "length". The values are copied. */
echelon_status echelon_settings_set_numbers(echelon_settings settings, const char *name, const double *values,
                                            int64_t count);
/* Once the matrix is destroyed, an operation refuses the setting. */
echelon_status echelon_settings_set_matrix(echelon_settings settings, const char *name, echelon_matrix value);
void echelon_settings_destroy(echelon_settings *handle);

/* A context: some ranks, and a device for each. `settings` choose the devices, and give the operations their
 * defaults. Calls on one context from several threads take turns. */

/* Local. The devices that a context with these settings would give to a node's ranks in turn; none is opened.
 * Up to `capacity` get an identity, which is equal for the processes of a node that see the same hardware.
 * `are_cards` tells whether they are GPUs with memory of their own. */
echelon_status echelon_find_devices(echelon_settings settings, int capacity, int64_t *identities, int *count,
                                    int *are_cards);
/* One rank, and no MPI. */
echelon_status echelon_context_create(echelon_settings settings, echelon_context *context);
/* Collective, over a duplicate of the communicator. The function takes Fortran's handle, the macro C's. */
echelon_status echelon_context_create_mpi_f(int comm, echelon_settings settings, echelon_context *context);
#define echelon_context_create_mpi(comm, settings, context)                                                  \
    echelon_context_create_mpi_f(MPI_Comm_c2f(comm), settings, context)
/* Ends the call that is under way with ECHELON_INTERRUPTED, on all ranks. For a signal handler or any thread.
 */
void echelon_context_interrupt(echelon_context context);
/* Local. After each step of a call, `listener` is told how far the `task` under way, such as "lu" or
 * "reading", has come. It runs in the calling thread, and may call no function here but
 * echelon_context_interrupt. NULL ends this. */
typedef void (*echelon_listener)(void *data, const char *task, double done, double total);
echelon_status echelon_context_set_progress(echelon_context context, echelon_listener listener, void *data);
/* Collective, before MPI_Finalize, but waits for no other rank: one that goes on using the context gets an
 * error. Frees the device, with all results on it. */
void echelon_context_destroy(echelon_context *handle);

/* A matrix says where entries are, and copies none. `leading` is the distance between rows in row-major
 * order, else between columns. Operations never change their operands. Creating one is collective. */

/* On the rank `root`, where the other ranks need only give the same root; or on ECHELON_EVERY_RANK, where an
 * operation refuses copies that differ. */
echelon_status echelon_matrix_create_whole(echelon_context context, echelon_type type, echelon_order order,
                                           int64_t rows, int64_t columns, void *values, int64_t leading,
                                           int root, echelon_matrix *matrix);
/* This rank holds `row_count` rows, which may be none, from `first_row` on; rows count from 0. */
echelon_status echelon_matrix_create_rows(echelon_context context, echelon_type type, echelon_order order,
                                          int64_t rows, int64_t columns, void *values, int64_t leading,
                                          int64_t first_row, int64_t row_count, echelon_matrix *matrix);
/* ScaLAPACK's layout. `descriptor` is its own: {1, unused, rows, columns, a block's rows, a block's columns,
 * the first block's grid row, its grid column, leading}. `grid` is as blacs_gridinfo gives it: {rows,
 * columns, this rank's row, this rank's column}, with a row of -1 on a rank outside. */
echelon_status echelon_matrix_create_block_cyclic(echelon_context context, echelon_type type,
                                                  echelon_order order, const int descriptor[9],
                                                  const int grid[4], void *values, echelon_matrix *matrix);
/* As the program names it: "data.h5:/K", "gen:spd:100". */
echelon_status echelon_matrix_create_named(echelon_context context, const char *name, echelon_matrix *matrix);
/* A dataset of a result, where it lies on the devices. NULL names the main one or, if the result is a
 * factorization, all of it. The result lasts as long as this matrix does. */
echelon_status echelon_matrix_create_kept(echelon_result result, const char *dataset, echelon_matrix *matrix);
/* Collective. Gives a matrix in memory the labels by which operands are matched, in place of any it has. Each
 * text holds a label for every row, or column, of the whole matrix, one in a line, and is copied. A rank may
 * give NULL; those that give a text must give the same. */
echelon_status echelon_matrix_set_labels(echelon_matrix matrix, const char *rows, const char *columns);
/* Local. */
void echelon_matrix_destroy(echelon_matrix *handle);

/* Collective. Runs the program's operation of that name, such as "solve" or "cholesky". An operand that it
 * does not take is NULL; a KIND or SIZE is the setting "kind" or "size". The result has passed its check. */
echelon_status echelon_run(echelon_context context, const char *operation, echelon_matrix first,
                           echelon_matrix second, echelon_settings settings, echelon_result *result);

/* A result: an operation's datasets ("X", "permutation"; NULL is the main one), and its facts. */

/* Collective. Makes a result of `operation` again, from copies of all the datasets that its text "datasets"
 * listed, in that order. `names` has one in a line. Each matrix is whole on every rank, with its labels, and
 * a vector is a column; NULL stands for an empty one. `settings` may hold "block". The result lacks the first
 * one's facts. A factor is checked by each solve with it. */
echelon_status echelon_result_restore(echelon_context context, const char *operation, const char *names,
                                      const echelon_matrix *datasets, echelon_settings settings,
                                      echelon_result *result);
/* Collective. Copies a dataset into a matrix of the same shape in the caller's memory. */
echelon_status echelon_result_copy(echelon_result result, const char *dataset, echelon_matrix to);
/* Collective. Writes the file that the program would; `settings` may hold "overwrite", "output-order" and
 * "labels". Its warnings become the result's text "save_warnings". */
echelon_status echelon_result_save(echelon_result result, const char *path, echelon_settings settings);
/* The rest is local, and gives every rank the same. A vector is a column. */
echelon_status echelon_result_get_shape(echelon_result result, const char *dataset, echelon_type *type,
                                        int64_t *rows, int64_t *columns);
/* Each label ends with a line feed, and an axis without labels gives NULL. The texts last as the result does.
 * The rows of "LU" have the labels from before the permutation. */
echelon_status echelon_result_get_labels(echelon_result result, const char *dataset, const char **rows,
                                         const char **columns);
/* By its name in the report: "rcond", "log_abs_det", "det_sign[0]", "check.ratio", "seconds.compute". */
echelon_status echelon_result_get_number(echelon_result result, const char *name, double *value);
/* Such as "warnings", one in a line. "datasets", "numbers" and "texts" list names, and "integers" the numbers
 * that count something. It lasts as the result does. */
echelon_status echelon_result_get_text(echelon_result result, const char *name, const char **text);
void echelon_result_destroy(echelon_result *handle);

#ifdef __cplusplus
}
#endif

#endif
