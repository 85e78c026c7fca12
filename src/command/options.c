#include "command/options.h"

#include "command/operation.h"

#include <assert.h>
#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define FIELD(member) offsetof(Command, member)

enum {
    SOLVERS = OP_SOLVE | OP_INVERSE,
    ECHELON_FORMS = OP_REF | OP_RREF,
    CHECKED =
        OP_CHOLESKY | OP_LU | SOLVERS | ECHELON_FORMS | OP_DFT | OP_EIGEN | OP_MULTIPLY | OP_GRAM | OP_KERNEL,
    READERS = CHECKED | OP_CONVERT,
    WRITERS = READERS | OP_GENERATE
};

const Option options[] = {
    {"output", VALUE_FILE, "FILE", FIELD(files.output), WRITERS | OP_REPORT, .letter = 'o',
     .help = "Write the result here: HDF5, or by its extension .mtx, .npy or .csv (the main dataset only).",
     .flags = OPTION_INCIDENTAL},
    {"keep", VALUE_TEXT, "NAME", FIELD(keep), WRITERS,
     .help = "In a job, keep the result on the devices for later steps, which name it kept:NAME.",
     .flags = OPTION_INCIDENTAL},
    {"overwrite", VALUE_NONE, NULL, FIELD(files.overwrite), OP_EVERY,
     .help = "Replace a file that lacks echelon's mark, as every .mtx, .npy and .csv does, or an output to "
             "which something was added. An input is never replaced.",
     .flags = OPTION_INHERITED | OPTION_INCIDENTAL},
    {"output-order", VALUE_CHOICE, "row|column", FIELD(files.output_order), WRITERS,
     .help = "How to store the result; column suits MATLAB, Julia, R and Fortran. Default: row.",
     .first_choice = ORDER_ROW},
    {"type", VALUE_CHOICE, "float32|float64|complex64|complex128", FIELD(settings.type), WRITERS | OP_RUN,
     .help = "The working type. Default: the input's; float64 for integers, text and generators.",
     .flags = OPTION_INHERITED},
    {"order", VALUE_CHOICE, "row|column", FIELD(files.order), READERS | OP_INSPECT,
     .help = "How an input without a writer's mark is stored. Default: row.", .first_choice = ORDER_ROW},
    {"header-rows", VALUE_COUNTS, "N[,N]", FIELD(files.header_rows), READERS | OP_INSPECT,
     .help =
         "So many lines of text, titles included, stand above the numbers: one value for all inputs, or one "
         "for each. Default: auto."},
    {"label-columns", VALUE_COUNTS, "N[,N]", FIELD(files.label_columns), READERS | OP_INSPECT,
     .help = "So many columns of text hold row labels: one value for all inputs, or one for each. Default: "
             "auto."},
    {"layout", VALUE_CHOICE, "table|triplets|flat", FIELD(files.layout), READERS | OP_INSPECT,
     .help =
         "How text holds the first matrix: a row in each line; lines of row, column and value; or its N^2 "
         "values by rows, after an optional N. Default: table."},
    {"labels", VALUE_NONE, NULL, FIELD(settings.labels), READERS,
     .help = "Write the operands' labels around a .csv or a printed result. HDF5 always keeps them."},
    {"by-position", VALUE_NONE, NULL, FIELD(settings.by_position), READERS,
     .help = "Pair rows and columns as they stand, whatever their labels."},
    {"triangle", VALUE_CHOICE, "upper|lower", FIELD(settings.triangle), READERS & ~(OP_DFT | OP_KERNEL),
     .help = "Read only this triangle of a Hermitian matrix.", .first_choice = TRIANGLE_UPPER},
    {"transpose", VALUE_NONE, NULL, FIELD(settings.transpose), WRITERS,
     .help = "Use the first matrix's transpose, not conjugated."},
    {"transpose-second", VALUE_NONE, NULL, FIELD(settings.transpose_second),
     OP_SOLVE | OP_MULTIPLY | OP_KERNEL, .help = "Use the second matrix's transpose, not conjugated."},
    {"scale", VALUE_SCALAR, "a", FIELD(settings.scale), WRITERS & ~OP_KERNEL,
     .help = "Use a A in place of the first matrix A; a may be complex, as in 1-2i."},
    {"shift", VALUE_SCALAR, "s", FIELD(settings.shift), WRITERS,
     .help = "Add s to the first matrix's diagonal, after --scale; s may be complex."},
    {"add-diagonal", VALUE_FILE, "V", FIELD(files.added_diagonal), READERS & ~OP_DFT,
     .help = "Add the vector V to the first matrix's diagonal, with --shift."},
    {"seed", VALUE_SEED, "N", FIELD(settings.seed), WRITERS,
     .help = "The seed of generated matrices; a second operand takes the next. Default: 1."},
    {"lower", VALUE_NONE, NULL, FIELD(settings.lower), OP_CHOLESKY,
     .help = "Write /L, where A = L L^H, in place of /U."},
    {"spd", VALUE_NONE, NULL, FIELD(settings.spd), SOLVERS,
     .help = "The matrix is Hermitian positive definite: go through Cholesky, in half the work."},
    {"jitter", VALUE_NONE, NULL, FIELD(settings.jitter), OP_CHOLESKY | SOLVERS,
     .help = "When Cholesky fails, retry with a growing shift of the diagonal, and say which was used."},
    {"mixed", VALUE_NONE, NULL, FIELD(settings.mixed), OP_SOLVE,
     .help = "Factor in single precision and refine to double; falls back by itself when that fails."},
    {"quadratic", VALUE_NONE, NULL, FIELD(settings.quadratic), OP_SOLVE,
     .help =
         "Write b^H A^-1 b for each column b of B, as /quadratic, for a positive definite A or its factor."},
    {"force", VALUE_NONE, NULL, FIELD(settings.force), SOLVERS,
     .help = "Write the result although the matrix is singular to working precision."},
    {"diagonal", VALUE_NONE, NULL, FIELD(settings.diagonal), OP_INVERSE,
     .help = "Write only the inverse's diagonal, as /diagonal."},
    {"tolerance", VALUE_REAL, "t", FIELD(settings.tolerance), ECHELON_FORMS | OP_EIGEN,
     .help = "For ref and rref, the size up to which a pivot counts as zero; for eigen, the relative "
             "accuracy."},
    {"max-iterations", VALUE_COUNT, "k", FIELD(settings.max_iterations), OP_EIGEN,
     .help = "Give up, with exit code 4, after this many iterations."},
    {"count", VALUE_COUNT, "k", FIELD(settings.count), OP_EIGEN,
     .help = "For a Hermitian matrix: the k eigenpairs of largest modulus, largest first."},
    {"inverse", VALUE_NONE, NULL, FIELD(settings.inverse), OP_DFT, .help = "The inverse transform."},
    {"axis", VALUE_CHOICE, "rows|columns|both", FIELD(settings.axis), OP_DFT,
     .help = "Transform each row, each column, or in two dimensions. Default: rows; a vector is one signal.",
     .first_choice = AXIS_ROWS},
    {"norm", VALUE_CHOICE, "backward|ortho|forward", FIELD(settings.norm), OP_DFT,
     .help = "Which direction is divided by the length, as in NumPy. Default: backward."},
    {"method", VALUE_CHOICE, "fft|direct", FIELD(settings.method), OP_DFT,
     .help = "The fast transform, or the product with the DFT matrix. Default: fft."},
    {"center", VALUE_NONE, NULL, FIELD(settings.center), OP_GRAM,
     .help = "Subtract from each column of X its mean, before any --transpose."},
    {"length", VALUE_TEXT, "l[,l...]", FIELD(settings.lengths), OP_KERNEL,
     .help = "Divide the coordinates by this length, or each by its own. Default: 1."},
    {"variance", VALUE_POSITIVE, "v", FIELD(settings.variance), OP_KERNEL | OP_SOLVE,
     .help = "The covariance of a point with itself. Default: 1. With --quadratic, write v - b^H A^-1 b, as "
             "/variance."},
    {"verify", VALUE_CHOICE, "probe|full|off", FIELD(settings.verify), CHECKED | OP_RUN,
     .help = "Check the result with random vectors, by its whole residual, or not at all. Default: probe.",
     .flags = OPTION_INHERITED},
    {"device", VALUE_DEVICE, "auto|gpu|cpu|LIST", FIELD(choice.devices), WRITERS | OP_RUN | OP_DEVICES,
     .help = "Which devices to use. LIST holds indices from `echelon devices`, such as 0,2, dealt out to a "
             "node's ranks in turn.",
     .flags = OPTION_INHERITED | OPTION_INCIDENTAL},
    {"kernels", VALUE_CHOICE, "auto|tensor|gpu|cpu|mma", FIELD(choice.family), WRITERS | OP_RUN | OP_DEVICES,
     .help = "Force a kernel family.", .flags = OPTION_INHERITED | OPTION_INCIDENTAL},
    {"arithmetic", VALUE_CHOICE, "auto|native|integer", FIELD(settings.arithmetic), CHECKED | OP_RUN,
     .help = "How large products are formed. auto takes the integer tensor cores where they are faster, and "
             "repeats the work natively if the check then fails.",
     .flags = OPTION_INHERITED},
    {"device-memory", VALUE_SIZE, "SIZE", FIELD(choice.budget.device_bytes), WRITERS | OP_RUN,
     .help = "The most device memory that a rank may use, as 500M or 20G. A larger job goes in slabs. "
             "Default: what the device has.",
     .flags = OPTION_INHERITED | OPTION_INCIDENTAL},
    {"scratch", VALUE_FILE, "DIR", FIELD(choice.budget.scratch), WRITERS | OP_RUN,
     .help = "Keep what the devices cannot hold in files there, and not in host memory. Each finished slab "
             "is then a checkpoint.",
     .flags = OPTION_INHERITED | OPTION_INCIDENTAL},
    {"block", VALUE_COUNT, "N", FIELD(settings.block), WRITERS | OP_RUN,
     .help = "Rows per block. The default depends on the size and the kind of device, and shrinks where "
             "memory is short.",
     .flags = OPTION_INHERITED},
    {"repeat", VALUE_COUNT, "N", FIELD(settings.repeat), CHECKED | OP_RUN,
     .help = "Time the computation N times after a warm-up, and report the median.",
     .flags = OPTION_INHERITED},
    {"resume", VALUE_NONE, NULL, FIELD(resume), WRITERS | OP_RUN,
     .help = "Go on after the last slab that is finished under --scratch. A job also skips the steps whose "
             "outputs are complete and whose inputs and options are unchanged.",
     .flags = OPTION_INHERITED | OPTION_INCIDENTAL},
    {"keep-going", VALUE_NONE, NULL, FIELD(keep_going), OP_RUN,
     .help = "After a step fails, go on with those that do not need its output. The exit code is the first "
             "failure's."},
    {"report", VALUE_FILE, "FILE", FIELD(report), OP_EVERY,
     .help = "Write the JSON report, on failure too; - is standard output.", .flags = OPTION_INCIDENTAL},
    {"trace", VALUE_FILE, "FILE", FIELD(trace), WRITERS | OP_RUN,
     .help = "Write each rank's kernels and messages as Chrome trace JSON, for Perfetto.",
     .flags = OPTION_INCIDENTAL},
    {"alone", VALUE_NONE, NULL, FIELD(alone), OP_EVERY,
     .help = "Run as one rank and never start MPI, as when a rank of another MPI program calls echelon.",
     .flags = OPTION_INCIDENTAL},
    {"quiet", VALUE_NONE, NULL, FIELD(quiet), OP_EVERY, .letter = 'q',
     .help = "Print only errors and warnings about the result.",
     .flags = OPTION_INHERITED | OPTION_INCIDENTAL},
    {"help", VALUE_NONE, NULL, FIELD(help), OP_EVERY, .letter = 'h',
     .help = "Show the help; after an operation, its options and examples."},
    {"version", VALUE_NONE, NULL, FIELD(version), OP_EVERY, .help = "Show the version."},
    {0}};

