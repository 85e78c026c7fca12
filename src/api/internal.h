/* What stands behind the handles of echelon.h, and what all calls share. */
#pragma once

#include "command/compute.h"

#pragma GCC visibility push(default)
#include "echelon.h"
#pragma GCC visibility pop

#include <fenv.h>
#include <locale.h>
#include <pthread.h>

/* A command, with the words that it points into. */
typedef struct {
    Command command;
    char **words;
    int count;
} Request;

/* The struct lasts until the last of its handles is destroyed. */
struct echelon_context_s {
    pthread_mutex_t turn;
    int holders;
    bool is_open, uses_mpi;
    Context cx;
    Fault fault;
    Profile profile;
    Notes warnings, placement_warnings;
    volatile sig_atomic_t stop;
    Request defaults;
    Index handles_made; /* numbers them, so that ranks can tell that they mean the same one */
    echelon_result results;
};

typedef struct {
    char *name, *value;
    echelon_matrix matrix; /* in place of a value */
} Setting;

struct echelon_settings_s {
    Setting *items;
    int count;
};

/* In a file, in a result, or else in the caller's memory. */
struct echelon_matrix_s {
    echelon_context context;
    Index number;
    char *name; /* with a result, that of its dataset or NULL */
    echelon_result result;
    HostMatrix host;
};

typedef struct Account Account;

struct echelon_result_s {
    echelon_context context;
    echelon_result next;
    Index number;
    int holders;
    Kept *kept; /* NULL once the context is destroyed */
    const char *operation;
    Request request;
    Account *account;
};

/* The calling thread's state, which a call sets aside. */
typedef struct {
    echelon_context context;
    fenv_t floating_point;
    locale_t locale, neutral;
} Call;

#define RETURN_FAILURE(call)                                                                                 \
    do {                                                                                                     \
        const echelon_status outcome_of_call = (call);                                                       \
        if (outcome_of_call != ECHELON_OK)                                                                   \
            return outcome_of_call;                                                                          \
    } while (0)

/* Sets the thread's message, and returns the status. */
echelon_status conclude(const Fault *fault);
echelon_status conclude_ok(void);
/* The same for a wrong argument of a local call. */
echelon_status refuse(const char *format, ...) PRINTF_LIKE(1);
/* Copies a text, with `--name value` spelt `name=value`. */
void respell(const char *text, char *respelt, size_t size);

/* Takes the context's turn. Unless that fails, call_end must follow: it concludes with the context's fault.
 */
echelon_status call_begin(Call *call, echelon_context context);
echelon_status call_end(Call *call);
/* Collective. Agrees on faults, then refuses bytes that are not rank 0's. */
Status require_same(Context *cx, const void *bytes, size_t count, const char *what);
/* NULL after a fault; release it with free(). */
char *copy_text(Fault *fault, const char *text);

/* Collective. Around the device work of a call: holds it to the memory that a command allows. */
void work_begin(Context *cx, const Command *command);
void work_end(Context *cx);

/* These need the context's turn. */
echelon_result result_create(echelon_context context);
void result_release(echelon_result result);
/* The dataset's number, or -1 with a fault. */
int result_find(echelon_result result, const char *name, Fault *fault);
/* Gives the turn up, and frees a context that has no holder left. */
void context_release(echelon_context context);

/* Local. `operands` are `count` words; the setting "kind" and then "size" go before them. Destroy the request
 * after a failure too. `defaults` is NULL for the context's own, which has the operation "run". */
Status request_parse(Request *request, const char *operation, const char *const *operands, int count,
                     echelon_settings settings, const Request *defaults, Fault *fault);
void request_destroy(Request *request);
/* What stands for a setting's matrix among the words. */
#define SETTING_MATRIX "V"
echelon_matrix settings_matrix(echelon_settings settings);

/* Collective. Of a matrix that is not in a file. */
Status matrix_open(echelon_matrix matrix, const char *name, SourceOptions options, Source **source);

/* Collective; a failure is a recorded fault. */
Account *account_create(echelon_context context, const Outcome *outcome, const Kept *kept);
/* Collective. The warnings of the context become the text "save_warnings". */
void account_note_save(Account *account, Context *cx);
void account_destroy(Account *account);
