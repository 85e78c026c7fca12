#include "app/commands/budget.h"

#include "app/job/resume.h"
#include "base/hash.h"
#include "runtime/scratch.h"

#include <limits.h>
#include <unistd.h>

static uint64_t hash_path(uint64_t hash, const char *path)
{
    char folder[PATH_MAX];
    if (path && *path != '/' && getcwd(folder, sizeof folder))
        hash = hash_text(hash, folder);
    return hash_text(hash, path ? path : "");
}

/* The operation, and the names that it reads and writes. */
static uint64_t identity_of(const Command *command)
{
    const char *output = command->files.output ? command->files.output : command->files.current_output;
    uint64_t hash = hash_path(hash_text(HASH_START, command->operation->name), output);
    for (int i = 0; i < ADDED_DIAGONAL && command->inputs[i]; i++)
        hash = hash_path(hash, command->inputs[i]);
    if (output || !command->job)
        return hash;
    return hash_number(hash_path(hash, command->job), (uint64_t)command->line);
}

/* All the words that bear on the result. */
static uint64_t recipe_of(const Command *command)
{
    uint64_t hash = resume_hash_operation(command);
    for (int i = 0; i < command->operand_count; i++)
        hash = hash_text(hash, command->operands[i]);
    return resume_mix_options(hash, command);
}

Status budget_begin(Context *cx, const Command *command)
{
    const Budget budget = command->choice.budget;
    if (command->resume && !budget.scratch && !command->job)
        return fault_set(cx->fault, STATUS_USAGE,
                         "--resume on one operation goes on from a checkpoint, so it needs the --scratch "
                         "folder of the earlier run");
    /* Without a scratch folder too, as a later step may have one. */
    uint64_t names[] = {identity_of(command), recipe_of(command), 0};
    if (command->files.fingerprint)
        names[2] = hash_text(HASH_START, command->files.fingerprint);
    comm_broadcast(cx->comm, names, sizeof names, 0);
    cx->checkpoints = (CheckpointKey){names[0], names[1], names[2], .resumes = command->resume};
    cx->budget = budget;
    return STATUS_OK;
}

void budget_end(Context *cx, Status status)
{
    if (status == STATUS_OK && cx->budget.scratch && comm_node_rank(cx->comm) == 0)
        checkpoints_remove(cx);
}
