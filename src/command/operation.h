/* The one table of operations. */
#pragma once

#include "command/command.h"

/* Bits, so that an option can name a set of them. */
typedef enum {
    OP_CHOLESKY = 1 << 0,
    OP_LU = 1 << 1,
    OP_SOLVE = 1 << 2,
    OP_INVERSE = 1 << 3,
    OP_REF = 1 << 4,
    OP_RREF = 1 << 5,
    OP_DFT = 1 << 6,
    OP_EIGEN = 1 << 7,
    OP_GENERATE = 1 << 8,
    OP_CONVERT = 1 << 9,
    OP_RUN = 1 << 10,
    OP_INSPECT = 1 << 11,
    OP_DEVICES = 1 << 12,
    OP_REPORT = 1 << 13,
    OP_MULTIPLY = 1 << 14,
    OP_GRAM = 1 << 15,
    OP_KERNEL = 1 << 16,
    OP_EVERY = (1 << 17) - 1
} OperationId;

enum { ONE_OR_MORE = -1, EXAMPLE_LIMIT = 4 };

struct Operation {
    OperationId id;
    const char *name, *operands;
    int operand_count;
    /* NULL for those that need no device. */
    Status (*compute)(Context *cx, const Settings *settings, const Operands *operands, Outcome *outcome);
    const char *purpose, *details;
    const char *examples[EXAMPLE_LIMIT];
    int optional_operands; /* beyond operand_count */
};

/* Ends with a row whose name is NULL. */
extern const Operation operations[];

static inline bool command_is(const Command *command, OperationId id)
{
    return command->operation && command->operation->id == id;
}

const Operation *operation_named(const char *name);
/* The names of those in `set`, as "a, b and c". */
void operation_list(unsigned set, char *text, size_t size);
