#include "runtime/scratch.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

enum { FIELD_COMMAND, FIELD_RECIPE, FIELD_INPUTS, FIELD_PRODUCTS, FIELD_RANKS, FIELD_BLOCK };

bool scratch_is_in_use(int descriptor)
{
    return flock(descriptor, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
}

/* The start of a file's name, through field `last`. */
static Prefix prefix_of(CheckpointKey key, Products products, Layout layout, int last)
{
    Prefix prefix;
    snprintf(prefix.text, sizeof prefix.text,
             "echelon-%016" PRIx64 "-%016" PRIx64 "-%016" PRIx64 "-%s-%" PRId64 "-%" PRId64 "x%" PRId64 "-",
             key.identity, key.recipe, key.fingerprint,
             key.is_repeat ? "repeat" : arithmetic_name(products.arithmetic), layout.ranks, layout.block,
             index_max(products.depth / layout.block, 1));
    char *dash = strchr(prefix.text, '-');
    for (int field = FIELD_COMMAND; field <= last; field++)
        dash = strchr(dash + 1, '-');
    dash[1] = '\0';
    return prefix;
}

Prefix scratch_prefix(const Context *cx, Layout layout)
{
    return prefix_of(cx->checkpoints, cx->products, layout, FIELD_BLOCK);
}

typedef struct {
    DIR *folder;
    Prefix start;
} Listing;

static Listing list_files(const Context *cx, CheckpointKey key, int last_field)
{
    return (Listing){opendir(cx->budget.scratch), prefix_of(key, (Products){0}, LAYOUT_WHOLE, last_field)};
}

/* NULL ends the listing. */
static const char *next_file(const Listing *listing)
{
    for (const struct dirent *entry; listing->folder && (entry = readdir(listing->folder));)
        if (strncmp(entry->d_name, listing->start.text, strlen(listing->start.text)) == 0)
            return entry->d_name;
    if (listing->folder)
        closedir(listing->folder);
    return NULL;
}

bool scratch_is_shared(Context *cx)
{
    char path[PATH_MAX], name[] = "echelon-XXXXXX";
    snprintf(path, sizeof path, "%s/%s", cx->budget.scratch, name);
    char *own_name = path + strlen(path) - strlen(name);
    const int descriptor = comm_rank(cx->comm) == 0 ? mkostemp(path, O_CLOEXEC) : -1;
    comm_broadcast(cx->comm, own_name, strlen(name), 0);
    const bool is_seen = access(path, F_OK) == 0;
    comm_meet(cx->comm);
    if (descriptor >= 0) {
        close(descriptor);
        unlink(path);
    }
    return is_seen;
}

double checkpoints_bytes(const Context *cx)
{
    const Listing listing = list_files(cx, cx->checkpoints, FIELD_RECIPE);
    double bytes = 0;
    struct stat about;
    for (const char *name; (name = next_file(&listing));)
        bytes +=
            fstatat(dirfd(listing.folder), name, &about, 0) == 0 ? (double)about.st_blocks * S_BLKSIZE : 0;
    return bytes;
}

bool checkpoints_hold_repeat(const Context *cx)
{
    if (!cx->checkpoints.resumes || !cx->budget.scratch)
        return false;
    CheckpointKey repeat = cx->checkpoints;
    repeat.is_repeat = true;
    const Listing listing = list_files(cx, repeat, FIELD_PRODUCTS);
    bool is_found = false;
    while (next_file(&listing))
        is_found = true;
    return comm_any(cx->comm, is_found);
}

static Finding compare_names(const char *name, const char *current)
{
    static const Finding findings[] = {[FIELD_RECIPE] = FOUND_OTHER_OPTIONS,
                                       [FIELD_INPUTS] = FOUND_OTHER_INPUTS,
                                       [FIELD_PRODUCTS] = FOUND_OTHER_ARITHMETIC,
                                       [FIELD_RANKS] = FOUND_OTHER_RANKS,
                                       [FIELD_BLOCK] = FOUND_OTHER_BLOCK};
    int field = FIELD_COMMAND;
    for (size_t at = strlen("echelon-"); current[at]; field += current[at++] == '-')
        if (name[at] != current[at])
            return findings[field];
    return FOUND_NOTHING;
}

/* Holds the file's lock for the caller to close; -1 if another has it. */
static int open_idle(const Listing *listing, const char *name)
{
    const int descriptor = openat(dirfd(listing->folder), name, O_RDWR | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    if (descriptor < 0 || !scratch_is_in_use(descriptor))
        return descriptor;
    close(descriptor);
    return -1;
}

Finding scratch_remove_outdated(const Context *cx, const char *current)
{
    const Listing listing =
        list_files(cx, cx->checkpoints, cx->checkpoints.resumes ? FIELD_COMMAND : FIELD_RECIPE);
    Finding gravest = FOUND_NOTHING;
    for (const char *name; (name = next_file(&listing));) {
        const Finding finding = compare_names(name, current);
        const int descriptor = finding == FOUND_NOTHING ? -1 : open_idle(&listing, name);
        if (descriptor < 0)
            continue;
        if (finding != FOUND_OTHER_OPTIONS)
            unlinkat(dirfd(listing.folder), name, 0);
        close(descriptor);
        gravest = finding > gravest ? finding : gravest;
    }
    return gravest;
}

void checkpoints_remove(const Context *cx)
{
    const Listing listing = list_files(cx, cx->checkpoints, FIELD_RECIPE);
    for (const char *name; (name = next_file(&listing));) {
        const int descriptor = open_idle(&listing, name);
        if (descriptor < 0)
            continue;
        unlinkat(dirfd(listing.folder), name, 0);
        close(descriptor);
    }
}
