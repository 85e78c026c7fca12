#include "scalapack/compute.h"

#include <inttypes.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

static echelon_type public_type(ScalarType type)
{
    static const echelon_type types[] = {[TYPE_FLOAT32] = ECHELON_FLOAT32,
                                         [TYPE_FLOAT64] = ECHELON_FLOAT64,
                                         [TYPE_COMPLEX64] = ECHELON_COMPLEX64,
                                         [TYPE_COMPLEX128] = ECHELON_COMPLEX128,
                                         [TYPE_INDEX] = ECHELON_INT64};
    return types[type];
}

static bool goes_on(const Call *call)
{
    return call->status == ECHELON_OK;
}

/* The message's first clause gives the cause. The rest advises settings that this caller does not have. */
static void record(Call *call, echelon_status status)
{
    const char *message = echelon_message();
    call->status = status;
    if (status != ECHELON_OK)
        snprintf(call->message, sizeof call->message, "%s%.*s",
                 status == ECHELON_CHECK_FAILED ? "its check failed: " : "", (int)strcspn(message, ";\n"),
                 message);
}

bool compute_begin(Call *call)
{
    if (call->grid->own_number < 0)
        return false;
    call->own_cores = grid_borrow_cores(call->grid);
    return true;
}

bool call_conclude(Call *call)
{
    const Grid *grid = call->grid;
    if (grid->own_number >= 0) {
        while (call->matrix_count > 0)
            echelon_matrix_destroy(&call->matrices[--call->matrix_count]);
        while (call->result_count > 0)
            echelon_result_destroy(&call->results[--call->result_count]);
        grid_return_cores(&call->own_cores);
    }
    Index status = call->status;
    atomic_thread_fence(memory_order_seq_cst);
    grid_maximum(grid, &status, 1);
    if (status == ECHELON_OK)
        return true;
    grid_broadcast(grid, call->message, sizeof call->message, grid->computing[0]);
    call->must_tell = status == ECHELON_CHECK_FAILED;
    return call_decline(call, call->message);
}

void call_share_vector(const Call *call, size_t bytes)
{
    grid_broadcast(call->grid, call->vector, bytes, call->grid->computing[0]);
}

char *staged_column(const Call *call, const Operand *A, Index column)
{
    const Grid *grid = call->grid;
    const Index before = column - staged_columns(grid, A, grid->own_number).begin;
    return grid->stage.memory[grid->own_number] + A->staged_at +
           (size_t)(before * A->axes[0].size) * type_size(call->type);
}

void staged_make_diagonal_real(const Call *call, const Operand *A)
{
    const Range columns = staged_columns(call->grid, A, call->grid->own_number);
    for (Index j = columns.begin; type_is_complex(call->type) && j < columns.end; j++)
        scalar_put(type_real(call->type), staged_column(call, A, j), 2 * j + 1, 0);
}

static echelon_matrix *new_matrix(Call *call)
{
    return &call->matrices[call->matrix_count++];
}

echelon_matrix compute_staged(Call *call, const Operand *A)
{
    const Grid *grid = call->grid;
    const int rows = (int)A->axes[0].size, columns = (int)A->axes[1].size;
    const int descriptor[] = {1, 0, rows, columns, rows, (int)staged_width(grid, A), 0, 0, rows};
    const int row_of_ranks[] = {1, grid->computing_count, 0, grid->own_number};
    echelon_matrix *matrix = new_matrix(call);
    if (goes_on(call))
        record(call, echelon_matrix_create_block_cyclic(
                         grid->context, public_type(call->type), ECHELON_COLUMN_MAJOR, descriptor,
                         row_of_ranks, grid->stage.memory[grid->own_number] + A->staged_at, matrix));
    return *matrix;
}

echelon_matrix compute_identity(Call *call, Index order)
{
    char name[48];
    snprintf(name, sizeof name, "gen:identity:%" PRId64, order);
    echelon_matrix *matrix = new_matrix(call);
    if (goes_on(call))
        record(call, echelon_matrix_create_named(call->grid->context, name, matrix));
    return *matrix;
}

echelon_matrix compute_kept(Call *call, echelon_result result, const char *dataset)
{
    echelon_matrix *matrix = new_matrix(call);
    if (goes_on(call))
        record(call, echelon_matrix_create_kept(result, dataset, matrix));
    return *matrix;
}

echelon_result compute_run(Call *call, const char *operation, echelon_matrix first, echelon_matrix second,
                           const char *const *settings)
{
    if (!goes_on(call))
        return NULL;
    echelon_settings given;
    bool is_set = echelon_settings_create(&given) == ECHELON_OK &&
                  echelon_settings_set_text(given, "type", type_name(call->type)) == ECHELON_OK;
    for (; is_set && settings && *settings; settings += 2)
        is_set = echelon_settings_set_text(given, settings[0], settings[1]) == ECHELON_OK;
    /* Without its settings this rank names no operation, which makes the run fail on all. */
    echelon_result *result = &call->results[call->result_count++];
    record(call, echelon_run(call->grid->context, is_set ? operation : NULL, first, second, given, result));
    echelon_settings_destroy(&given);
    return *result;
}

void compute_require_regular(Call *call, echelon_result factors)
{
    double rcond = 0;
    if (goes_on(call))
        record(call, echelon_result_get_number(factors, "rcond", &rcond));
    if (goes_on(call) && rcond < type_epsilon(call->type)) {
        call->status = ECHELON_NO_RESULT;
        snprintf(call->message, sizeof call->message, "A is singular to working precision (rcond %.2g)",
                 rcond);
    }
}

void compute_copy(Call *call, echelon_result result, const char *dataset, echelon_matrix to)
{
    if (goes_on(call))
        record(call, echelon_result_copy(result, dataset, to));
}

void compute_vector(Call *call, echelon_result result, const char *dataset, ScalarType type, Index count)
{
    echelon_matrix *vector = new_matrix(call);
    if (goes_on(call))
        record(call, echelon_matrix_create_whole(call->grid->context, public_type(type), ECHELON_COLUMN_MAJOR,
                                                 count, 1, call->vector, count, ECHELON_EVERY_RANK, vector));
    compute_copy(call, result, dataset, *vector);
}
