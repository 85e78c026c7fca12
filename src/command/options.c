#include "command/options.h"

#include "command/catalog.h"
#include "command/command.h"

#include <assert.h>
#include <string.h>

// clang-format off
#define COMMAND(member) {IN_COMMAND, offsetof(Command, member)}
// clang-format on

/* Which operations take a common option, unless their descriptors say otherwise. `run` takes the inherited
 * ones. */
typedef enum { FOR_EVERY, FOR_COMPUTING, FOR_READING, FOR_TWO_OPERANDS, FOR_CHECKED, FOR_NONE } Scope;

typedef struct {
    Scope scope;
    Option option;
} Common;

/* These stand before an operation's own. The order is also part of the fingerprints in outputs. */
static const Common on_data[] = {
    {FOR_COMPUTING,
     {"output", VALUE_FILE, "FILE", COMMAND(files.output), .letter = 'o',
      .help = "Write the result here: HDF5, or by its extension .mtx, .npy or .csv (the main dataset only).",
      .flags = OPTION_INCIDENTAL}},
    {FOR_COMPUTING,
     {"keep", VALUE_TEXT, "NAME", COMMAND(keep),
      .help = "In a job, keep the result on the devices for later steps, which name it kept:NAME.",
      .flags = OPTION_INCIDENTAL | OPTION_OF_PROGRAM}},
    {FOR_EVERY,
     {"overwrite", VALUE_NONE, NULL, COMMAND(files.overwrite),
      .help = "Replace a file that lacks echelon's mark, as every .mtx, .npy and .csv does, or an output to "
              "which something was added. An input is never replaced.",
      .flags = OPTION_INHERITED | OPTION_INCIDENTAL}},
    {FOR_COMPUTING,
     {"output-order", VALUE_CHOICE, "row|column", COMMAND(files.output_order),
      .help = "How to store the result; column suits MATLAB, Julia, R and Fortran. Default: row.",
      .first_choice = ORDER_ROW}},
    {FOR_COMPUTING,
     {"type", VALUE_CHOICE, "float32|float64|complex64|complex128", SETTING(type),
      .help = "The working type. Default: the input's; float64 for integers, text and generators.",
      .flags = OPTION_INHERITED, .is_given = SETTING(has_type)}},
    {FOR_READING,
     {"order", VALUE_CHOICE, "row|column", COMMAND(files.order),
      .help = "How an input without a writer's mark is stored. Default: row.", .first_choice = ORDER_ROW}},
    {FOR_READING,
     {"header-rows", VALUE_COUNTS, "N[,N]", COMMAND(files.header_rows),
      .help = "So many lines of text, titles included, stand above the numbers: one value for all inputs, or "
              "one for each. Default: auto."}},
    {FOR_READING,
     {"label-columns", VALUE_COUNTS, "N[,N]", COMMAND(files.label_columns),
      .help = "So many columns of text hold row labels: one value for all inputs, or one for each. Default: "
              "auto."}},
    {FOR_READING,
     {"layout", VALUE_CHOICE, "table|triplets|flat", COMMAND(files.layout),
      .help = "How text holds the first matrix: a row in each line; lines of row, column and value; or its "
              "N^2 values by rows, after an optional N. Default: table.",
      .is_given = COMMAND(files.is_layout_stated)}},
    {FOR_READING,
     {"labels", VALUE_NONE, NULL, SETTING(labels),
      .help = "Write the operands' labels around a .csv or a printed result. HDF5 always keeps them."}},
    {FOR_READING,
     {"by-position", VALUE_NONE, NULL, SETTING(by_position),
      .help = "Pair rows and columns as they stand, whatever their labels."}},
    {FOR_READING,
     {"triangle", VALUE_CHOICE, "upper|lower", SETTING(triangle),
      .help = "Read only this triangle of a Hermitian matrix.", .first_choice = TRIANGLE_UPPER}},
    {FOR_COMPUTING,
     {"transpose", VALUE_NONE, NULL, SETTING(transpose),
      .help = "Use the first matrix's transpose, not conjugated."}},
    {FOR_TWO_OPERANDS,
     {"transpose-second", VALUE_NONE, NULL, SETTING(transpose_second),
      .help = "Use the second matrix's transpose, not conjugated."}},
    {FOR_COMPUTING,
     {"adjoint", VALUE_NONE, NULL, SETTING(adjoint), .help = "Use the first matrix's conjugate transpose."}},
    {FOR_TWO_OPERANDS,
     {"adjoint-second", VALUE_NONE, NULL, SETTING(adjoint_second),
      .help = "Use the second matrix's conjugate transpose."}},
    {FOR_COMPUTING,
     {"scale", VALUE_SCALAR, "a", SETTING(scale),
      .help = "Use a A in place of the first matrix A; a may be complex, as in 1-2i.",
      .is_given = SETTING(has_scale)}},
    {FOR_COMPUTING,
     {"shift", VALUE_SCALAR, "s", SETTING(shift),
      .help = "Add s to the first matrix's diagonal, after --scale; s may be complex."}},
    {FOR_READING,
     {"add-diagonal", VALUE_MATRIX, "V", INPUT(ADDED_DIAGONAL),
      .help = "Add the vector V to the first matrix's diagonal, with --shift."}},
    {FOR_COMPUTING,
     {"seed", VALUE_SEED, "N", SETTING(seed),
      .help = "The seed of generated matrices; a second operand takes the next. Default: 1."}},
};

