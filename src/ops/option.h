/* An option: its name, the type of its value, and where that is stored. */
#pragma once

#include "ops/settings.h"

#include <stddef.h>

typedef enum {
    VALUE_NONE,           /* bool */
    VALUE_FILE,           /* const char * */
    VALUE_MATRIX,         /* an INPUT */
    VALUE_REAL_OR_MATRIX, /* an INPUT, or else a VALUE_REAL in the option's `number` */
    VALUE_DEVICE,         /* const char * */
    VALUE_TEXT,           /* const char * */
    VALUE_CHOICE,         /* an enum */
    VALUE_COUNT,          /* Index, from 1 */
    VALUE_COUNTS,         /* Counts, from 0 */
    VALUE_SIZE,           /* double, in bytes */
    VALUE_SEED,           /* uint64_t */
    VALUE_REAL,           /* double, not negative */
    VALUE_POSITIVE,       /* double */
    VALUE_POSITIVES,      /* Reals */
    VALUE_SCALAR          /* Scalar */
} ValueKind;

typedef struct {
    Index count; /* 0 if the option was not given */
    double *values;
} Reals;

/* One for each input, in the order of the command. */
typedef struct {
    Stated each[SOURCE_LIMIT];
} Counts;

typedef struct {
    enum { IN_NOTHING, IN_SETTINGS, IN_OWN, IN_INPUTS, IN_COMMAND } within;
    size_t offset;
} Field;

// clang-format off
/* A member of Settings; a member of the operation's own struct, at Settings.own; a place in Operands.sources. */
#define SETTING(member) {IN_SETTINGS, offsetof(Settings, member)}
#define OWN(Type, member) {IN_OWN, offsetof(Type, member)}
#define INPUT(place) {IN_INPUTS, place}
// clang-format on

enum {
    OPTION_INHERITED = 1,  /* given to `run` or to a context, it is the default for the operations there */
    OPTION_INCIDENTAL = 2, /* changing it does not put an output out of date */
    OPTION_OF_PROGRAM = 4, /* the library lacks it */
    OPTION_OF_CONTEXT = 8  /* in the library only a context takes it */
};

/* Operations may each have an option of the same name, but then all or none are switches. */
typedef struct {
    const char *name;
    ValueKind kind;
    const char *value; /* its name in the help; for a choice, the choices as "a|b|c" */
    Field field;
    const char *help;
    Field is_given;   /* a bool that says so; may be left out */
    Field number;     /* for VALUE_REAL_OR_MATRIX */
    int first_choice; /* the enum's value for the first choice */
    unsigned flags;
    char letter;
} Option;

static inline bool option_takes_matrix(const Option *option)
{
    return option->kind == VALUE_MATRIX || option->kind == VALUE_REAL_OR_MATRIX;
}
