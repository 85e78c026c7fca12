#include "scalapack/redistribute.h"

#include "scalapack/stage.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

enum { TAG = 1 };

/* What one process holds of the columns in one stage, as places in its array. */
typedef struct {
    const Operand *A;
    const int *place;
    Range local[2];
    Index first_column; /* of the stage */
} Piece;

static Piece piece_of(const Grid *grid, const Operand *A, int rank, int number)
{
    const int *place = grid->members[rank].place;
    const Range columns = staged_columns(grid, A, number);
    return (Piece){A,
                   place,
                   {axis_local_range(&A->axes[0], place[0], axis_all(&A->axes[0])),
                    axis_local_range(&A->axes[1], place[1], columns)},
                   columns.begin};
}

static bool is_empty(const Piece *piece)
{
    return range_size(piece->local[0]) == 0 || range_size(piece->local[1]) == 0;
}

/* Of a replicated matrix, only the first copy is read. */
static bool is_read(const Piece *piece)
{
    for (int axis = 0; axis < 2; axis++)
        if (piece->A->axes[axis].source < 0 && piece->place[axis] > 0)
            return false;
    return !is_empty(piece);
}

static Range own_places(const Grid *grid, const Operand *A, int axis)
{
    return axis_local_range(&A->axes[axis], grid->place[axis], axis_all(&A->axes[axis]));
}

bool redistribution_create(Redistribution *redistribution, const Grid *grid, ScalarType type,
                           Operand *const *operands)
{
    Index longest = 1, most_held = 1;
    bool reaches_all = true;
    for (int number = 0; number < grid->computing_count; number++)
        reaches_all &= stage_is_reachable(grid, grid->rank, number);
    for (Operand *const *A = operands; *A; A++) {
        longest = index_max(longest, index_max((*A)->axes[0].size, (*A)->axes[1].size));
        if (!reaches_all)
            most_held = index_max(most_held,
                                  range_size(own_places(grid, *A, 0)) * range_size(own_places(grid, *A, 1)));
    }
    *redistribution = (Redistribution){
        .grid = grid,
        .type = type,
        .requests = malloc((size_t)(grid->size + grid->computing_count) * sizeof(MPI_Request)),
        .starts = malloc((size_t)longest * sizeof(int)),
        .counts = malloc((size_t)longest * sizeof(int)),
        .inbox = malloc((size_t)most_held * type_size(type))};
    return redistribution->requests && redistribution->starts && redistribution->counts &&
           redistribution->inbox &&
           (reaches_all || stage_leaves_room(grid, (size_t)most_held * type_size(type)));
}

void redistribution_destroy(Redistribution *redistribution)
{
    free((void *)redistribution->requests);
    free(redistribution->starts);
    free(redistribution->counts);
    free(redistribution->inbox);
}

#define COMBINE(T)                                                                                           \
    for (Index i = 0; i < count; i++)                                                                        \
    ((T *)to)[i] =                                                                                           \
        (T)update->alpha * ((const T *)from)[i] + (update->beta == 0 ? 0 : (T)update->beta * ((T *)to)[i])

static void apply(ScalarType type, const Update *update, void *to, const void *from, Index count)
{
    if (update->alpha == 1 && update->beta == 0)
        memcpy(to, from, (size_t)count * type_size(type));
    else if (type == TYPE_FLOAT32)
        COMBINE(float);
    else if (type == TYPE_FLOAT64)
        COMBINE(double);
    else if (type == TYPE_COMPLEX64)
        COMBINE(float complex);
    else
        COMBINE(double complex);
}

typedef enum { INTO_STAGE, FROM_STAGE, FROM_INBOX } Way;

/* Between this process's array and `other`, which is where the piece's stage or its message begins. */
static void copy_piece(ScalarType type, const Piece *piece, char *other, Way way, Update update)
{
    const Axis *rows = &piece->A->axes[0], *columns = &piece->A->axes[1];
    const Index size = (Index)type_size(type);
    for (Index local = piece->local[1].begin; local < piece->local[1].end; local++) {
        const Index column = axis_stretch(columns, piece->place[1], range(local, local + 1)).index;
        const Range wanted = range(update.triangle == TRIANGLE_LOWER ? column : 0,
                                   update.triangle == TRIANGLE_UPPER ? column + 1 : rows->size);
        const Range places = axis_local_range(rows, piece->place[0], wanted);
        const Index column_at =
            way == FROM_INBOX
                ? (local - piece->local[1].begin) * range_size(piece->local[0]) - piece->local[0].begin
                : (column - piece->first_column) * rows->size;
        for (Stretch s = axis_stretch(rows, piece->place[0], places); s.count > 0;
             s = axis_next_stretch(rows, s, places)) {
            char *own = piece->A->values + (local * piece->A->leading + s.local) * size;
            char *theirs = other + (column_at + (way == FROM_INBOX ? s.local : s.index)) * size;
            apply(type, &update, way == INTO_STAGE ? theirs : own, way == INTO_STAGE ? own : theirs, s.count);
        }
    }
}

static MPI_Datatype entry_type(ScalarType type)
{
    MPI_Datatype types[] = {[TYPE_FLOAT32] = MPI_FLOAT,
                            [TYPE_FLOAT64] = MPI_DOUBLE,
                            [TYPE_COMPLEX64] = MPI_C_FLOAT_COMPLEX,
                            [TYPE_COMPLEX128] = MPI_C_DOUBLE_COMPLEX};
    return types[type];
}

