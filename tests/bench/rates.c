/* rates DEVICE ARITHMETIC PIECE...: the seconds that each piece of a sweep's work takes by itself, in
 * float64. A piece is KIND,ROWS,COLUMNS,DEPTH,STRIDE, on a window of a matrix with that row stride. All ranks
 * do the same at once, so that they slow each other as in a run, and the time is the slowest's. model.py asks
 * for these. */
#include "app/launcher.h"
#include "command/drivers.h"
#include "local/entrywise/entries.h"
#include "local/entrywise/inputs.h"
#include "local/entrywise/moves.h"
#include "local/panel/pivot.h"
#include "local/panel/triangle.h"
#include "runtime/context.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { TIMED_RUNS = 4, EVICTING_ENTRIES = 6 << 20 };
#define TYPE TYPE_FLOAT64

typedef struct {
    Engine engine;
    LeftOperand left;
    PivotWork search;
    PivotPanel panel;
    View right, triangle, list, mark;
} Operands;

typedef struct {
    const char *name;
    void (*run)(Operands *o, View window);
    bool is_fresh; /* the window has just been written, as a panel's has */
} Kind;

typedef struct {
    const Kind *kind;
    Index rows, columns, depth, stride;
} Piece;

static void multiply_again(Operands *o, View window)
{
    local_gemm_with(&o->engine, &o->left, o->right, window);
}

static void multiply(Operands *o, View window)
{
    o->left.is_packed = false;
    multiply_again(o, window);
}

static void factor_rows(Operands *o, View window)
{
    local_cholesky_rows(&o->engine, window, 0, o->mark);
}

static void factor_columns(Operands *o, View window)
{
    local_transpose_rows(o->engine.queue, window, MAP_IDENTITY, o->panel.transposed);
    local_pivot_panel(&o->search, o->panel, -1);
    local_transpose_back(o->engine.queue, o->panel.transposed, window, MAP_IDENTITY);
}

static void solve(Operands *o, View window)
{
    local_trsm(&o->engine, o->triangle, PART_LOWER, window);
}

static void exchange(Operands *o, View window)
{
    Queue *queue = o->engine.queue;
    const Index count = o->right.rows;
    local_move_rows(queue, count, rows_listed(window, o->list), rows_in_order(o->right));
    local_move_rows(queue, count, rows_in_order(window), rows_listed(window, o->list));
    local_move_rows(queue, count, rows_in_order(o->right), rows_in_order(window));
}

static void copy(Operands *o, View window)
{
    local_copy(o->engine.queue, window, o->right);
}

static const Kind kinds[] = {{"product", multiply, false},
                             {"again", multiply_again, false},
                             {"cholesky", factor_rows, true},
                             {"pivot", factor_columns, true},
                             {"solve", solve, true},
                             {"swap", exchange, false},
                             {"copy", copy, true}};

static void generate(Queue *queue, View A, GeneratorKind kind)
{
    local_generate(queue, A, MAP_IDENTITY, (Formula){kind, 1, A.columns}, false);
}

static View take_random(Queue *queue, Workspace *work, Index rows, Index columns)
{
    const View padded = workspace_take(work, TYPE, rows, round_up(columns, 32) + 16);
    generate(queue, padded, GENERATOR_RANDOM);
    return view_columns(padded, range(0, columns));
}

/* Rows scattered below the first `depth`, other ones in each run. */
static void choose_rows(Context *cx, View list, Piece piece, Index run)
{
    const Index gap = index_max(piece.rows / piece.depth - 1, 1);
    Index *rows = allocate(cx->fault, piece.depth, sizeof *rows);
    for (Index i = 0; rows && i < piece.depth; i++)
        rows[i] = piece.depth + i * gap + (i * i + 7 * run) % gap;
    queue_write(cx->bulk, list, rows);
    free(rows);
}

static Operands lay_out(Context *cx, Workspace *work, Arithmetic arithmetic, Piece piece)
{
    Queue *queue = cx->bulk;
    const Index rows = piece.rows, depth = piece.depth;
    const bool pivots = piece.kind->run == factor_columns;
    Operands o = {.engine = engine_create_in(work, queue, arithmetic, TYPE, pivots ? depth : rows,
                                             pivots ? rows : piece.columns, depth),
                  .left = left_operand(view_transposed(take_random(queue, work, depth, rows))),
                  .right = take_random(queue, work, depth, piece.columns),
                  .triangle = workspace_take(work, TYPE, depth, depth),
                  .list = workspace_take(work, TYPE_INDEX, 1, depth),
                  .mark = mark_take(queue, work)};
    generate(queue, o.triangle, GENERATOR_SPD);
    if (pivots) {
        o.search = pivot_work_create(work, o.engine, rows);
        o.panel = (PivotPanel){.transposed = view_transposed(o.left.A),
                               .top = workspace_take(work, TYPE, depth + 1, depth),
                               .plan = workspace_take(work, TYPE_INDEX, PLAN_ROWS, depth + 1),
                               .count = workspace_take(work, TYPE_INDEX, 1, 1)};
    }
    return o;
}

