/* The operations `multiply` and `gram`. */
#include "pblas/product.h"
#include "matrix/mirror.h"
#include "matrix/slabs/iterator.h"
#include "ops/matching.h"
#include "ops/products/product_bound.h"
#include "ops/products/product_check.h"
#include "ops/remedies.h"

#include <assert.h>
#include <inttypes.h>

/* In slabs, a matrix stays on the devices if it takes no more than this share of their free memory. */
#define SMALL_SHARE 0.2

enum { DEEP_PANEL = 4096 };
enum { LEFT, RIGHT, RESULT, PLACE_COUNT };
static_assert(1 << RESULT == THE_RESULT, "a place is a bit of Plan.out_of_core");

/* C = A B. For `gram` there is no A: B is the transpose of X, and C is B's transpose times its conjugate. */
typedef struct {
    Task *task;
    bool is_gram, is_B_a_row;
    Index rows, inner, columns;
    Matrix matrices[PLACE_COUNT];
    ProductCheck check;
} Product;

static Matrix shape_of(const Product *product, Plan plan, int place)
{
    const Task *task = product->task;
    return matrix_shape(task->cx, task->type, place == RIGHT ? product->inner : product->rows,
                        place == LEFT ? product->inner : product->columns,
                        place == RIGHT ? plan.depth : plan.block, false);
}

static double share_bytes(Matrix A)
{
    return (double)layout_rows_before(layout_of_rank(A.layout, 0), A.rows) * (double)A.local.row_stride *
           (double)type_size(matrix_type(A));
}

static Source *source_of(const Product *product, int place)
{
    return product->task->sources[place == RIGHT && !product->is_gram];
}

static bool is_turned(const Product *product, int place)
{
    const bool transposes = product->task->settings->transpose;
    return place == LEFT ? transposes : product->is_gram ? !transposes : product->is_B_a_row;
}

/* A kept operand that serves as it lies, or NULL. On one rank a matrix lies in any blocks, distributed either
 * way. */
static const Matrix *lent_operand(const Product *product, Plan plan, int place)
{
    if (place == RESULT)
        return NULL;
    const Task *task = product->task;
    const Settings *settings = task->settings;
    const Matrix *kept = source_borrow(source_of(product, place));
    const bool is_changed = settings->has_scale || settings->shift != 0 ||
                            settings->triangle != TRIANGLE_BOTH || settings->center || task->added_diagonal;
    if (!kept || kept->slabs || matrix_type(*kept) != task->type ||
        (is_changed && source_of(product, place) == task->sources[0]))
        return NULL;
    const bool lies_right = kept->is_distributed_by_columns == is_turned(product, place) &&
                            kept->layout.block == shape_of(product, plan, place).layout.block;
    return lies_right || kept->layout.ranks == 1 ? kept : NULL;
}

/* Whether one of its triangles is filled in from the other, before or after the product. */
static bool is_mirrored(const Product *product, int place)
{
    if (place == RESULT)
        return product->is_gram;
    return product->task->settings->triangle != TRIANGLE_BOTH && place == (product->is_gram ? RIGHT : LEFT);
}

static Need measure(Context *cx, Plan plan, const void *problem)
{
    const Product *product = problem;
    const Task *task = product->task;
    const double free_bytes = context_free_bytes(cx);
    const double work = pblas_gemm_bytes(cx, shape_of(product, plan, RIGHT), shape_of(product, plan, RESULT));
    const double vectors =
        slab_vector_bytes(task->type, product->inner, index_max(product->rows, product->columns));
    Need need = {
        {task->type, product->rows, plan.block, 0, 0, work + vectors}, {.device_bytes = work + vectors}, 0};
    const double held =
        (double)layout_rows_before((Layout){plan.block, comm_size(task->cx->comm), 0}, product->rows);
    for (int place = product->is_gram ? RIGHT : LEFT; place < PLACE_COUNT; place++) {
        if (lent_operand(product, plan, place))
            continue;
        const Matrix A = shape_of(product, plan, place);
        if (place != RESULT)
            need.in_core.workspace_bytes -= source_yielded_bytes(source_of(product, place));
        /* Whatever its own rows, it counts as so much for each row of the result. */
        const double row_bytes = share_bytes(A) / held;
        if (place == RIGHT)
            need.in_core.workspace_bytes += share_bytes(A);
        else
            need.in_core.row_bytes +=
                row_bytes * (place == RESULT && task->settings->verify == VERIFY_FULL ? 2 : 1);
        need.in_core.widest_row_bytes = fmax(need.in_core.widest_row_bytes, row_bytes);
        const bool stays = share_bytes(A) <= SMALL_SHARE * free_bytes;
        need.out_of_core |= stays ? 0 : 1U << place;
        const double block_bytes =
            share_bytes(matrix_leading(A, index_min(A.layout.block, A.rows), A.columns));
        need.slabs.device_bytes += stays ? share_bytes(A)
                                         : slab_least_bytes(task->type, A.rows, A.columns, A.layout.block) -
                                               slab_vector_bytes(task->type, A.rows, A.columns);
        need.slabs.buffer_bytes = fmax(need.slabs.buffer_bytes, stays ? share_bytes(A) : 2 * block_bytes);
        if (is_mirrored(product, place)) {
            const double further = fmax(matrix_mirror_bytes(A) - work, 0);
            need.in_core.workspace_bytes += further;
            need.slabs.device_bytes += stays ? further : 0;
        }
        if (place == RESULT && !stays)
            need.slabs.stored_bytes =
                share_bytes(A) * (product->is_gram ? 0.5 + (double)plan.block / (double)A.rows : 1);
    }
    return need;
}

