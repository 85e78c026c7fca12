/* A result's datasets. */
#include "api/internal.h"

#include "api/process.h"
#include "operand/file_sink.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

echelon_result result_create(echelon_context context)
{
    const Index number = ++context->handles_made;
    echelon_result result = allocate(&context->fault, 1, sizeof *result);
    if (!result)
        return NULL;
    *result = (struct echelon_result_s){.context = context,
                                        .next = context->results,
                                        .number = number,
                                        .holders = 1,
                                        .kept = kept_create(&context->fault, "the result")};
    return context->results = result;
}

void result_release(echelon_result result)
{
    if (--result->holders > 0)
        return;
    echelon_result *link = &result->context->results;
    while (*link != result)
        link = &(*link)->next;
    *link = result->next;
    kept_destroy(result->kept);
    account_destroy(result->account);
    request_destroy(&result->request);
    free(result);
}

void echelon_result_destroy(echelon_result *handle)
{
    echelon_result result = handle ? *handle : NULL;
    if (handle)
        *handle = NULL;
    if (!result || process_is_forked())
        return;
    echelon_context context = result->context;
    pthread_mutex_lock(&context->turn);
    result_release(result);
    context_release(context);
}

int result_find(echelon_result result, const char *name, Fault *fault)
{
    const Dataset *dataset;
    for (int number = 0; (dataset = kept_dataset(result->kept, number)); number++)
        if (!name || strcmp(dataset->name + 1, name + (*name == '/')) == 0)
            return number;
    fault_set(fault, STATUS_USAGE, "the result of %s has no dataset '%s'; its main one is '%s'",
              result->request.command.operation->name, name, kept_dataset(result->kept, 0)->name + 1);
    return -1;
}

echelon_status echelon_result_get_shape(echelon_result result, const char *dataset, echelon_type *type,
                                        int64_t *rows, int64_t *columns)
{
    static const echelon_type types[] = {[TYPE_FLOAT32] = ECHELON_FLOAT32,
                                         [TYPE_FLOAT64] = ECHELON_FLOAT64,
                                         [TYPE_COMPLEX64] = ECHELON_COMPLEX64,
                                         [TYPE_COMPLEX128] = ECHELON_COMPLEX128,
                                         [TYPE_INDEX] = ECHELON_INT64};
    if (!type || !rows || !columns)
        return refuse("a place for the type, the rows or the columns is NULL");
    Call call;
    RETURN_FAILURE(call_begin(&call, result ? result->context : NULL));
    const Dataset *found = kept_dataset(result->kept, result_find(result, dataset, &call.context->fault));
    if (found) {
        *type = types[found->type];
        *rows = found->as_row ? found->columns : found->rows;
        *columns = found->as_row ? found->rows : found->columns;
    }
    return call_end(&call);
}

/* A vector fits a row as well as a column. */
static HostMatrix fit(Fault *fault, const Dataset *dataset, HostMatrix to)
{
    const bool is_vector = dataset->rows == 1 || dataset->columns == 1;
    const HostMatrix fitted = is_vector && to.rows != dataset->rows ? host_matrix_transposed(to) : to;
    if (fitted.rows != dataset->rows || fitted.columns != dataset->columns)
        fault_set(fault, STATUS_USAGE,
                  "%s is %" PRId64 " x %" PRId64 ", but the matrix to copy it into is %" PRId64 " x %" PRId64,
                  dataset->name + 1, dataset->rows, dataset->columns, to.rows, to.columns);
    if (to.type == TYPE_INDEX && dataset->type != TYPE_INDEX)
        fault_set(fault, STATUS_USAGE, "%s is %s, which a matrix of integers cannot hold", dataset->name + 1,
                  type_name(dataset->type));
    if (to.type == TYPE_PAIR)
        fault_set(fault, STATUS_USAGE,
                  "ECHELON_FLOAT64_PAIR is for operands; copy a result into ECHELON_FLOAT64");
    return fitted;
}

echelon_status echelon_result_copy(echelon_result result, const char *dataset, echelon_matrix to)
{
    Call call;
    RETURN_FAILURE(call_begin_together(&call, result ? result->context : NULL, CALL_COPY));
    Context *cx = &call.context->cx;
    const int number = result_find(result, dataset, cx->fault);
    HostMatrix host = {0};
    if (!to || to->context != call.context || to->name || to->result) {
        fault_set(cx->fault, STATUS_USAGE,
                  "a result is copied into a matrix of its context in the caller's memory");
    } else if (number >= 0) {
        host = fit(cx->fault, kept_dataset(result->kept, number), to->host);
        host.name = kept_dataset(result->kept, number)->name + 1;
    }
    const Index meant[] = {result->number, number, to ? to->number : 0};
    if (require_same(cx, meant, sizeof meant, "the result, its dataset or the matrix") == STATUS_OK) {
        work_begin(cx, &result->request.command);
        kept_store(cx, result->kept, number, host);
        work_end(cx);
    }
    return call_end(&call);
}

static Status save(Context *cx, echelon_result result, const char *path, const Files *files,
                   bool wants_labels)
{
    const Index meant[] = {result->number, files->overwrite, files->output_order, wants_labels};
    TRY(require_same(cx, meant, sizeof meant, "the result or the settings"));
    TRY(require_same(cx, path, strlen(path), "the path"));
    const Operation *operation = result->request.command.operation;
    const SinkOptions options = {.path = path,
                                 .overwrite = files->overwrite,
                                 .needs_hdf5 = operation->needs_hdf5,
                                 .is_factor = operation->gives_factor,
                                 .wants_labels = wants_labels,
                                 .order = files->output_order,
                                 .operation = operation->name,
                                 .command = result->request.command.text};
    Sink *sink;
    TRY(sink_open(cx, options, &sink));
    const Status status = kept_deliver(cx, result->kept, sink);
    sink_close(sink);
    return status;
}

echelon_status echelon_result_save(echelon_result result, const char *path, echelon_settings settings)
{
    Call call;
    RETURN_FAILURE(call_begin_together(&call, result ? result->context : NULL, CALL_SAVE));
    Context *cx = &call.context->cx;
    if (!path || !*path)
        fault_set(cx->fault, STATUS_USAGE, "the path is NULL or empty");
    bool states_labels = false;
    for (int i = 0; settings && i < settings->count; i++) {
        const char *name = settings->items[i].text ? settings->items[i].name : NULL;
        if (name && strcmp(name, "labels") == 0)
            states_labels = true;
        else if (name && strcmp(name, "overwrite") != 0 && strcmp(name, "output-order") != 0)
            fault_set(cx->fault, STATUS_USAGE,
                      "saving takes --overwrite, --output-order and --labels, not '%s'", name);
    }
    Request request;
    request_create(&request, operation_named("convert"), (const char *[]){"-"}, 1, settings,
                   &call.context->defaults, cx->fault);
    work_begin(cx, &result->request.command);
    call.context->warnings = (Notes){0};
    save(cx, result, path ? path : "", &request.command.files,
         (states_labels ? &request : &result->request)->command.settings.labels);
    account_note_save(result->account, call.context);
    work_end(cx);
    request_destroy(&request);
    return call_end(&call);
}