/* Each run has another place, where the pool has one. */
static View window_of(View pool, Piece piece, Index run)
{
    const View matrix = view_reshaped(pool, 0, pool.columns / piece.stride, piece.stride);
    const Index across = matrix.columns / piece.columns, place = run % (matrix.rows / piece.rows * across);
    const Index row = place / across * piece.rows, column = place % across * piece.columns;
    return view_sub(matrix, range(row, row + piece.rows), range(column, column + piece.columns));
}

/* The mean after a warm-up, since a run suffers every disturbance too. */
static double seconds_of(Context *cx, Arithmetic arithmetic, View pool, Piece piece)
{
    Workspace work = workspace_on(cx->device);
    Operands operands = lay_out(cx, &work, arithmetic, piece);
    const View evicting = workspace_take(&work, TYPE, 1, piece.kind->is_fresh ? 0 : EVICTING_ENTRIES);
    double seconds = 0;
    for (Index run = 0; run <= TIMED_RUNS; run++) {
        const View window = window_of(pool, piece, run);
        if (piece.kind->is_fresh)
            generate(cx->bulk, window, piece.kind->run == factor_rows ? GENERATOR_SPD : GENERATOR_RANDOM);
        else if (run > 0 && piece.rows * piece.columns > piece.depth * piece.depth * 4)
            local_fill(cx->bulk, evicting, MASK_ALL,
                       1); /* in a run, a whole update has passed through the caches */
        choose_rows(cx, operands.list, piece, run);
        queue_finish(cx->bulk);
        comm_meet(cx->comm);
        const double began = clock_seconds();
        piece.kind->run(&operands, window);
        queue_finish(cx->bulk);
        seconds += run > 0 ? (clock_seconds() - began) / TIMED_RUNS : 0;
    }
    workspace_release(&work);
    comm_reduce_all(cx->comm, &seconds, 1, REDUCE_MAX);
    return seconds;
}

static Piece parse(Fault *fault, const char *text)
{
    Piece piece = {0};
    char *at = strchr(text, ',');
    for (size_t i = 0; at && i < COUNT_OF(kinds); i++)
        if (strncmp(text, kinds[i].name, (size_t)(at - text)) == 0)
            piece.kind = &kinds[i];
    Index *numbers[] = {&piece.rows, &piece.columns, &piece.depth, &piece.stride};
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        *numbers[i] = at && *at == ',' ? strtoll(at + 1, &at, 10) : 0;
    if (!piece.kind || index_min(index_min(piece.rows, piece.columns), piece.depth) < 1 ||
        piece.stride < piece.columns)
        fault_set(fault, STATUS_USAGE, "'%s' is no piece of work", text);
    return piece;
}

static Status measure(Context *cx, Arithmetic arithmetic, char **texts, int count)
{
    Index entries = 0;
    for (int i = 0; i < count; i++) {
        const Piece piece = parse(cx->fault, texts[i]);
        entries = index_max(entries, piece.rows * piece.stride);
    }
    TRY(agree(cx));
    Workspace work = workspace_on(cx->device);
    const View pool = workspace_take(&work, TYPE, 1, entries);
    generate(cx->bulk, pool, GENERATOR_RANDOM);
    for (int i = 0; i < count && agree(cx) == STATUS_OK; i++) {
        const double seconds = seconds_of(cx, arithmetic, pool, parse(cx->fault, texts[i]));
        if (comm_rank(cx->comm) == 0)
            printf("%.9f\n", seconds);
    }
    workspace_release(&work);
    return agree(cx);
}

int main(int argc, char **argv)
{
    static Fault fault;
    static Profile profile;
    static Notes warnings;
    if (argc < 4) {
        fprintf(stderr, "usage: rates DEVICE auto|native KIND,ROWS,COLUMNS,DEPTH,STRIDE...\n");
        return STATUS_USAGE;
    }
    const Arithmetic arithmetic = strcmp(argv[2], "native") == 0 ? ARITHMETIC_NATIVE : ARITHMETIC_AUTO;
    Context cx = {.fault = &fault,
                  .profile = &profile,
                  .warnings = &warnings,
                  .before_drivers = drivers_set_environment};
    cx.comm = launcher_join(false, &fault, &profile);
    if (!cx.comm || context_attach(&cx, (DeviceChoice){.devices = argv[1]}) != STATUS_OK ||
        measure(&cx, arithmetic, argv + 3, argc - 3) != STATUS_OK)
        fprintf(stderr, "rates: %s\n", fault.message);
    context_detach(&cx);
    launcher_leave(cx.comm);
    return (int)fault.status;
}
