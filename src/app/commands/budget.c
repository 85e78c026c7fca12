#include "app/commands/budget.h"

#include "app/job/resume.h"
#include "base/hash.h"
#include "command/operation.h"
#include "matrix/slabs/checkpoint.h"

#include <limits.h>
#include <unistd.h>

static uint64_t hash_path(uint64_t hash, const char *path)
{
    char folder[PATH_MAX];
    if (path && *path != '/' && getcwd(folder, sizeof folder))
        hash = hash_text(hash, folder);
    return hash_text(hash, path ? path : "");
}

/* The same operation, from the same names to the same name, is the same command with other options or inputs.
 */
static uint64_t identity_of(const Command *command)
{
    uint64_t hash = hash_path(hash_text(HASH_START, command->operation->name), command->files.output);
    for (int i = 0; i < command->operand_count; i++)
        hash = hash_path(hash, command->operands[i]);
    if (command->files.output)
        return hash;
    return command->job ? hash_bytes(hash_path(hash, command->job), &command->line, sizeof command->line)
                        : hash;
}

Status budget_begin(Context *cx, const Command *command)
{
    Budget budget = command->choice.budget;
    if (command->resume && !budget.scratch && !command->job)
        return fault_set(cx->fault, STATUS_USAGE,
                         "--resume on one operation goes on from a checkpoint, so it needs the --scratch "
                         "folder of the earlier run");
    const Fingerprint *const none_kept[SOURCE_LIMIT] = {0};
    uint64_t names[2] = {0};
    if (budget.scratch && comm_rank(cx->comm) == 0) {
        names[0] = identity_of(command);
        names[1] =
            hash_text(HASH_START, command->files.fingerprint ? command->files.fingerprint
                                                             : resume_fingerprint(command, none_kept).text);
    }
    if (budget.scratch)
        comm_broadcast(cx->comm, names, sizeof names, 0);
    budget.resumes = command->resume;
    budget.identity = names[0];
    budget.fingerprint = names[1];
    cx->budget = budget;
    return STATUS_OK;
}

Budget budget_end(Context *cx, Status status)
{
    if (status == STATUS_OK && cx->budget.scratch && comm_node_rank(cx->comm) == 0)
        checkpoints_remove(&cx->budget);
    return cx->budget;
}