static_assert(COUNT_OF(options) <= OPTION_LIMIT, "Command.given needs a place for every option");

const Option *option_named(const char *name, size_t length)
{
    for (const Option *option = options; option->name; option++)
        if (strlen(option->name) == length && strncmp(option->name, name, length) == 0)
            return option;
    return NULL;
}

bool option_applies(const Option *option, const Operation *operation)
{
    return (option->operations & operation->id) != 0;
}

static bool parse_choice(const Option *option, const char *text, int *value)
{
    *value = option->first_choice;
    for (const char *choice = option->value; *choice; ++*value) {
        const size_t length = strcspn(choice, "|");
        if (strlen(text) == length && strncmp(choice, text, length) == 0)
            return true;
        choice += length + (choice[length] == '|');
    }
    return false;
}

static bool parse_unsigned(const char *text, uint64_t *value)
{
    char *end = NULL;
    errno = 0;
    *value = strtoull(text, &end, 10);
    return isdigit((unsigned char)*text) && !*end && errno == 0;
}

static bool parse_count(const char *text, Index *value)
{
    uint64_t count = 0;
    const bool valid = parse_unsigned(text, &count) && count >= 1 && count <= INT32_MAX;
    *value = valid ? (Index)count : 0;
    return valid;
}

static bool parse_counts(const char *text, Counts *counts)
{
    enum { DIGIT_LIMIT = 9 };
    static const char automatic[] = "auto";
    *counts = (Counts){0};
    for (size_t i = 0; i < COUNT_OF(counts->each); i++, text++) {
        const size_t digits = strspn(text, "0123456789");
        if (digits > DIGIT_LIMIT || (digits == 0 && strncmp(text, automatic, strlen(automatic)) != 0))
            return false;
        counts->each[i] = (Stated){digits > 0, strtol(text, NULL, 10)};
        text += digits > 0 ? digits : strlen(automatic);
        for (size_t other = 1; i == 0 && !*text && other < COUNT_OF(counts->each); other++)
            counts->each[other] = counts->each[0];
        if (*text != ',')
            return !*text;
    }
    return false;
}

