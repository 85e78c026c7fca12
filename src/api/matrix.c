/* The caller's matrices: their descriptions, checked across the ranks, and their sources. */
#include "api/internal.h"

#include "api/process.h"
#include "file/reader.h"
#include "operand/host_source.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { DESCRIPTOR_ROWS = 2, DESCRIPTOR_BLOCKS = 4, DESCRIPTOR_FIRST = 6, DESCRIPTOR_LEADING = 8 };

/* A matrix in memory, as a rank's arguments give it. */
typedef struct {
    struct {
        Index type, size[2], block[2], grid[2], first[2], root;
    } common;        /* to the ranks that take part */
    bool takes_part; /* the others' arguments mean nothing */
    Holding held[2];
    echelon_order order;
    void *values;
    Index leading;
} Description;

static void check_storage(Fault *fault, const Description *given, int rank)
{
    const Index rows = holding_size(given->held[0]), columns = holding_size(given->held[1]);
    const Index length = given->order == ECHELON_ROW_MAJOR ? columns : rows;
    if (rows == 0 || columns == 0)
        return;
    if (given->order != ECHELON_ROW_MAJOR && given->order != ECHELON_COLUMN_MAJOR)
        fault_set(fault, STATUS_USAGE, "the order is %d; use ECHELON_ROW_MAJOR or ECHELON_COLUMN_MAJOR",
                  given->order);
    else if (!given->values)
        fault_set(fault, STATUS_USAGE, "the values are NULL on rank %d, which holds some", rank);
    else if (given->leading < length || given->leading > DIMENSION_LIMIT)
        fault_set(fault, STATUS_USAGE,
                  "the leading dimension is %" PRId64 " on rank %d, where a %s has %" PRId64 " entries",
                  given->leading, rank, given->order == ECHELON_ROW_MAJOR ? "row" : "column", length);
}

static Status check_shape(Fault *fault, const Description *given)
{
    const Index *size = given->common.size;
    if (given->common.type < ECHELON_FLOAT32 || given->common.type > ECHELON_FLOAT64_PAIR)
        return fault_set(fault, STATUS_USAGE, "the type is %" PRId64 ", which is no echelon_type",
                         given->common.type);
    if (size[0] < 1 || size[1] < 1)
        return fault_set(fault, size[0] < 0 || size[1] < 0 ? STATUS_USAGE : STATUS_INPUT,
                         "the matrix is %" PRId64 " x %" PRId64 "; it needs a row and a column at least",
                         size[0], size[1]);
    return require_within_limits(fault, "the matrix", (uint64_t)size[0], (uint64_t)size[1]);
}

static bool overlap(const Description *a, const Description *b)
{
    for (int axis = 0; axis < 2; axis++)
        if (a->held[axis].layout.rank != b->held[axis].layout.rank ||
            range_size(range_intersection(a->held[axis].span, b->held[axis].span)) == 0)
            return false;
    return true;
}

/* Every rank finds the same. Gives the first rank that takes part. */
static const Description *check_cover(Fault *fault, const Description *all, int ranks)
{
    const Description *first = NULL;
    const bool is_replicated = all->common.root == ECHELON_EVERY_RANK;
    Index held = 0;
    for (const Description *one = all; one < all + ranks && !faulted(fault); one++) {
        if (!one->takes_part)
            continue;
        first = first ? first : one;
        if (memcmp(&first->common, &one->common, sizeof one->common) != 0)
            fault_set(fault, STATUS_USAGE, "ranks %td and %td differ in the matrix's type, shape or layout",
                      first - all, one - all);
        for (const Description *other = first; other < one && !is_replicated; other++)
            if (other->takes_part && overlap(other, one))
                fault_set(fault, STATUS_USAGE, "ranks %td and %td hold the same entries; each belongs on one",
                          other - all, one - all);
        held += holding_size(one->held[0]) * holding_size(one->held[1]);
    }
    if (!first)
        fault_set(fault, STATUS_USAGE, "no rank holds any of the matrix");
    else if (held < first->common.size[0] * first->common.size[1])
        fault_set(fault, STATUS_USAGE,
                  "the ranks hold %" PRId64 " of the matrix's %" PRId64 " x %" PRId64 " entries", held,
                  first->common.size[0], first->common.size[1]);
    return first;
}

