#include "base/facts.h"

#include <assert.h>
#include <stdarg.h>
#include <string.h>

static void facts_set(Facts *facts, Fact fact)
{
    int at = 0;
    while (at < facts->count && strcmp(facts->items[at].name, fact.name) != 0)
        at++;
    assert(at < FACT_LIMIT);
    facts->items[at] = fact;
    facts->count += at == facts->count;
}

void facts_set_real(Facts *facts, const char *name, double value)
{
    facts_set(facts, (Fact){.name = name, .kind = FACT_REAL, .real = {value}});
}

void facts_set_integer(Facts *facts, const char *name, Index value)
{
    facts_set(facts, (Fact){.name = name, .kind = FACT_INTEGER, .integer = value});
}

void facts_set_boolean(Facts *facts, const char *name, bool value)
{
    facts_set(facts, (Fact){.name = name, .kind = FACT_BOOLEAN, .integer = value});
}

void facts_set_pair(Facts *facts, const char *name, double first, double second)
{
    facts_set(facts, (Fact){.name = name, .kind = FACT_PAIR, .real = {first, second}});
}

void facts_set_text(Facts *facts, const char *name, const char *text)
{
    facts_set(facts, (Fact){.name = name, .kind = FACT_TEXT, .text = text});
}

void notes_add(Notes *notes, const char *format, ...)
{
    if (notes->count == NOTE_LIMIT)
        return;
    char *line = notes->lines[notes->count];
    va_list arguments;
    va_start(arguments, format);
    message_vformat(line, NOTE_SIZE, format, arguments);
    va_end(arguments);
    for (int i = 0; i < notes->count; i++)
        if (strcmp(notes->lines[i], line) == 0)
            return;
    notes->count++;
}

void notes_take_back(Notes *notes, int count)
{
    notes->count = (int)index_min(notes->count, index_max(count, notes->lasting));
}