static bool parse_real(const char *text, double *value)
{
    char *end = NULL;
    *value = strtod(text, &end);
    return end != text && !*end && isfinite(*value) && *value >= 0;
}

/* Bytes, or with a unit such as G, GB or GiB. */
static bool parse_size(const char *text, double *bytes)
{
    static const char units[] = "KMGT";
    const char *end = text + strspn(text, "0123456789.");
    char *parsed = NULL;
    *bytes = strtod(text, &parsed);
    if (parsed != end)
        return false;
    const char *unit = *end ? strchr(units, toupper((unsigned char)*end)) : NULL;
    if (unit) {
        *bytes = ldexp(*bytes, 10 * (int)(unit - units + 1));
        end += 1 + (end[1] == 'i');
    }
    return *bytes >= 1 && (!*end || strcasecmp(end, "B") == 0);
}

/* One signed term, such as -2, 1e-3i or +j. Returns where it ends, or NULL. */
static const char *parse_term(const char *text, double *value, bool *is_imaginary)
{
    char *end = NULL;
    *value = strtod(text, &end);
    const bool has_digits = end != text;
    if (!has_digits) {
        *value = *text == '-' ? -1 : 1;
        end += *text == '-' || *text == '+';
    }
    *is_imaginary = *end == 'i' || *end == 'j';
    return (has_digits || *is_imaginary) && isfinite(*value) ? end + *is_imaginary : NULL;
}

