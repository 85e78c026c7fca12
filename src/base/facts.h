/* What a run has to say: named results for the report and the output file, and lines of text. */
#pragma once

#include "base/fault.h"
#include "base/scalar.h"

typedef enum { FACT_REAL, FACT_INTEGER, FACT_BOOLEAN, FACT_PAIR, FACT_TEXT } FactKind;

typedef struct {
    const char *name; /* a literal, as is `text` */
    FactKind kind;
    double real[2]; /* FACT_REAL uses the first */
    Index integer;  /* also FACT_BOOLEAN */
    const char *text;
} Fact;

enum { FACT_LIMIT = 16, NOTE_LIMIT = 16, NOTE_SIZE = 1024 };

typedef struct {
    Fact items[FACT_LIMIT];
    int count;
} Facts;

/* Each replaces an earlier fact of the same name. */
void facts_set_real(Facts *facts, const char *name, double value);
void facts_set_integer(Facts *facts, const char *name, Index value);
void facts_set_boolean(Facts *facts, const char *name, bool value);
void facts_set_pair(Facts *facts, const char *name, double first, double second);
void facts_set_text(Facts *facts, const char *name, const char *text);

typedef struct {
    char lines[NOTE_LIMIT][NOTE_SIZE];
    int count;
    int lasting; /* so many of the first hold whatever becomes of the attempt that added them */
} Notes;

/* A line that is there already, or one past the limit, is dropped. */
void notes_add(Notes *notes, const char *format, ...) PRINTF_LIKE(2);
/* Drops the lines after the first `count`, except the lasting ones. */
void notes_take_back(Notes *notes, int count);