static Index count_slabs(Context *cx, Plan plan, const void *problem)
{
    const Product *product = problem;
    Matrix streamed[PLACE_COUNT] = {0};
    double held = pblas_gemm_bytes(cx, shape_of(product, plan, RIGHT), shape_of(product, plan, RESULT));
    for (int place = product->is_gram ? RIGHT : LEFT; place < PLACE_COUNT; place++) {
        const Matrix A = shape_of(product, plan, place);
        if (plan.out_of_core & 1U << place)
            streamed[place] =
                matrix_create_out_of_core(cx, matrix_type(A), A.rows, A.columns, A.layout.block, false);
        else if (!lent_operand(product, plan, place))
            held += share_bytes(A);
    }
    const Index count = agree(cx) == STATUS_OK
                            ? pblas_gemm_slabs(cx, streamed[LEFT], streamed[RIGHT], streamed[RESULT], held)
                            : 0;
    for (int place = 0; place < PLACE_COUNT; place++)
        matrix_destroy(&streamed[place]);
    return count;
}

static Matrix create(const Product *product, int place)
{
    Task *task = product->task;
    Matrix A = shape_of(product, task->plan, place);
    const Matrix *lent = lent_operand(product, task->plan, place);
    if (lent) {
        A.local = is_turned(product, place) ? view_transposed(lent->local) : lent->local;
        return A;
    }
    if (task->plan.out_of_core & 1U << place)
        return task_adopt(
            task, matrix_create_out_of_core(task->cx, task->type, A.rows, A.columns, A.layout.block, false));
    return task_adopt(task, place == RESULT
                                ? matrix_create(task->cx, task->type, A.rows, A.columns, A.layout.block)
                                : matrix_create_for(task->cx, source_of(product, place), task->type, A.rows,
                                                    A.columns, A.layout.block, false));
}

static Status load_operands(Product *product)
{
    Task *task = product->task;
    TRY(sink_require_space(task->cx, task->sink, task->type, task->result_entries));
    if (!product->is_gram) {
        product->matrices[LEFT] = create(product, LEFT);
        if (!lent_operand(product, task->plan, LEFT))
            TRY(task_load(task, product->matrices[LEFT]));
    }
    const Matrix B = product->matrices[RIGHT] = create(product, RIGHT);
    if (lent_operand(product, task->plan, RIGHT))
        return STATUS_OK;
    if (!product->is_gram)
        return task_load_plain(task, 1, product->is_B_a_row, B);
    return task_load(task, matrix_transposed(B));
}

static Multiplication multiplication(const Product *product)
{
    const Matrix B = product->matrices[RIGHT];
    return (Multiplication){product->matrices[LEFT], product->is_gram ? matrix_conjugated(B) : B,
                            product->is_gram};
}

/* C = alpha (the product) + beta C */
static Status multiply(const Product *product, ProductMode mode, double alpha, double beta, Matrix C)
{
    Context *cx = product->task->cx;
    const Multiplication of = multiplication(product);
    return of.is_gram ? pblas_herk(cx, mode, alpha, submatrix_whole(of.B), beta, C)
                      : pblas_gemm(cx, mode, alpha, submatrix_whole(of.A), submatrix_whole(of.B), beta,
                                   submatrix_whole(C));
}

static Status check_product(Product *product)
{
    Task *task = product->task;
    const Matrix C = product->matrices[RESULT];
    task_expose_to_damage(task, C);
    TRY(task_require_finite_result(task, C));
    if (task->settings->verify == VERIFY_OFF)
        return STATUS_OK;
    TRY(task_judge(task, product_probe_ratio(&product->check, C), CHECK_LIMIT));
    if (task->settings->verify != VERIFY_FULL)
        return STATUS_OK;
    const Matrix residual = task_matrix(task, task->type, C.rows, C.columns);
    matrix_copy_part(task->cx, C, PART_ALL, residual);
    TRY(multiply(product, PRODUCT_NATIVE, -1, 1, residual));
    return task_judge(task, product_residual_ratio(&product->check, residual), CHECK_LIMIT);
}

static Status plan_product(Product *product)
{
    Task *task = product->task;
    task->outcome->flops = (product->is_gram ? 1 : 2) * type_operations(task->type) * (double)product->rows *
                           (double)product->inner * (double)product->columns;
    /* A GPU's products go faster the deeper they are; a CPU's are best with a block, which stays in its
     * cache. */
    const Index block = task_block_for(task, product->inner);
    const Index asked = index_min(task->settings->depth, index_max(product->inner, block));
    const Index usual = block >= 512 ? index_max(block, DEEP_PANEL) : block;
    return task_plan(task, (PlanRequest){.block = task_block_for(task, product->rows),
                                         .depth = asked ? asked : usual,
                                         .integers = INTEGERS_IF_FASTER,
                                         .product_rows = product->rows,
                                         .product_columns = product->columns,
                                         .product_depth = product->inner,
                                         .needs_devices = task->settings->verify == VERIFY_FULL,
                                         .measure = measure,
                                         .count_slabs = count_slabs,
                                         .problem = product});
}

