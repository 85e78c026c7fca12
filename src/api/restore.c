/* A result made again from copies of its datasets. Factors go to the devices, where solves want them; all
 * else stays on the host until it is an operand. */
#include "api/internal.h"

#include "local/reduction/thin.h"
#include "matrix/slabs/iterator.h"
#include "runtime/admission.h"

#include <stdlib.h>
#include <string.h>

enum { RESTORED_LIMIT = 32, RESTORED_NAME_SIZE = 64, RESTORED_BLOCK = 256 };

typedef struct {
    const Operation *operation;
    Index block;
    int count;
    char names[RESTORED_LIMIT][RESTORED_NAME_SIZE];
    Dataset datasets[RESTORED_LIMIT];
    Matrix matrices[RESTORED_LIMIT];
    Source *sources[RESTORED_LIMIT];
} Restoring;

static void read_names(Fault *fault, Restoring *r, const char *names)
{
    for (const char *at = names ? names : ""; *at && !faulted(fault); at += *at == '\n') {
        const size_t length = strcspn(at, "\n");
        if (r->count == RESTORED_LIMIT || length + 2 > RESTORED_NAME_SIZE) {
            fault_set(fault, STATUS_USAGE, "no result has so many datasets, or one with so long a name");
            return;
        }
        char *name = r->names[r->count++];
        snprintf(name, RESTORED_NAME_SIZE, "/%.*s", (int)length, at);
        if (!operation_dataset(r->operation, name) && (r->count == 1 || strncmp(name, "/check/", 7) != 0))
            fault_set(fault, STATUS_USAGE, "%s has no dataset '%s'", r->operation->name, name + 1);
        at += length;
    }
    if (r->count == 0)
        fault_set(fault, STATUS_USAGE, "a result has at least one dataset");
}

static void check_arguments(echelon_context context, Restoring *r, const char *operation, const char *names,
                            const echelon_matrix *given)
{
    Fault *fault = &context->fault;
    r->operation = operation ? operation_named(operation) : NULL;
    if (!r->operation || !r->operation->run || !given || !given[0]) {
        fault_set(fault, STATUS_USAGE, "restoring a result takes its operation's name, and its datasets");
        return;
    }
    read_names(fault, r, names);
    for (int i = 0; i < r->count && !faulted(fault); i++)
        if (given[i] && (given[i]->context != context || given[i]->name || given[i]->result ||
                         !given[i]->host.is_replicated || given[i]->host.type == TYPE_PAIR))
            fault_set(fault, STATUS_USAGE, "%s must be a matrix of this context that is whole on every rank",
                      r->names[i] + 1);
}

static Status load_on_devices(Context *cx, Restoring *r, int i, echelon_matrix given)
{
    const HostMatrix host = given->host;
    if (host.type == TYPE_INDEX)
        return fault_set(cx->fault, STATUS_USAGE, "%s cannot be of integers", r->names[i] + 1);
    const double row_bytes =
        (double)matrix_padded_stride(host.type, host.columns) * (double)type_size(host.type);
    const MemoryNeed need = {host.type, host.rows,
                             r->block,  row_bytes,
                             row_bytes, slab_least_bytes(host.type, host.rows, host.columns, r->block)};
    TRY(matrix_open(given, r->names[i] + 1, (SourceOptions){0}, &r->sources[i]));
    r->matrices[i] = context_holds(cx, need)
                         ? matrix_create(cx, host.type, host.rows, host.columns, r->block)
                         : matrix_create_out_of_core(cx, host.type, host.rows, host.columns, r->block, false);
    r->datasets[i].matrix = &r->matrices[i];
    TRY(agree(cx));
    return source_load(cx, r->sources[i], false, r->matrices[i]);
}