static bool parse_scalar(const char *text, Scalar *value)
{
    double first = 0, second = 0;
    bool is_imaginary = false;
    const char *rest = parse_term(text, &first, &is_imaginary);
    *value = is_imaginary ? first * I : first;
    if (!rest || !*rest)
        return rest != NULL;
    if (is_imaginary || (*rest != '+' && *rest != '-'))
        return false;
    rest = parse_term(rest, &second, &is_imaginary);
    *value += second * I;
    return rest && !*rest && is_imaginary;
}

static bool is_device_choice(const char *text)
{
    if (strcmp(text, "auto") == 0 || strcmp(text, "gpu") == 0 || strcmp(text, "cpu") == 0)
        return true;
    for (;; text++) {
        const size_t digits = strspn(text, "0123456789");
        text += digits;
        if (digits == 0 || *text != ',')
            return digits > 0 && !*text;
    }
}

/* Returns NULL, or what the value should have been. */
static const char *store(const Option *option, const char *text, void *field)
{
    switch (option->kind) {
    case VALUE_NONE:
        *(bool *)field = true;
        return NULL;
    case VALUE_FILE:
        *(const char **)field = *text ? text : NULL;
        return *text ? NULL : "a file name";
    case VALUE_TEXT:
        *(const char **)field = text;
        return NULL;
    case VALUE_DEVICE:
        *(const char **)field = text;
        return is_device_choice(text) ? NULL
                                      : "auto, gpu, cpu, or indices from `echelon devices` such as 0,2";
    case VALUE_CHOICE:
        return parse_choice(option, text, field) ? NULL : option->value;
    case VALUE_COUNT:
        return parse_count(text, field) ? NULL : "a whole number from 1 to 2147483647";
    case VALUE_COUNTS:
        return parse_counts(text, field) ? NULL
                                         : "a whole number or auto, or one for each input, such as 1,0";
    case VALUE_SIZE:
        return parse_size(text, field) ? NULL : "a size such as 500M or 20G, in powers of 1024";
    case VALUE_SEED:
        return parse_unsigned(text, field) ? NULL : "a whole number from 0 to 2^64 - 1";
    case VALUE_REAL:
        return parse_real(text, field) ? NULL : "a number that is not negative, such as 1e-8";
    case VALUE_POSITIVE:
        return parse_real(text, field) && *(double *)field > 0 ? NULL : "a positive number";
    case VALUE_SCALAR:
        return parse_scalar(text, field) ? NULL : "a finite number, such as -1, 1e-6 or 2+0.5i";
    }
    return NULL;
}

void option_store(const Option *option, const char *text, Command *command, Fault *fault)
{
    const char *expected = store(option, text, (char *)command + option->field);
    if (expected)
        fault_set(fault, STATUS_USAGE, "--%s takes %s, not '%s'", option->name, expected, text);
}
