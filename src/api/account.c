/* The facts of a result, which are the same on every rank, or of a failure: numbers and texts by name. */
#include "api/internal.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { ENTRY_LIMIT = 2 * FACT_LIMIT + 32, NAME_SIZE = 48 };

typedef struct {
    char name[NAME_SIZE];
    double number;
    bool is_integer;
    const char *text; /* NULL for a number */
} Entry;

typedef struct Text {
    struct Text *older;
    char letters[];
} Text;

struct Account {
    Text *texts; /* all that were ever given out */
    Entry entries[ENTRY_LIMIT], *save_warnings;
    int count;
};

static Entry *add_number(Account *account, const char *name, const char *suffix, double number)
{
    Entry *entry = &account->entries[account->count++];
    snprintf(entry->name, sizeof entry->name, "%s%s", name, suffix);
    entry->number = number;
    return entry;
}

const char *account_hold_text(Account *account, Fault *fault, const char *letters)
{
    for (const Text *text = account->texts; text; text = text->older)
        if (strcmp(text->letters, letters) == 0)
            return text->letters;
    Text *text = allocate(fault, 1, sizeof *text + strlen(letters) + 1);
    if (!text)
        return "";
    text->older = account->texts;
    account->texts = text;
    return memcpy(text->letters, letters, strlen(letters) + 1);
}

static void add_text(Account *account, Fault *fault, const char *name, const char *text)
{
    add_number(account, name, "", 0)->text = account_hold_text(account, fault, text);
}

static void add_fact(Account *account, Fault *fault, const Fact *fact)
{
    if (fact->kind == FACT_TEXT) {
        add_text(account, fault, fact->name, fact->text);
    } else if (fact->kind == FACT_PAIR) {
        add_number(account, fact->name, "[0]", fact->real[0]);
        add_number(account, fact->name, "[1]", fact->real[1]);
    } else {
        add_number(account, fact->name, "", fact->kind == FACT_REAL ? fact->real[0] : (double)fact->integer)
            ->is_integer = fact->kind == FACT_INTEGER;
    }
}

/* Of the rank that needed most. */
static void add_usage(Account *account, Context *cx)
{
    double usage[STAGE_COUNT + 2] = {0};
    for (Stage stage = 0; stage < STAGE_COUNT; stage++)
        usage[STAGE_COUNT] += usage[stage] = cx->profile->stage_seconds[stage];
    usage[STAGE_COUNT + 1] = (double)device_peak_bytes(cx->device);
    comm_reduce_all(cx->comm, usage, COUNT_OF(usage), REDUCE_MAX);
    for (Stage stage = 0; stage <= STAGE_COUNT; stage++)
        add_number(account, "seconds.", stage < STAGE_COUNT ? stage_name(stage) : "total", usage[stage]);
    add_number(account, "peak_bytes", "", usage[STAGE_COUNT + 1])->is_integer = true;
}

typedef struct {
    char text[2 * NOTE_LIMIT * NOTE_SIZE];
    size_t length;
} Lines;

static void append(Lines *lines, const char *line)
{
    if (lines->length + strlen(line) + 2 <= sizeof lines->text)
        lines->length +=
            (size_t)sprintf(lines->text + lines->length, "%s%s", lines->length ? "\n" : "", line);
}

static void add_lines(Account *account, Fault *fault, const char *name, Lines *lines)
{
    add_text(account, fault, name, lines->text);
    lines->text[lines->length = 0] = '\0';
}

static void append_warnings(Lines *lines, echelon_context context)
{
    Context *cx = &context->cx;
    comm_broadcast(cx->comm, cx->warnings, sizeof *cx->warnings, 0);
    for (int i = 0; i < cx->warnings->count; i++) {
        char line[2 * NOTE_SIZE];
        message_for_library(cx->warnings->lines[i], line, sizeof line);
        append(lines, line);
    }
}

static void add_names(Account *account, Fault *fault, Lines *lines)
{
    enum { NUMBERS, INTEGERS, TEXTS };
    static const char *const lists[] = {[NUMBERS] = "numbers", [INTEGERS] = "integers", [TEXTS] = "texts"};
    const int count = account->count;
    for (int list = NUMBERS; list <= TEXTS; list++) {
        for (const Entry *entry = account->entries; entry < account->entries + count; entry++)
            if (list == INTEGERS ? entry->is_integer : (entry->text != NULL) == (list == TEXTS))
                append(lines, entry->name);
        add_lines(account, fault, lists[list], lines);
    }
}

static void add_check(Account *account, const Check *check)
{
    if (check->ran) {
        add_number(account, "check.", "ratio", check->ratio);
        add_number(account, "check.", "limit", check->limit);
    }
    if (check->has_max_deviation)
        add_number(account, "check.", "max_deviation", check->max_deviation);
}

