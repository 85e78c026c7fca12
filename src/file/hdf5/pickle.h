/* Python's pickles of protocol 0, in which PyTables keeps attributes. They are parsed, and nothing is run. */
#pragma once

#include "base/fault.h"

typedef enum { PICKLED_NONE, PICKLED_TEXT, PICKLED_NUMBER, PICKLED_GROUP, PICKLED_OBJECT } PickledKind;

/* A group is a list, a tuple, or a dictionary's keys and values in turn. An object has its class's or
 * maker's name for a text, and that call's arguments for members. A number is spelled as Python prints it. */
typedef struct Pickled {
    PickledKind kind;
    const char *text;
    struct Pickled *first, *last, *next;
} Pickled;

typedef struct {
    const Pickled *root; /* NULL if it is no such pickle */
    Pickled *nodes;
    char *texts;
} Pickle;

Pickle pickle_parse(Fault *fault, const char *text);
void pickle_destroy(Pickle *pickle);

/* All accept NULL, and those that find a value give NULL for none. */
const Pickled *pickled_member(const Pickled *value, int place);
const Pickled *pickled_entry(const Pickled *dictionary, const char *key);
bool pickled_is_object(const Pickled *value, const char *name);
/* False unless it is a whole number that fits an int. */
bool pickled_integer(const Pickled *value, int *number);
