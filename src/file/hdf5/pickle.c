#include "file/hdf5/pickle.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Every instruction takes a character and makes at most one value, so the pickle's length bounds all. */
typedef struct {
    Pickled *next_node;
    char *next_text;
    Pickled **stack, **memo; /* NULL on the stack is a mark */
    Index depth, capacity;
} Machine;

static Pickled *push(Machine *machine, Pickled value)
{
    value.next = NULL;
    *machine->next_node = value;
    return machine->stack[machine->depth++] = machine->next_node++;
}

static void add_member(Pickled *group, Pickled *member)
{
    *(group->last ? &group->last->next : &group->first) = member;
    group->last = member;
}

/* Python's raw-unicode-escape is Latin-1, and \uXXXX beyond it. Gives UTF-8, of at most twice the length. */
static const char *decode(Machine *machine, const char *at, const char *end)
{
    char *text = machine->next_text, *next = text;
    while (at < end) {
        const int wanted = *at != '\\' ? 0 : at[1] == 'u' ? 4 : at[1] == 'U' ? 8 : 0;
        const int digits = end - at >= 2 + wanted ? wanted : 0;
        char hex[9] = "";
        snprintf(hex, sizeof hex, "%.*s", digits, digits ? at + 2 : "");
        const unsigned long code = digits ? strtoul(hex, NULL, 16) : (unsigned char)*at;
        const int tail = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
        *next++ = (char)(code == 0 ? ' ' : (tail ? 0xFF80U >> tail : 0) | code >> 6 * tail);
        for (int i = tail - 1; i >= 0; i--)
            *next++ = (char)(0x80 | (code >> 6 * i & 0x3F));
        at += digits ? 2 + digits : 1;
    }
    *next++ = '\0';
    machine->next_text = next;
    return text;
}

static bool gather_from_mark(Machine *machine)
{
    Index mark = machine->depth - 1;
    while (mark >= 0 && machine->stack[mark])
        mark--;
    if (mark < 0)
        return false;
    Pickled group = {.kind = PICKLED_GROUP, .text = ""};
    for (Index i = mark + 1; i < machine->depth; i++)
        add_member(&group, machine->stack[i]);
    machine->depth = mark;
    return push(machine, group);
}

/* Takes off `count` values, which stay readable just above the top. Gives the one under them, or NULL. */
static Pickled *pop(Machine *machine, int count)
{
    for (int i = 0; i <= count; i++)
        if (machine->depth <= i || !machine->stack[machine->depth - 1 - i])
            return NULL;
    machine->depth -= count;
    return machine->stack[machine->depth - 1];
}

static bool run_plain(Machine *machine, char code)
{
    Pickled *target = strchr("aRbs", code) ? pop(machine, code == 's' ? 2 : 1) : NULL;
    Pickled *const *popped = machine->stack + machine->depth;
    switch (code) {
    case '(':
        machine->stack[machine->depth++] = NULL;
        return true;
    case 'N':
        return push(machine, (Pickled){.kind = PICKLED_NONE, .text = ""});
    case 'l':
    case 't':
    case 'd':
        return gather_from_mark(machine);
    case 'a':
    case 's':
        for (int i = 0; target && i <= (code == 's'); i++)
            add_member(target, popped[i]);
        return target;
    case 'R':
        if (!target)
            return false;
        machine->depth--;
        return push(machine,
                    (Pickled){PICKLED_OBJECT, target->text, popped[0]->first, popped[0]->last, NULL});
    case 'b': /* an object's state, which is not needed */
        return target;
    default:
        return false;
    }
}

static bool run_with_line(Machine *machine, char code, const char *line, const char *end)
{
    if (code == 'p' || code == 'g') {
        const Index place = strtoll(line, NULL, 10);
        if (place < 0 || place >= machine->capacity)
            return false;
        return code == 'p'            ? (machine->memo[place] = pop(machine, 0))
               : machine->memo[place] ? push(machine, *machine->memo[place])
                                      : NULL;
    }
    const char *text = decode(machine, line, end - (code == 'L' && end[-1] == 'L'));
    if (code == 'I' && text[0] == '0' && text[1])
        text = text[1] == '1' ? "True" : "False";
    const PickledKind kind = code == 'V' ? PICKLED_TEXT : code == 'c' ? PICKLED_OBJECT : PICKLED_NUMBER;
    return push(machine, (Pickled){.kind = kind, .text = text});
}

static const Pickled *run(Machine *machine, const char *at)
{
    while (*at && *at != '.') {
        const char code = *at++;
        if (!strchr("VILFcpg", code)) {
            if (!run_plain(machine, code))
                return NULL;
            continue;
        }
        const char *end = strchr(at, '\n');
        if (end && code == 'c') /* past the module's name */
            end = strchr(at = end + 1, '\n');
        if (!end || !run_with_line(machine, code, at, end))
            return NULL;
        at = end + 1;
    }
    return *at && !at[1] && machine->depth == 1 ? machine->stack[0] : NULL;
}

Pickle pickle_parse(Fault *fault, const char *text)
{
    const Index capacity = (Index)strlen(text) + 1;
    Pickle pickle = {NULL, allocate(fault, capacity, sizeof(Pickled)), allocate(fault, capacity, 2)};
    Pickled **places = (Pickled **)allocate(fault, 2 * capacity, sizeof(Pickled *));
    if (pickle.nodes && pickle.texts && places)
        pickle.root =
            run(&(Machine){pickle.nodes, pickle.texts, places, places + capacity, 0, capacity}, text);
    free((void *)places);
    return pickle;
}

void pickle_destroy(Pickle *pickle)
{
    free(pickle->nodes);
    free(pickle->texts);
    *pickle = (Pickle){0};
}

const Pickled *pickled_member(const Pickled *value, int place)
{
    const Pickled *member = value ? value->first : NULL;
    while (member && place-- > 0)
        member = member->next;
    return member;
}

const Pickled *pickled_entry(const Pickled *dictionary, const char *key)
{
    for (const Pickled *at = pickled_member(dictionary, 0); at && at->next; at = at->next->next)
        if (at->kind == PICKLED_TEXT && strcmp(at->text, key) == 0)
            return at->next;
    return NULL;
}

bool pickled_is_object(const Pickled *value, const char *name)
{
    return value && value->kind == PICKLED_OBJECT && strcmp(value->text, name) == 0;
}

bool pickled_integer(const Pickled *value, int *number)
{
    if (!value || value->kind != PICKLED_NUMBER)
        return false;
    char *end;
    const long whole = strtol(value->text, &end, 10);
    *number = (int)whole;
    return !*end && whole >= INT_MIN && whole <= INT_MAX;
}
