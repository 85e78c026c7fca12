/* The operations `multiply` and `gram`. */
#include "ops/operations.h"

#include "linalg/center.h"
#include "linalg/multiply.h"
#include "local/differences.h"
#include "matrix/kept.h"
#include "matrix/mirror.h"
#include "ops/blocks.h"
#include "ops/matching.h"
#include "ops/product_check.h"

#include <inttypes.h>
#include <string.h>

/* C = A B. For `gram`, B is the transpose of X, and C is B's transpose times its conjugate. */
typedef struct {
    Task *task;
    bool is_gram, is_B_a_row;
    Index rows, inner, columns;
    Index depth; /* B's block */
    Matrix A, B, C, residual;
    Workspace work;
    Multiplier multiplier;
    ProductCheck check;
} Product;

static Status subtract_product(Product *product, Matrix from)
{
    Task *task = product->task;
    const ProductPart part = {range(0, product->rows), range(0, product->inner), 0, task->outcome->flops};
    if (!product->is_gram)
        return multiply_subtract(task->cx, &product->multiplier, product->A, product->B, from, part);
    TRY(gram_subtract(task->cx, &product->multiplier, matrix_conjugated(product->B), from, part));
    return STATUS_OK;
}

static Status compute_product(void *state)
{
    Product *product = state;
    Context *cx = product->task->cx;
    matrix_fill(cx, product->C, PART_ALL, 0);
    TRY(subtract_product(product, product->C));
    local_negate(cx->bulk, product->C.local);
    if (product->is_gram)
        matrix_mirror(cx, product->C, NULL);
    return agree(cx);
}

static Status check_product(Product *product)
{
    Task *task = product->task;
    task_expose_to_damage(task, product->C);
    TRY(task_require_finite_result(task, product->C));
    if (task->settings->verify == VERIFY_OFF)
        return STATUS_OK;
    TRY(task_judge(task, product_probe_ratio(&product->check, product->C), CHECK_LIMIT));
    if (task->settings->verify != VERIFY_FULL)
        return STATUS_OK;
    matrix_copy_part(task->cx, product->C, PART_ALL, product->residual);
    TRY(subtract_product(product, product->residual));
    if (product->is_gram)
        matrix_mirror(task->cx, product->residual, NULL);
    return task_judge(task, product_residual_ratio(&product->check, product->residual), CHECK_LIMIT);
}

static Status center(Product *product)
{
    Task *task = product->task;
    const Matrix B = product->B;
    const Direction direction = task->settings->transpose ? FOR_COLUMNS : FOR_ROWS;
    const Index count = direction == FOR_ROWS ? B.rows : B.columns;
    TRY(context_enter(task->cx, STAGE_READ));
    for (int pass = 0; pass < CENTERING_PASSES; pass++) {
        Scalar *means = task_array(task, count, sizeof *means);
        matrix_add_means(task->cx, B, range(0, B.rows), direction, means);
        TRY(agree(task->cx));
        matrix_subtract_means(task->cx, B, range(0, B.rows), direction, means);
    }
    return agree(task->cx);
}

static Status load_operands(Product *product)
{
    Task *task = product->task;
    product->B = task_adopt(
        task, matrix_create(task->cx, task->type, product->inner, product->columns, product->depth));
    if (product->is_gram) {
        TRY(task_load(task, matrix_transposed(product->B)));
        return task->settings->center ? center(product) : STATUS_OK;
    }
    product->A = task_matrix(task, task->type, product->rows, product->inner);
    TRY(task_load(task, product->A));
    return task_load_plain(task, 1, product->is_B_a_row, product->B);
}

static Multiplier multiplier_for(const Product *product, Workspace *work)
{
    const Task *task = product->task;
    const Layout layout = {task->block, comm_size(task->cx->comm), 0};
    return multiplier_create(work, task->cx, task->type, layout_rows_before(layout, product->rows),
                             product->columns, index_min(product->depth, product->inner));
}

static Status admit(const Product *product)
{
    Task *task = product->task;
    Workspace measured = WORKSPACE_MEASURED;
    multiplier_for(product, &measured);
    const double size = (double)type_size(task->type), columns = (double)product->columns * size;
    const double inner = product->is_gram ? 0 : (double)product->inner * size;
    const Layout of_B = {product->depth, comm_size(task->cx->comm), 0};
    const double bytes = measured.bytes + (double)layout_rows_before(of_B, product->inner) * columns +
                         THIN_VECTORS * size * (double)(product->rows + product->inner + product->columns);
    const double results = task->settings->verify == VERIFY_FULL ? 2 : 1;
    return context_admit(task->cx, (MemoryNeed){task->type, product->rows, task->block,
                                                inner + results * columns, fmax(inner, columns), bytes});
}

/* A GPU's products go faster the deeper they are; a CPU's are best with a block, which stays in its cache. */
static Index panel_depth(Index block)
{
    return block >= 512 ? 4 * block : block;
}

static Status form_product(Product *product, Dataset result)
{
    Task *task = product->task;
    task->outcome->flops = (product->is_gram ? 1 : 2) * type_operations(task->type) * (double)product->rows *
                           (double)product->inner * (double)product->columns;
    task->result_entries = (Index)fmin((double)product->rows * (double)product->columns, 0x1p56);
    product->depth = panel_depth(task_block_for(task, product->inner));
    task->outcome->block = task->block = task_block_for(task, product->rows);
    TRY(admit(product));
    TRY(load_operands(product));
    TRY(context_enter(task->cx, STAGE_VERIFY));
    TRY(product_check_create(&product->check, task,
                             product->is_gram ? matrix_transposed(product->B) : product->A, product->B,
                             product->is_gram));
    product->C = task_matrix(task, task->type, product->rows, product->columns);
    if (task->settings->verify == VERIFY_FULL)
        product->residual = task_matrix(task, task->type, product->rows, product->columns);
    Workspace work = workspace_on(task->cx->device);
    product->multiplier = multiplier_for(product, &work);
    Status status = task_compute(task, compute_product, NULL, product);
    if (status == STATUS_OK)
        status = check_product(product);
    workspace_release(&work);
    result.matrix = &product->C;
    return status == STATUS_OK ? task_deliver(task, &result, 1) : status;
}

static Status refuse_shapes(Task *task)
{
    const SourceInfo *A = task_operand(task, 0), *B = task_operand(task, 1);
    const bool would_fit_turned = B->rows == task->rows && B->columns != task->columns;
    const char *turn = task->settings->transpose ? "; leave out --transpose"
                                                 : "; for the first one's transpose, add --transpose";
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
    if (task->settings->shift != 0)
        notes_add(task->cx->warnings,
                  "%s changes the diagonal of %s, not of its Gram matrix; for that, give it to the step that "
                  "uses the "
                  "result",
                  "--shift", task_operand(task, 0)->name);
    Product product = {task, .is_gram = true, .rows = task->rows, .inner = task->columns,
                       .columns = task->rows};
    return form_product(
        &product, (Dataset){.name = "/G", .dimensions = 2, .labels = {task->labels.rows, task->labels.rows}});
}

Status run_multiply(Context *cx, const Settings *settings, const Operands *operands, Outcome *outcome)
{
    return task_run(cx, settings, operands, outcome, (TaskRules){.operands = 2, .program = "dense"},
                    multiply_body);
}

Status run_gram(Context *cx, const Settings *settings, const Operands *operands, Outcome *outcome)
{
    return task_run(cx, settings, operands, outcome, (TaskRules){.operands = 1, .program = "dense"},
                    gram_body);
}
