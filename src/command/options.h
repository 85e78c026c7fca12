/* The one table of options, behind parsing, help, the man page, completion and the report's settings. */
#pragma once

#include "command/command.h"

typedef enum {
    VALUE_NONE,     /* bool */
    VALUE_FILE,     /* const char * */
    VALUE_DEVICE,   /* const char * */
    VALUE_TEXT,     /* const char * */
    VALUE_CHOICE,   /* an enum */
    VALUE_COUNT,    /* Index, from 1 */
    VALUE_COUNTS,   /* Counts, from 0 */
    VALUE_SIZE,     /* double, in bytes */
    VALUE_SEED,     /* uint64_t */
    VALUE_REAL,     /* double, not negative */
    VALUE_POSITIVE, /* double */
    VALUE_SCALAR    /* Scalar */
} ValueKind;

enum {
    OPTION_INHERITED = 1, /* given to `run`, it is the default for the steps */
    OPTION_INCIDENTAL = 2 /* changing it does not put an output out of date */
};

typedef struct {
    const char *name;
    ValueKind kind;
    const char *value;   /* its name in the help; for a choice, the choices as "a|b|c" */
    size_t field;        /* its offset in Command */
    unsigned operations; /* the set that it applies to */
    const char *help;
    unsigned flags;
    int first_choice; /* the enum's value for the first choice */
    char letter;
} Option;

/* Ends with a row whose name is NULL. */
extern const Option options[];

const Option *option_named(const char *name, size_t length);
bool option_applies(const Option *option, const Operation *operation);
/* Checks `text` and stores it in the option's field. */
void option_store(const Option *option, const char *text, Command *command, Fault *fault);
