#include "command/catalog.h"

#include "command/options.h"

#include <stdio.h>
#include <string.h>

/* In the order of the help. X(name) stands for the descriptor operation_name in ops/. */
// clang-format off
#define EACH_OPERATION(X) \
    X(cholesky) \
    X(lu) \
    X(solve) \
    X(inverse) \
    X(ref) \
    X(rref) \
    X(qr) \
    X(lstsq) \
    X(predict) \
    X(dft) \
    X(eigh) \
    X(svd) \
    X(eigen) \
    X(multiply) \
    X(gram) \
    X(kernel) \
    X(generate) \
    X(convert)
// clang-format on

#define DECLARE(name) extern const Operation operation_##name;
#define ADDRESS(name) &operation_##name,

EACH_OPERATION(DECLARE)

const Operation *const operations[] = {EACH_OPERATION(ADDRESS) & utility_run, &utility_inspect,
                                       &utility_devices, &utility_report, NULL};

const Operation utility_run = {
    .name = "run",
    .operands = "FILE.job",
    .purpose = "run the steps of a job file",
    .details = "A job file has one command per line, as typed after `echelon`, with shell-like quotes, # "
               "comments and \\ continuation. Every line is checked before the first runs. Options that "
               "steps also take are their defaults.",
    .examples = {"echelon run kriging.job", "mpirun -n 4 echelon run kriging.job --resume --report run.json"},
    .also_takes = {"keep-going", "trace"}};

const Operation utility_inspect = {.name = "inspect",
                                   .operands = "FILE",
                                   .purpose = "list the matrices in a file",
                                   .details = "Shows each one's name, shape, type, writer and storage order.",
                                   .examples = {"echelon inspect model.mat"},
                                   .also_takes = {"order", "header-rows", "label-columns", "layout"}};

const Operation utility_devices = {
    .name = "devices",
    .operands = "",
    .purpose = "list the OpenCL devices, and each rank's choice",
    .details = "Run it under the launcher and with the --device that the real job will have.",
    .examples = {"echelon devices", "mpirun -n 4 echelon devices --device gpu"},
    .also_takes = {"device", "kernels"}};

const Operation utility_report = {
    .name = "report",
    .operands = "R.json...",
    .purpose = "draw a page of charts from reports",
    .details = "Writes one self-contained HTML page: time by phase and rank and, given several runs, rate "
               "against size and speed-up against ranks.",
    .examples = {"echelon report run.json -o run.html", "echelon report ranks-*.json -o scaling.html"},
    .also_takes = {"output"}};

const Operation *operation_named(const char *name)
{
    for (int i = 0; operations[i]; i++)
        if (strcmp(operations[i]->name, name) == 0)
            return operations[i];
    return NULL;
}

static NameList list_operations(const char *name, const Option *very)
{
    const char *names[COUNT_OF(operations)];
    int count = 0;
    for (int i = 0; operations[i]; i++) {
        const Option *taken = name ? option_named(operations[i], name, strlen(name)) : NULL;
        if (very ? taken == very : name ? taken != NULL : operations[i]->run != NULL)
            names[count++] = operations[i]->name;
    }
    NameList list = {""};
    for (int i = 0; i < count; i++) {
        const size_t used = strlen(list.text);
        snprintf(list.text + used, sizeof list.text - used, "%s%s",
                 i == 0          ? ""
                 : i + 1 < count ? ", "
                                 : " and ",
                 names[i]);
    }
    return list;
}

NameList operations_taking(const char *option)
{
    return list_operations(option, NULL);
}

NameList operations_sharing(const Option *option)
{
    return list_operations(option->name, option);
}
