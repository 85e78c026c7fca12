#include "ops/least_squares/design.h"

/* A single row serves as a right-hand side too. */
static bool is_turned(const Task *task, int operand)
{
    return operand == 0 ? task->settings->transpose : task_operand(task, 1)->rows != task->rows;
}

Status design_open(Task *task, const Design *design)
{
    Context *cx = task->cx;
    const Settings *settings = task->settings;
    const bool is_changed = settings->has_scale || settings->shift != 0 || task->added_diagonal ||
                            settings->triangle != TRIANGLE_BOTH;
    TRY(sink_require_space(cx, task->sink, task->type, task->result_entries));
    TRY(context_enter(cx, STAGE_READ));
    if (design->B.columns > 0)
        TRY(source_load(cx, task->sources[1], is_turned(task, 1), design->B));
    return is_changed ? task_load(task, design->A)
                      : source_load(cx, task->sources[0], is_turned(task, 0), design->A);
}

Status design_require_finite(Task *task, const Reduced *reduced)
{
    if (!reduced->is_spoiled)
        return STATUS_OK;
    const int operand = reduced->bad_column >= reduced->unknowns;
    const Index row = reduced->bad_row,
                column = reduced->bad_column - reduced->unknowns + (operand ? 0 : task->columns);
    const SourceInfo *info = task_operand(task, operand);
    const bool is_nan = isnan(creal(reduced->bad_value)) || isnan(cimag(reduced->bad_value));
    return fault_set(
        task->cx->fault, STATUS_INPUT,
        "%s has %s at %s; no result exists with it, so find its true value, or leave that observation out",
        info->name, is_nan ? "NaN" : "an infinity",
        (is_turned(task, operand) ? source_position(info, column, row) : source_position(info, row, column))
            .text);
}