static Status settle(Context *cx, Description *mine, HostMatrix *host)
{
    static const ScalarType types[] = {
        [ECHELON_FLOAT32] = TYPE_FLOAT32,     [ECHELON_FLOAT64] = TYPE_FLOAT64,
        [ECHELON_COMPLEX64] = TYPE_COMPLEX64, [ECHELON_COMPLEX128] = TYPE_COMPLEX128,
        [ECHELON_INT64] = TYPE_INDEX,         [ECHELON_FLOAT64_PAIR] = TYPE_PAIR};
    if (!mine->takes_part)
        mine->held[0] = mine->held[1] = holding_of_range(range(0, 0));
    else if (!faulted(cx->fault) && check_shape(cx->fault, mine) == STATUS_OK)
        check_storage(cx->fault, mine, comm_rank(cx->comm));
    Description *all = allocate(cx->fault, comm_size(cx->comm), sizeof *all);
    const Description *first = NULL;
    if (require_same(cx, &mine->common.root, sizeof mine->common.root, "the matrix's root") == STATUS_OK &&
        all) {
        comm_gather_all(cx->comm, mine, sizeof *mine, all);
        first = check_cover(cx->fault, all, comm_size(cx->comm));
    }
    if (first && !faulted(cx->fault))
        *host = (HostMatrix){.values = mine->values,
                             .type = types[first->common.type],
                             .rows = first->common.size[0],
                             .columns = first->common.size[1],
                             .held_rows = mine->held[0],
                             .held_columns = mine->held[1],
                             .row_stride = mine->order == ECHELON_ROW_MAJOR ? mine->leading : 1,
                             .column_stride = mine->order == ECHELON_ROW_MAJOR ? 1 : mine->leading,
                             .is_replicated = first->common.root == ECHELON_EVERY_RANK};
    free(all);
    return cx->fault->status;
}

static echelon_status begin(Call *call, echelon_context context, CallKind kind, echelon_matrix *created)
{
    if (created)
        *created = NULL;
    const echelon_status status = call_begin_together(call, context, kind);
    if (status == ECHELON_OK && !created)
        fault_set(&context->fault, STATUS_USAGE, "the place for the matrix is NULL");
    return status;
}

/* Collective. Takes the draft's name over. */
static echelon_status finish(Call *call, struct echelon_matrix_s draft, echelon_matrix *created)
{
    echelon_context context = call->context;
    echelon_matrix matrix = allocate(&context->fault, 1, sizeof *matrix);
    if (agree(&context->cx) != STATUS_OK || !matrix || !created) {
        free(draft.name);
        free(matrix);
        return call_end(call);
    }
    *matrix = draft;
    matrix->holders = 1;
    matrix->context = context;
    matrix->number = ++context->handles_made;
    context->holders++;
    if (matrix->result)
        matrix->result->holders++;
    *created = matrix;
    return call_end(call);
}

static echelon_status finish_in_memory(Call *call, Description *mine, echelon_matrix *created)
{
    struct echelon_matrix_s draft = {0};
    settle(&call->context->cx, mine, &draft.host);
    return finish(call, draft, created);
}

static Description describe_whole(echelon_type type, echelon_order order, Index rows, Index columns,
                                  void *values, Index leading)
{
    return (Description){.common = {.type = type, .size = {rows, columns}},
                         .takes_part = true,
                         .held = {holding_of_range(range(0, rows)), holding_of_range(range(0, columns))},
                         .order = order,
                         .values = values,
                         .leading = leading};
}

echelon_status echelon_matrix_create_whole(echelon_context context, echelon_type type, echelon_order order,
                                           int64_t rows, int64_t columns, void *values, int64_t leading,
                                           int root, echelon_matrix *matrix)
{
    Call call;
    RETURN_FAILURE(begin(&call, context, CALL_DESCRIBE, matrix));
    const Comm *comm = context->cx.comm;
    if (root < ECHELON_EVERY_RANK || root >= comm_size(comm))
        fault_set(&context->fault, STATUS_USAGE, "the root is %d; use a rank below %d, or ECHELON_EVERY_RANK",
                  root, comm_size(comm));
    Description mine = describe_whole(type, order, rows, columns, values, leading);
    mine.common.root = root;
    mine.takes_part = root == ECHELON_EVERY_RANK || root == comm_rank(comm);
    return finish_in_memory(&call, &mine, matrix);
}

echelon_status echelon_matrix_create_rows(echelon_context context, echelon_type type, echelon_order order,
                                          int64_t rows, int64_t columns, void *values, int64_t leading,
                                          int64_t first_row, int64_t row_count, echelon_matrix *matrix)
{
    Call call;
    RETURN_FAILURE(begin(&call, context, CALL_DESCRIBE, matrix));
    Description mine = describe_whole(type, order, rows, columns, values, leading);
    if (row_count == 0)
        mine.held[0].span = range(0, 0);
    else if (first_row >= 0 && row_count > 0 && row_count <= rows && first_row <= rows - row_count)
        mine.held[0].span = range(first_row, first_row + row_count);
    else
        fault_set(&context->fault, STATUS_USAGE,
                  "rank %d holds %" PRId64 " rows from row %" PRId64
                  " (counting from 0), but the matrix has %" PRId64,
                  comm_rank(context->cx.comm), row_count, first_row, rows);
    return finish_in_memory(&call, &mine, matrix);
}

