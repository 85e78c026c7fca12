/* What an operation is asked to do, and what it has to report. A zeroed field is the default. */
#pragma once

#include "base/facts.h"
#include "base/storage.h"
#include "local/product/product.h"
#include "matrix/source.h"
#include "operand/sink.h"

typedef enum { VERIFY_PROBE, VERIFY_FULL, VERIFY_OFF } Verify;

enum { WORD_LIMIT = 2 };

/* The options that code of several operations reads. Those of one operation alone are in `own`. */
typedef struct {
    const char *words[WORD_LIMIT]; /* see Operation */
    const void *own;               /* the operation's struct, whose members its options name with OWN */
    Triangle triangle;             /* of a Hermitian matrix */
    Triangle triangular;           /* the first operand is this triangle of what is stored */
    bool has_type, has_scale, has_tolerance;
    ScalarType type;
    Scalar scale, shift;
    double tolerance, variance;
    uint64_t seed; /* the caller sets the default, 1 */
    bool transpose, transpose_second, by_position, center, unit_diagonal;
    bool adjoint, adjoint_second; /* each also sets its transpose */
    bool lower, spd, jitter, mixed, force, diagonal, quadratic, pseudo;
    bool labels; /* a preview shows them */
    bool plans_only;
    Verify verify;
    Arithmetic arithmetic;
    Index block, depth, repeat;
} Settings;

/* The places of the inputs: two operands, the vector of --add-diagonal, and an operation's own options. */
enum { ADDED_DIAGONAL = 2, OWN_INPUTS, SOURCE_LIMIT = OWN_INPUTS + 4 };

/* They stay the caller's. */
typedef struct {
    Source *sources[SOURCE_LIMIT]; /* NULL for those not given */
    Sink *sink;                    /* NULL keeps only a small result, as a preview */
} Operands;

typedef struct {
    bool ran, passed;
    Verify kind;
    double ratio, limit;
    bool has_max_deviation;
    double max_deviation;
} Check;

enum { PREVIEW_LIMIT = 13, PREVIEW_LABEL_SIZE = 40 };

/* A result small enough to print. */
typedef struct {
    const char *name; /* NULL if there is none */
    ScalarType type;
    Index rows, columns;
    Scalar values[PREVIEW_LIMIT * PREVIEW_LIMIT];
    char row_labels[PREVIEW_LIMIT][PREVIEW_LABEL_SIZE],
        column_labels[PREVIEW_LIMIT][PREVIEW_LABEL_SIZE]; /* or empty */
} Preview;

enum { SAMPLE_LIMIT = 128 };

/* Enough of a sorted list of values to plot it. */
typedef struct {
    const char *name; /* a literal; NULL if there is none */
    int count;
    Index numbers[SAMPLE_LIMIT]; /* in the whole spectrum, from 1 */
    double values[SAMPLE_LIMIT];
} SpectrumSample;

/* What --plan found. */
typedef struct {
    bool is_made;
    Arithmetic arithmetic;             /* under ARITHMETIC_AUTO the entries have the last word */
    double device_bytes, stored_bytes; /* on this rank's device, and in its backing store */
    DatasetShape results[SHAPE_LIMIT]; /* the main one first */
    KeptHome home;                     /* of that one, with --keep */
} DryRun;

/* Filled in as far as the operation got. Rank 0's is reported. */
typedef struct {
    Index rows, columns, block, depth; /* 0 until the first operand is open */
    ScalarType type;
    bool is_integer; /* the arithmetic of its large products */
    double flops;    /* the textbook count */
    Facts result;
    Check check;
    Notes inputs;        /* a line for each operand */
    Notes remarks;       /* further lines for the summary */
    Preview previews[6]; /* of the first datasets */
    SpectrumSample spectrum;
    DryRun dry_run;
} Outcome;
