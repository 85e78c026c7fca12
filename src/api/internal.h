/* What stands behind the handles of echelon.h, and what all calls share. */
#pragma once

#include "comm/roll.h"
#include "command/compute.h"

#pragma GCC visibility push(default)
#include "echelon.h"
#pragma GCC visibility pop

#include <fenv.h>
#include <locale.h>
#include <pthread.h>

/* A command, with the memory that it points into. */
typedef struct {
    Command command;
    char **words;     /* as the program would take it; a saved result records them */
    Scalar **numbers; /* of each word that was given as numbers */
    int count, capacity;
} Request;

/* The struct lasts until the last of its handles is destroyed. */
struct echelon_context_s {
    pthread_mutex_t turn;
    int holders;
    bool is_open, uses_mpi;
    Context cx;
    Roll *roll;
    Fault fault;
    Profile profile;
    Notes warnings, placement_warnings;
    volatile sig_atomic_t stop;
    Request defaults;
    Index handles_made; /* numbers them, so that ranks can tell that they mean the same one */
    echelon_result results;
};

typedef struct {
    char *name;
    char *text; /* NULL once it is taken away; otherwise its value, or how the value below is spelled */
    Scalar *numbers;
    Index count;
    echelon_matrix matrix;
} Setting;

struct echelon_settings_s {
    Setting *items;
    int count;
};

/* In a file, in a result, or else in the caller's memory. The struct lasts as long as a setting holds it. */
struct echelon_matrix_s {
    _Atomic int holders;
    echelon_context context; /* NULL once it is destroyed */
    Index number;
    char *name; /* with a result, that of its dataset or NULL */
    echelon_result result;
    HostMatrix host;
    Labels row_labels, column_labels; /* in memory only */
};

typedef struct Account Account;

struct echelon_result_s {
    echelon_context context;
    echelon_result next;
    Index number;
    int holders;
    Kept *kept; /* NULL once the context is destroyed */
    Request request;
    Account *account;
};

/* The calling thread's state, which a call sets aside. */
typedef struct {
    echelon_context context;
    fenv_t floating_point;
    locale_t locale, neutral;
} Call;

/* The collective calls, as a rank answers the roll call. */
typedef enum {
    CALL_DESCRIBE = ROLL_LEFT + 1,
    CALL_NAME,
    CALL_KEEP,
    CALL_LABEL,
    CALL_RUN,
    CALL_COPY,
    CALL_SAVE,
    CALL_RESTORE
} CallKind;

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
/* Copies a message, with a marked `--some-name value` spelt `some_name="value"`. */
void message_for_library(const char *text, char *spelt, size_t size);

/* Takes the context's turn. Unless that fails, call_end must follow: it concludes with the context's fault.
 */
echelon_status call_begin(Call *call, echelon_context context);
/* Collective. The same, and fails unless all ranks begin a call of this kind. */
echelon_status call_begin_together(Call *call, echelon_context context, CallKind kind);
echelon_status call_end(Call *call);

/* Collective. */
bool differs_from_first_rank(Context *cx, uint64_t mine);
/* Collective. Refuses a matrix that is whole on every rank, but not the same. */
Status require_equal_copies(Context *cx, HostMatrix H);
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

/* Local. `operands` are `count` names; the operation's words come from the settings. Destroy the request
 * after a failure too. `defaults` is NULL for the context's own, whose operation is `run`. */
Status request_create(Request *request, const Operation *operation, const char *const *operands, int count,
                      echelon_settings settings, const Request *defaults, Fault *fault);
void request_destroy(Request *request);
/* NULL if there is none of that name. Accepts NULL settings. */
Setting *settings_find(echelon_settings settings, const char *name);

/* Local; accepts NULL. Frees the struct once neither the caller nor a setting holds it. */
void matrix_release(echelon_matrix matrix);
/* Collective. Of a matrix that is not in a file. */
Status matrix_open(echelon_matrix matrix, const char *name, SourceOptions options, Source **source);

/* Collective; a failure is a recorded fault. */
Account *account_create(echelon_context context, const Outcome *outcome, const Kept *kept);
/* Local. Keeps what a failed operation had found, for this thread; NULL forgets it. */
void account_keep_failure(const Outcome *outcome);
/* Collective. The warnings of the context become the text "save_warnings". */
void account_note_save(Account *account, echelon_context context);
/* A copy that lasts as long as the account; empty after a fault. */
const char *account_hold_text(Account *account, Fault *fault, const char *letters);
void account_destroy(Account *account);