static void describe_axis(Fault *fault, const int *descriptor, const int *grid, int axis, Description *mine)
{
    const char *what = axis == 0 ? "row" : "column";
    const Index block = descriptor[DESCRIPTOR_BLOCKS + axis], first = descriptor[DESCRIPTOR_FIRST + axis];
    const Index count = grid[axis], place = grid[2 + axis];
    if (block < 1)
        fault_set(fault, STATUS_USAGE, "the descriptor gives a block %" PRId64 " %ss", block, what);
    else if (place < 0 || place >= count || first < 0 || first >= count)
        fault_set(fault, STATUS_USAGE,
                  "the grid has %" PRId64 " %ss, but a rank is in %s %" PRId64
                  " and the first block in %s %" PRId64,
                  count, what, what, place, what, first);
    else
        mine->held[axis].layout = (Layout){block, count, (place - first + count) % count};
    mine->common.block[axis] = block;
    mine->common.grid[axis] = count;
    mine->common.first[axis] = first;
}

echelon_status echelon_matrix_create_block_cyclic(echelon_context context, echelon_type type,
                                                  echelon_order order, const int descriptor[9],
                                                  const int grid[4], void *values, echelon_matrix *matrix)
{
    Call call;
    RETURN_FAILURE(begin(&call, context, CALL_DESCRIBE, matrix));
    Description mine = {0};
    if (!descriptor || !grid) {
        fault_set(&context->fault, STATUS_USAGE, "the descriptor or the grid is NULL");
    } else if (grid[2] != -1) {
        if (descriptor[0] != 1)
            fault_set(&context->fault, STATUS_USAGE, "the descriptor's type is %d; a dense matrix has 1",
                      descriptor[0]);
        mine = describe_whole(type, order, descriptor[DESCRIPTOR_ROWS], descriptor[DESCRIPTOR_ROWS + 1],
                              values, descriptor[DESCRIPTOR_LEADING]);
        for (int axis = 0; axis < 2; axis++)
            describe_axis(&context->fault, descriptor, grid, axis, &mine);
    }
    return finish_in_memory(&call, &mine, matrix);
}

echelon_status echelon_matrix_create_named(echelon_context context, const char *name, echelon_matrix *matrix)
{
    Call call;
    RETURN_FAILURE(begin(&call, context, CALL_NAME, matrix));
    struct echelon_matrix_s draft = {0};
    if (!name || !*name)
        fault_set(&context->fault, STATUS_USAGE, "the matrix's name is NULL or empty");
    else /* single letters name the matrices in memory */
        draft.name = copy_text(&context->fault, name[1] ? name : (char[]){'.', '/', *name, '\0'});
    return finish(&call, draft, matrix);
}

echelon_status echelon_matrix_create_kept(echelon_result result, const char *dataset, echelon_matrix *matrix)
{
    Call call;
    RETURN_FAILURE(begin(&call, result ? result->context : NULL, CALL_KEEP, matrix));
    const Index meant[] = {result->number, result_find(result, dataset, &call.context->fault), !dataset};
    require_same(&call.context->cx, meant, sizeof meant, "the result or its dataset");
    char *name = dataset ? copy_text(&call.context->fault, dataset) : NULL;
    return finish(&call, (struct echelon_matrix_s){.name = name, .result = result}, matrix);
}

void echelon_matrix_destroy(echelon_matrix *handle)
{
    echelon_matrix matrix = handle ? *handle : NULL;
    if (handle)
        *handle = NULL;
    if (!matrix || process_is_forked())
        return;
    echelon_context context = matrix->context;
    pthread_mutex_lock(&context->turn);
    if (matrix->result)
        result_release(matrix->result);
    free(matrix->name);
    labels_destroy(&matrix->row_labels);
    labels_destroy(&matrix->column_labels);
    matrix->context = NULL;
    context_release(context);
    matrix_release(matrix);
}

void matrix_release(echelon_matrix matrix)
{
    if (matrix && --matrix->holders == 0)
        free(matrix);
}

Status matrix_open(echelon_matrix matrix, const char *name, SourceOptions options, Source **source)
{
    Context *cx = &matrix->context->cx;
    if (!matrix->result) {
        HostMatrix host = matrix->host;
        host.name = name;
        host.triangle = options.triangle;
        host.needs_every_row_and_column = options.needs_every_row_and_column;
        TRY(require_equal_copies(cx, host));
        TRY(host_source_open(cx, host, source));
        (*source)->info.labels = axis_labels(&matrix->row_labels, &matrix->column_labels);
        return STATUS_OK;
    }
    TRY(kept_open(cx, matrix->result->kept, matrix->name, false, source));
    snprintf((*source)->info.name, sizeof(*source)->info.name, "%s", name);
    (*source)->info.has_items = true;
    return STATUS_OK;
}