/* And these after them. */
static const Common on_execution[] = {
    {FOR_CHECKED,
     {"verify", VALUE_CHOICE, "probe|full|off", SETTING(verify),
      .help = "Check the result with random vectors, by its whole residual, or not at all. Default: probe.",
      .flags = OPTION_INHERITED}},
    {FOR_COMPUTING,
     {"device", VALUE_DEVICE, "auto|gpu|cpu|LIST", COMMAND(choice.devices),
      .help = "Which devices to use. LIST holds indices from `echelon devices`, such as 0,2, which a node's "
              "ranks take in turn.",
      .flags = OPTION_INHERITED | OPTION_INCIDENTAL | OPTION_OF_CONTEXT}},
    {FOR_COMPUTING,
     {"kernels", VALUE_CHOICE, "auto|tensor|gpu|cpu|mma", COMMAND(choice.family),
      .help = "Force a kernel family.", .flags = OPTION_INHERITED | OPTION_INCIDENTAL | OPTION_OF_CONTEXT}},
    {FOR_CHECKED,
     {"arithmetic", VALUE_CHOICE, "auto|native|integer", SETTING(arithmetic),
      .help = "How large products are formed. auto takes the integer tensor cores where they are faster, and "
              "repeats the work natively if the check then fails.",
      .flags = OPTION_INHERITED}},
    {FOR_COMPUTING,
     {"device-memory", VALUE_SIZE, "SIZE", COMMAND(choice.budget.device_bytes),
      .help = "The most device memory that a rank may use, as 500M or 20G. A larger job goes in slabs. "
              "Default: what the device has.",
      .flags = OPTION_INHERITED | OPTION_INCIDENTAL}},
    {FOR_COMPUTING,
     {"scratch", VALUE_FILE, "DIR", COMMAND(choice.budget.scratch),
      .help = "Keep what the devices cannot hold in files there, and not in host memory. Each finished slab "
              "is then a checkpoint.",
      .flags = OPTION_INHERITED | OPTION_INCIDENTAL}},
    {FOR_COMPUTING,
     {"block", VALUE_COUNT, "N", SETTING(block),
      .help = "Rows per block. The default depends on the size and the kind of device, and shrinks where "
              "memory is short.",
      .flags = OPTION_INHERITED}},
    {FOR_CHECKED,
     {"depth", VALUE_COUNT, "N", SETTING(depth),
      .help = "The rows or columns that one update of the rest of the matrix takes at once; a multiple of "
              "--block. Default: --block if that is given, and otherwise what suits the size and the device.",
      .flags = OPTION_INHERITED}},
    {FOR_CHECKED,
     {"repeat", VALUE_COUNT, "N", SETTING(repeat),
      .help = "Time the computation N times after a warm-up, and report the median.",
      .flags = OPTION_INHERITED}},
    {FOR_COMPUTING,
     {"resume", VALUE_NONE, NULL, COMMAND(resume),
      .help = "Go on after the last slab that is finished under --scratch. A job also skips the steps whose "
              "outputs are complete and whose inputs and options are unchanged.",
      .flags = OPTION_INHERITED | OPTION_INCIDENTAL | OPTION_OF_PROGRAM}},
    {FOR_COMPUTING,
     {"plan", VALUE_NONE, NULL, SETTING(plans_only),
      .help = "Print the block, depth, arithmetic, slabs and each rank's memory, and compute nothing.",
      .flags = OPTION_INHERITED | OPTION_OF_PROGRAM}},
    {FOR_NONE,
     {"keep-going", VALUE_NONE, NULL, COMMAND(keep_going),
      .help = "After a step fails, go on with those that do not need its output. The exit code is the first "
              "failure's.",
      .flags = OPTION_OF_PROGRAM}},
    {FOR_EVERY,
     {"report", VALUE_FILE, "FILE", COMMAND(report),
      .help = "Write the JSON report, on failure too; - is standard output.",
      .flags = OPTION_INCIDENTAL | OPTION_OF_PROGRAM}},
    {FOR_COMPUTING,
     {"trace", VALUE_FILE, "FILE", COMMAND(trace),
      .help = "Write each rank's kernels and messages as Chrome trace JSON, for Perfetto.",
      .flags = OPTION_INCIDENTAL | OPTION_OF_PROGRAM}},
    {FOR_EVERY,
     {"alone", VALUE_NONE, NULL, COMMAND(alone),
      .help = "Run as one rank and never start MPI, as when a rank of another MPI program calls echelon.",
      .flags = OPTION_INCIDENTAL | OPTION_OF_PROGRAM}},
    {FOR_EVERY,
     {"quiet", VALUE_NONE, NULL, COMMAND(quiet), .letter = 'q',
      .help = "Print only errors and warnings about the result.",
      .flags = OPTION_INHERITED | OPTION_INCIDENTAL}},
    {FOR_EVERY,
     {"help", VALUE_NONE, NULL, COMMAND(help), .letter = 'h',
      .help = "Show the help; after an operation, its options and examples.", .flags = OPTION_OF_PROGRAM}},
    {FOR_EVERY,
     {"version", VALUE_NONE, NULL, COMMAND(version), .help = "Show the version.",
      .flags = OPTION_OF_PROGRAM}},
};