static Status form_product(Product *product, Dataset result)
{
    Task *task = product->task;
    task_foresee(task, 0, (DatasetShape){result.name, task->type, product->rows, product->columns});
    TRY(plan_product(product));
    TRY(load_operands(product));
    TRY(context_enter(task->cx, STAGE_VERIFY));
    TRY(product_bound_or_native(task, multiplication(product)));
    const Matrix B = product->matrices[RIGHT];
    TRY(product_check_create(&product->check, task,
                             product->is_gram ? matrix_transposed(B) : product->matrices[LEFT], B,
                             product->is_gram));
    product->matrices[RESULT] = create(product, RESULT);
    while (task_next_run(task, NULL, NULL))
        TRY(multiply(product, PRODUCT_AS_PLANNED, 1, 0, product->matrices[RESULT]));
    TRY(agree(task->cx));
    TRY(check_product(product));
    result.matrix = &product->matrices[RESULT];
    return task_deliver(task, &result, 1);
}

static Status refuse_shapes(Task *task)
{
    const SourceInfo *A = task_operand(task, 0), *B = task_operand(task, 1);
    const bool would_fit_turned = B->rows == task->rows && B->columns != task->columns;
    const char *turn = task->settings->transpose ? MARKED("; leave out --transpose")
                                                 : MARKED("; for the first one's transpose, add --transpose");
    return fault_set(task->cx->fault, STATUS_INPUT,
                     "%s%s is %" PRId64 " x %" PRId64 ", so the second matrix needs %" PRId64
                     " row%s, but %s%s is %" PRId64 " x %" PRId64 "%s",
                     A->name, task->settings->transpose ? ", transposed," : "", task->rows, task->columns,
                     task->columns, task->columns == 1 ? "" : "s", B->name,
                     task->settings->transpose_second ? ", transposed," : "", B->rows, B->columns,
                     would_fit_turned ? turn : task_remedy_for_second(task, task->columns).text);
}

static Status multiply_body(Task *task)
{
    const SourceInfo *B = task_operand(task, 1);
    const bool is_row = B->rows != task->columns;
    if (is_row && (B->rows != 1 || B->columns != task->columns))
        return refuse_shapes(task);
    Product product = {task, .is_B_a_row = is_row, .rows = task->rows, .inner = task->columns,
                       .columns = is_row ? 1 : B->columns};
    TRY(task_match(task, &task->sources[1], ALONG_ROWS, ALONG_COLUMNS));
    const AxisLabels of_B = task_operand(task, 1)->labels;
    return form_product(&product,
                        (Dataset){.name = "/C",
                                  .dimensions = product.columns == 1 ? 1 : 2,
                                  .labels = {task->labels.rows, is_row ? of_B.rows : of_B.columns}});
}

static Status gram_body(Task *task)
{
    if (task->settings->shift != 0 || task->added_diagonal)
        notes_add(task->cx->warnings,
                  "%s changes the diagonal of %s, not of its Gram matrix; for that, give it to the step that "
                  "uses the "
                  "result",
                  task->added_diagonal ? MARKED("--add-diagonal") : MARKED("--shift"),
                  task_operand(task, 0)->name);
    Product product = {task, .is_gram = true, .rows = task->rows, .inner = task->columns,
                       .columns = task->rows};
    return form_product(
        &product, (Dataset){.name = "/G", .dimensions = 2, .labels = {task->labels.rows, task->labels.rows}});
}

const Operation operation_multiply = {.name = "multiply",
                                      .operands = "A B",
                                      .purpose = "the matrix product A B",
                                      .details =
                                          "Takes any shapes that fit. Writes /C, a vector if B is one.",
                                      .examples = {"echelon multiply gen:hilbert:4 gen:ramp:4",
                                                   "echelon multiply X.csv y.csv --transpose -o Xty.h5"},
                                      .datasets = {{"/C", .shape = SHAPE_AS_SECOND}},
                                      .allows_zero_rows = true,
                                      .program = "dense",
                                      .run = multiply_body};

static const Option center_option = {"center", VALUE_NONE, NULL, SETTING(center),
                                     .help =
                                         "Subtract from each column of X its mean, before any --transpose."};

const Operation operation_gram = {
    .name = "gram",
    .operands = "X",
    .purpose = "the product X X^H, in half the work",
    .details = "Writes /G, which is exactly Hermitian. For a real X, --transpose gives X^T X.",
    .examples = {"echelon gram gen:integers:3x5", "echelon gram markers.csv --center -o relationship.h5"},
    .options = {&center_option},
    .datasets = {{.name = "/G"}},
    .allows_zero_rows = true,
    .program = "dense",
    .run = gram_body};
