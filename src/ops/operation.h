/* The descriptor that stands beside each operation. The program, its help, jobs, C and Python know an
 * operation by this alone. command/catalog.c lists them. */
#pragma once

#include "ops/option.h"

typedef enum {
    SHAPE_MATRIX,
    SHAPE_VECTOR,
    SHAPE_AS_FIRST, /* a vector if that operand is one */
    SHAPE_AS_SECOND
} Shape;

typedef struct {
    const char *name; /* "/U" */
    Shape shape;
    bool is_unlabelled; /* no operand's labels belong to its entries */
} DatasetForm;

typedef struct Task Task;

enum { EXAMPLE_LIMIT = 4, OWN_OPTION_LIMIT = 12, EXCEPTION_LIMIT = 6, DATASET_FORM_LIMIT = 8 };

/* Each list ends at its first NULL, or with its array. */
typedef struct {
    const char *name;
    const char *operands; /* as in the help, which also counts them: "A B", "KIND X [Y]", "R.json..." */
    const char *operand_names[2];  /* in the library's messages, unless they are A and B */
    const char *words[WORD_LIMIT]; /* the names of the leading operands that are no matrices */
    const char *purpose, *details, *examples[EXAMPLE_LIMIT];

    const Option *options[OWN_OPTION_LIMIT]; /* its own, beside the common ones of command/options.c */
    const char *lacks[EXCEPTION_LIMIT];      /* common options that its traits would give it, by name */
    const char *also_takes[EXCEPTION_LIMIT]; /* and those that they would not */
    /* Local, and may be NULL. Refuses settings that contradict each other, before anything is read. */
    Status (*check_settings)(Fault *fault, Settings *settings);

    DatasetForm datasets[DATASET_FORM_LIMIT]; /* all that it may deliver, apart from those under /check */

    /* Of the first operand. */
    bool takes_factor; /* it may be a stored factorization */
    bool needs_square;
    bool uses_diagonal;     /* whatever the options, each row is paired with the column of the same number */
    bool allows_zero_rows;  /* or columns; otherwise they may be a sign of a damaged file */
    bool needs_same_labels; /* further operands that share some of its labels must share all */
    bool makes_matrix;      /* it is not the matrix whose diagonal --add-diagonal changes */
    bool generates;         /* it is gen:KIND:SIZE, from the two words */
    /* Of the second operand. */
    bool second_is_hermitian; /* so --triangle holds for it too, and it may be a stored Cholesky factor */
    /* Of the result. */
    bool gives_vector; /* otherwise it is as large as the first operand, until task_foresee */
    bool gives_factor; /* which `takes_factor` takes */
    bool needs_hdf5;   /* its main dataset is of no use alone */
    bool only_copies;  /* so it has no check */

    const char *program; /* kernels to build beside "support" while the input is read; may be NULL */
    /* Collective; operation_run calls it. NULL for the program's utilities, which compute nothing. */
    Status (*run)(Task *task);
} Operation;

/* NULL if it has none of that name. */
const DatasetForm *operation_dataset(const Operation *operation, const char *name);
int operation_word_count(const Operation *operation);

typedef struct {
    int least, most;
} Arity;

/* How many operands follow the words. */
Arity operation_arity(const Operation *operation);