static bool is_among(const char *name, const char *const names[EXCEPTION_LIMIT])
{
    for (int i = 0; i < EXCEPTION_LIMIT && names[i]; i++)
        if (strcmp(names[i], name) == 0)
            return true;
    return false;
}

/* An adjoint goes with its transpose. */
static bool is_lacking(const char *name, const Operation *operation)
{
    return is_among(name, operation->lacks) ||
           (strcmp(name, "adjoint") == 0 && is_among("transpose", operation->lacks)) ||
           (strcmp(name, "adjoint-second") == 0 && is_among("transpose-second", operation->lacks));
}

static bool applies(const Common *common, const Operation *operation)
{
    if (!operation || common->scope == FOR_EVERY || is_among(common->option.name, operation->also_takes))
        return true;
    if (!operation->run)
        return operation == &utility_run && common->option.flags & OPTION_INHERITED;
    const int operands = operation_arity(operation).most;
    const bool is_in_scope[FOR_NONE + 1] = {[FOR_COMPUTING] = true,
                                            [FOR_READING] = operands >= 1,
                                            [FOR_TWO_OPERANDS] = operands >= 2,
                                            [FOR_CHECKED] = !operation->only_copies};
    return is_in_scope[common->scope] && !is_lacking(common->option.name, operation);
}

/* After its last namesake, or else at the end; but only once. */
static void add(Options *options, const Option *option)
{
    int count = 0, at = -1;
    for (; options->each[count]; count++) {
        if (options->each[count] == option)
            return;
        if (strcmp(options->each[count]->name, option->name) == 0)
            at = count + 1;
    }
    assert(count < OPTION_LIMIT);
    for (; at >= 0 && count > at; count--)
        options->each[count] = options->each[count - 1];
    options->each[count] = option;
}

static void add_common(Options *options, const Operation *operation, const Common *table, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (applies(&table[i], operation))
            add(options, &table[i].option);
}

static void add_own(Options *options, const Operation *operation)
{
    for (int i = 0; i < OWN_OPTION_LIMIT && operation->options[i]; i++)
        add(options, operation->options[i]);
}

Options options_of(const Operation *operation)
{
    Options options = {0};
    add_common(&options, operation, on_data, COUNT_OF(on_data));
    if (operation)
        add_own(&options, operation);
    for (int i = 0; !operation && operations[i]; i++)
        add_own(&options, operations[i]);
    add_common(&options, operation, on_execution, COUNT_OF(on_execution));
    return options;
}

const Option *option_named(const Operation *operation, const char *name, size_t length)
{
    const Options options = options_of(operation);
    for (const Option *const *option = options.each; *option; option++)
        if (strlen((*option)->name) == length && strncmp((*option)->name, name, length) == 0)
            return *option;
    return NULL;
}

bool option_is_universal(const Option *option)
{
    for (int i = 0; operations[i]; i++)
        if (option_named(operations[i], option->name, strlen(option->name)) != option)
            return false;
    return true;
}
