/* The checkpoints in a scratch folder. Local unless it says otherwise.
 *
 * A file's name says whose it is: echelon-COMMAND-RECIPE-INPUTS-PRODUCTS-RANKS-BLOCK-CONTENT-RANK.slabs. The
 * first two fields make it a command's own, and BLOCK also counts the blocks of a group. A lock says that it
 * is in use. */
#pragma once

#include "runtime/context.h"

typedef struct {
    char text[160];
} Prefix;

/* Of the current operation's files, up to CONTENT. */
Prefix scratch_prefix(const Context *cx, Layout layout);
/* If not, it now is, by the caller. A file system without locks cannot tell. */
bool scratch_is_in_use(int descriptor);

/* Ordered, so that the ranks agree on the gravest. */
typedef enum {
    FOUND_NOTHING,
    FOUND_OTHER_OPTIONS,
    FOUND_OTHER_BLOCK,
    FOUND_OTHER_RANKS,
    FOUND_OTHER_ARITHMETIC,
    FOUND_OTHER_INPUTS,
    FOUND_DAMAGE
} Finding;

/* Says how the idle files whose names do not begin with `current` differ, and removes the command's own. */
Finding scratch_remove_outdated(const Context *cx, const char *current);

/* Collective. Whether the run that is to be resumed had come to its repeat in native arithmetic. */
bool checkpoints_hold_repeat(const Context *cx);
/* Collective. Whether this rank's scratch folder is the very one of rank 0, whatever its node. */
bool scratch_is_shared(Context *cx);
/* The disk space that earlier runs of the command hold. */
double checkpoints_bytes(const Context *cx);
/* Removes what earlier runs of the command left, apart from files in use. */
void checkpoints_remove(const Context *cx);