static Status take_dataset(Context *cx, Restoring *r, int i, echelon_matrix given)
{
    const DatasetForm *form = operation_dataset(r->operation, r->names[i]);
    Dataset *dataset = &r->datasets[i];
    *dataset = (Dataset){.name = r->names[i], .dimensions = 1, .columns = 1};
    if (!given) {
        dataset->type = form && form->is_unlabelled ? TYPE_INDEX : r->datasets[0].type;
        return STATUS_OK;
    }
    const HostMatrix host = given->host;
    dataset->dimensions = host.columns > 1 || (form && form->shape == SHAPE_MATRIX) ? 2 : 1;
    dataset->type = host.type;
    dataset->rows = host.rows;
    dataset->columns = host.columns;
    dataset->labels = axis_labels(&given->row_labels, &given->column_labels);
    if (r->operation->gives_factor && (i == 0 || strcmp(dataset->name, "/check/matrix") == 0))
        return load_on_devices(cx, r, i, given);
    /* A solve reads a factor's probes where they lie, without asking how many there are. */
    if (r->operation->gives_factor && type_is_complex(host.type) &&
        (host.rows != THIN_VECTORS || host.columns != r->datasets[0].rows))
        return fault_set(cx->fault, STATUS_USAGE, "the dataset %s does not fit the factor",
                         dataset->name + 1);
    TRY(require_equal_copies(cx, host));
    void *values = allocate(cx->fault, host.rows * host.columns, type_size(host.type));
    dataset->values = values;
    if (values)
        host_matrix_copy(cx->fault, host, host_matrix_whole(values, host.type, host.rows, host.columns));
    return agree(cx);
}

static Status restore(echelon_result result, Restoring *r, const echelon_matrix *given, Outcome *outcome)
{
    Context *cx = &result->context->cx;
    for (int i = 0; i < r->count; i++)
        TRY(take_dataset(cx, r, i, given[i]));
    Sink *sink = kept_sink(result->kept, NULL);
    TRY(sink->kind->write(cx, sink, r->datasets, r->count, &outcome->result));
    kept_note_origin(cx, result->kept, r->block);
    outcome->type = r->datasets[0].type;
    outcome->block = outcome->depth = r->block;
    result->context->warnings = (Notes){0};
    result->account = account_create(result->context, outcome, result->kept);
    return agree(cx);
}

static Status require_same_datasets(Context *cx, const Restoring *r, const echelon_matrix *given)
{
    Index meant[1 + RESTORED_LIMIT] = {r->block};
    for (int i = 0; i < r->count && !faulted(cx->fault); i++)
        meant[1 + i] = given[i] ? given[i]->number : 0;
    TRY(require_same(cx, meant, sizeof meant, "the datasets or the settings"));
    return require_same(cx, r->names, sizeof r->names, "the datasets' names");
}

echelon_status echelon_result_restore(echelon_context context, const char *operation, const char *names,
                                      const echelon_matrix *datasets, echelon_settings settings,
                                      echelon_result *result)
{
    if (result)
        *result = NULL;
    Call call;
    RETURN_FAILURE(call_begin_together(&call, context, CALL_RESTORE));
    Context *cx = &context->cx;
    Restoring r = {0};
    if (!result)
        fault_set(cx->fault, STATUS_USAGE, "the place for the result is NULL");
    check_arguments(context, &r, operation, names, datasets);
    Outcome *outcome = allocate(cx->fault, 1, sizeof *outcome);
    echelon_result draft = result_create(context);
    if (draft && request_create(&draft->request, operation_named("convert"), (const char *[]){"-"}, 1,
                                settings, &context->defaults, cx->fault) == STATUS_OK) {
        const Index block = draft->request.command.settings.block;
        r.block = block ? block : RESTORED_BLOCK;
        draft->request.command.operation = r.operation;
    }
    if (require_same_datasets(cx, &r, datasets) == STATUS_OK && draft && outcome) {
        work_begin(cx, &draft->request.command);
        restore(draft, &r, datasets, outcome);
        work_end(cx);
    }
    for (int i = 0; i < r.count; i++) {
        matrix_destroy(&r.matrices[i]);
        source_close(r.sources[i]);
        free((void *)r.datasets[i].values);
    }
    free(outcome);
    if (agree(cx) == STATUS_OK && result && draft) {
        *result = draft;
        context->holders++;
    } else if (draft) {
        result_release(draft);
    }
    return call_end(&call);
}