static void add_lists(Account *account, echelon_context context, const Kept *kept, Lines *lines)
{
    Context *cx = &context->cx;
    append_warnings(lines, context);
    add_lines(account, cx->fault, "warnings", lines);
    account->save_warnings = &account->entries[account->count];
    add_text(account, cx->fault, "save_warnings", "");
    add_names(account, cx->fault, lines);
    for (int i = 0; kept_dataset(kept, i); i++)
        append(lines, kept_dataset(kept, i)->name + 1);
    add_lines(account, cx->fault, "datasets", lines);
}

Account *account_create(echelon_context context, const Outcome *outcome, const Kept *kept)
{
    Context *cx = &context->cx;
    Account *account = allocate(cx->fault, 1, sizeof *account);
    Lines *lines = allocate(cx->fault, 1, sizeof *lines);
    if (agree(cx) == STATUS_OK && account && lines) {
        Facts facts = outcome->result;
        for (int i = 0; i < facts.count; i++) {
            comm_broadcast(cx->comm, facts.items[i].real, sizeof facts.items[i].real, 0);
            add_fact(account, cx->fault, &facts.items[i]);
        }
        add_check(account, &outcome->check);
        add_usage(account, cx);
        add_number(account, "block", "", (double)outcome->block)->is_integer = true;
        add_number(account, "depth", "", (double)outcome->depth)->is_integer = true;
        add_number(account, "slabs", "", (double)slab_count(&cx->slabs))->is_integer = true;
        add_text(account, cx->fault, "arithmetic",
                 arithmetic_name(outcome->is_integer ? ARITHMETIC_INTEGER : ARITHMETIC_NATIVE));
        add_text(account, cx->fault, "home", backing_name(cx->slabs.backing));
        add_text(account, cx->fault, "type", type_name(outcome->type));
        add_text(account, cx->fault, "device", cx->placements[0].device.name);
        add_lists(account, context, kept, lines);
    }
    free(lines);
    return account;
}

void account_note_save(Account *account, echelon_context context)
{
    Context *cx = &context->cx;
    Lines lines = {0};
    append_warnings(&lines, context);
    account->save_warnings->text = account_hold_text(account, cx->fault, lines.text);
    agree(cx);
}

void account_destroy(Account *account)
{
    while (account && account->texts) {
        Text *text = account->texts;
        account->texts = text->older;
        free(text);
    }
    free(account);
}

static const Entry *find(const Account *account, const char *name, bool is_text)
{
    for (int i = 0; account && i < account->count; i++) {
        const Entry *entry = &account->entries[i];
        if (strcmp(entry->name, name) == 0 && (entry->text != NULL) == is_text)
            return entry;
    }
    return NULL;
}

echelon_status echelon_result_get_number(echelon_result result, const char *name, double *value)
{
    if (!result || !name || !value)
        return refuse("the result, the name or the place for the number is NULL");
    const Entry *entry = find(result->account, name, false);
    if (!entry)
        return refuse("the result of %s has no number '%s'; its text \"numbers\" lists them",
                      result->request.command.operation->name, name);
    *value = entry->number;
    return conclude_ok();
}

echelon_status echelon_result_get_text(echelon_result result, const char *name, const char **text)
{
    if (!result || !name || !text)
        return refuse("the result, the name or the place for the text is NULL");
    const Entry *entry = find(result->account, name, true);
    if (!entry)
        return refuse("the result of %s has no text '%s'; its text \"texts\" lists them",
                      result->request.command.operation->name, name);
    *text = entry->text;
    return conclude_ok();
}

static pthread_key_t failure_key;
static pthread_once_t failure_key_made = PTHREAD_ONCE_INIT;

static void destroy_failure(void *account)
{
    account_destroy(account);
}

static void make_failure_key(void)
{
    pthread_key_create(&failure_key, destroy_failure);
}

static Account *thread_failure(void)
{
    pthread_once(&failure_key_made, make_failure_key);
    return pthread_getspecific(failure_key);
}

void account_keep_failure(const Outcome *outcome)
{
    account_destroy(thread_failure());
    Fault shortage = {0}; /* it would only cost the facts */
    Account *account = outcome ? allocate(&shortage, 1, sizeof *account) : NULL;
    Lines *lines = account ? allocate(&shortage, 1, sizeof *lines) : NULL;
    pthread_setspecific(failure_key, account);
    if (!lines)
        return;
    for (int i = 0; i < outcome->result.count; i++)
        add_fact(account, &shortage, &outcome->result.items[i]);
    add_check(account, &outcome->check);
    add_names(account, &shortage, lines);
    free(lines);
}

echelon_status echelon_failure_get_number(const char *name, double *value)
{
    const Entry *entry = name && value ? find(thread_failure(), name, false) : NULL;
    if (entry)
        *value = entry->number;
    return entry ? ECHELON_OK : ECHELON_USAGE;
}

echelon_status echelon_failure_get_text(const char *name, const char **text)
{
    const Entry *entry = name && text ? find(thread_failure(), name, true) : NULL;
    if (entry)
        *text = entry->text;
    return entry ? ECHELON_OK : ECHELON_USAGE;
}
