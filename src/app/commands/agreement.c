#include "app/commands/agreement.h"

#include "base/hash.h"
#include "command/options.h"

#include <string.h>

/* A rank may have devices and memory of its own, and its own names for files. */
static const char *shared_part(const Option *option, const char *given)
{
    const bool adds_messages = strcmp(option->name, "scratch") == 0 || strcmp(option->name, "trace") == 0;
    const bool is_own = option->flags & OPTION_INCIDENTAL;
    if (!given || (is_own && !adds_messages))
        return "";
    const bool is_file = option->kind == VALUE_FILE ||
                         (option_takes_matrix(option) && !value_is_number(&(Given){option, .text = given}));
    return is_file || option->kind == VALUE_NONE ? "given" : given;
}

bool refuse_unlike_commands(Session *session, const Command *command)
{
    enum { OPERATION = OPTION_LIMIT };
    if (session->ranks == 1 || session_agree(session) != STATUS_OK)
        return false;
    uint64_t mine[OPTION_LIMIT + 1] = {[OPERATION] = hash_text(HASH_START, command->operation->name)};
    const Options options = options_of(command->operation);
    for (int at = 0; options.each[at]; at++)
        mine[at] = hash_text(HASH_START,
                             shared_part(options.each[at], command_given(command, options.each[at]->name)));
    uint64_t first[COUNT_OF(mine)];
    memcpy(first, mine, sizeof first);
    comm_broadcast(session->cx.comm, first, sizeof first, 0);
    for (int at = OPERATION; at >= 0 && !faulted(&session->fault); at--)
        if (mine[at] != first[at])
            fault_set(&session->fault, STATUS_USAGE, "ranks 0 and %d differ in %s%s; start all with the same",
                      session->rank, at == OPERATION ? "" : "--",
                      at == OPERATION ? "the operation" : options.each[at]->name);
    return session_agree(session) != STATUS_OK;
}