/* The piece's indices along one axis, counted from `first`, as so many of `unit`. */
static MPI_Datatype stretches_type(const Redistribution *redistribution, const Piece *piece, int axis,
                                   Index first, MPI_Datatype unit)
{
    const Axis *along = &piece->A->axes[axis];
    int count = 0;
    for (Stretch s = axis_stretch(along, piece->place[axis], piece->local[axis]); s.count > 0;
         s = axis_next_stretch(along, s, piece->local[axis])) {
        redistribution->starts[count] = (int)(s.index - first);
        redistribution->counts[count++] = (int)s.count;
    }
    MPI_Datatype type;
    MPI_Type_indexed(count, redistribution->counts, redistribution->starts, unit, &type);
    return type;
}

static MPI_Datatype type_in_stage(const Redistribution *redistribution, const Piece *piece)
{
    MPI_Datatype rows = stretches_type(redistribution, piece, 0, 0, entry_type(redistribution->type)), column;
    MPI_Type_create_resized(rows, 0, piece->A->axes[0].size * (Index)type_size(redistribution->type),
                            &column);
    MPI_Datatype whole = stretches_type(redistribution, piece, 1, piece->first_column, column);
    MPI_Type_free(&rows);
    MPI_Type_free(&column);
    return whole;
}

static MPI_Datatype type_in_array(const Redistribution *redistribution, const Piece *piece, Index leading)
{
    MPI_Datatype type;
    MPI_Type_create_hvector((int)range_size(piece->local[1]), (int)range_size(piece->local[0]),
                            leading * (Index)type_size(redistribution->type),
                            entry_type(redistribution->type), &type);
    return type;
}

/* Frees the type. */
static void start(const Grid *grid, bool sends, void *values, MPI_Datatype type, int rank,
                  MPI_Request *request)
{
    MPI_Type_commit(&type);
    if (sends)
        MPI_Isend(values, 1, type, rank, TAG, grid->messages, request);
    else
        MPI_Irecv(values, 1, type, rank, TAG, grid->messages, request);
    MPI_Type_free(&type);
}

/* Starts a computing rank's messages with the ranks that cannot reach its stage, and gives their count. */
static int serve_others(const Redistribution *redistribution, const Operand *A, bool sends)
{
    const Grid *grid = redistribution->grid;
    int count = 0;
    for (int rank = 0; grid->own_number >= 0 && rank < grid->size; rank++) {
        const Piece piece = piece_of(grid, A, rank, grid->own_number);
        if (!stage_is_reachable(grid, rank, grid->own_number) &&
            (sends ? !is_empty(&piece) : is_read(&piece)))
            start(grid, sends, grid->stage.memory[grid->own_number] + A->staged_at,
                  type_in_stage(redistribution, &piece), rank, &redistribution->requests[count++]);
    }
    return count;
}

/* Naps between polls would starve a transfer that moves in fragments. */
static void finish_messages(const Redistribution *redistribution, int count)
{
    MPI_Waitall(count, redistribution->requests, MPI_STATUSES_IGNORE);
}

void stage_in(const Redistribution *redistribution, const Operand *A, Triangle triangle)
{
    const Grid *grid = redistribution->grid;
    const Index size = (Index)type_size(redistribution->type);
    int count = serve_others(redistribution, A, false);
    for (int number = 0; number < grid->computing_count; number++) {
        const Piece piece = piece_of(grid, A, grid->rank, number);
        if (!is_read(&piece))
            continue;
        if (stage_is_reachable(grid, grid->rank, number))
            copy_piece(redistribution->type, &piece, grid->stage.memory[number] + A->staged_at, INTO_STAGE,
                       replacing(triangle));
        else
            start(grid, true, A->values + (piece.local[1].begin * A->leading + piece.local[0].begin) * size,
                  type_in_array(redistribution, &piece, A->leading), grid->computing[number],
                  &redistribution->requests[count++]);
    }
    finish_messages(redistribution, count);
    atomic_thread_fence(memory_order_seq_cst);
    grid_any(grid, false);
    atomic_thread_fence(memory_order_seq_cst);
}

static char *place_in_inbox(const Redistribution *redistribution, const Piece *piece)
{
    const Index columns_before = piece->local[1].begin - own_places(redistribution->grid, piece->A, 1).begin;
    return redistribution->inbox +
           (size_t)(columns_before * range_size(piece->local[0])) * type_size(redistribution->type);
}

void stage_out(const Redistribution *redistribution, const Operand *A, Update update)
{
    const Grid *grid = redistribution->grid;
    atomic_thread_fence(memory_order_seq_cst);
    int count = serve_others(redistribution, A, true);
    for (int number = 0; number < grid->computing_count; number++) {
        const Piece piece = piece_of(grid, A, grid->rank, number);
        if (!is_empty(&piece) && !stage_is_reachable(grid, grid->rank, number))
            start(grid, false, place_in_inbox(redistribution, &piece),
                  type_in_array(redistribution, &piece, range_size(piece.local[0])), grid->computing[number],
                  &redistribution->requests[count++]);
    }
    finish_messages(redistribution, count);
    for (int number = 0; number < grid->computing_count; number++) {
        const Piece piece = piece_of(grid, A, grid->rank, number);
        if (stage_is_reachable(grid, grid->rank, number))
            copy_piece(redistribution->type, &piece, grid->stage.memory[number] + A->staged_at, FROM_STAGE,
                       update);
        else if (!is_empty(&piece))
            copy_piece(redistribution->type, &piece, place_in_inbox(redistribution, &piece), FROM_INBOX,
                       update);
    }
}
