#include "file/output/output.h"
#include "file/raw.h"
#include "file/version.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

enum { LINK_LIMIT = 40, ATTEMPT_LIMIT = 100 };

static const char *remedy(int error)
{
    switch (error) {
    case ENOSPC:
    case EDQUOT:
        return "the disk or the quota is full, so free some space or write elsewhere";
    case EFBIG:
        return "raise the file-size limit (ulimit -f) or write elsewhere";
    case ENOENT:
        return "create its folder first";
    case EISDIR:
        return "name a file, not a folder";
    case EACCES:
    case EPERM:
    case EROFS:
        return "change the permissions or write elsewhere";
    default:
        return "write elsewhere";
    }
}

static Status refuse(Draft *draft, int error)
{
    return fault_set(draft->fault, STATUS_RESOURCE, "cannot write %s: %s; %s", draft->path, strerror(error),
                     remedy(error));
}

/* Of the path up to and including its last slash. */
static int folder_length(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? (int)(slash - path) + 1 : 0;
}

static void folder_of(const char *path, char folder[PATH_MAX])
{
    snprintf(folder, PATH_MAX, "%.*s.", folder_length(path), path);
}

/* Unlike realpath, this follows a link to a file that does not exist yet. */
static int follow_links(const char *path, char target[PATH_MAX])
{
    if (snprintf(target, PATH_MAX, "%s", path) >= PATH_MAX)
        return ENAMETOOLONG;
    for (int links = 0; links < LINK_LIMIT; links++) {
        char content[PATH_MAX];
        const ssize_t length = readlink(target, content, sizeof content);
        if (length <= 0)
            return errno == ENAMETOOLONG ? errno : 0;
        const int kept = content[0] == '/' ? 0 : folder_length(target);
        if (kept + length >= PATH_MAX)
            return ENAMETOOLONG;
        memcpy(target + kept, content, (size_t)length);
        target[kept + length] = '\0';
    }
    return ELOOP;
}

/* A killed process cannot tidy up, so the next one on its host to write the same file does. */
static void remove_abandoned(const char *stem)
{
    char folder[PATH_MAX];
    folder_of(stem, folder);
    DIR *listing = opendir(folder);
    if (!listing)
        return;
    const char *prefix = stem + folder_length(stem);
    for (const struct dirent *entry; (entry = readdir(listing));) {
        if (strncmp(entry->d_name, prefix, strlen(prefix)) != 0)
            continue;
        char *rest;
        const long process = strtol(entry->d_name + strlen(prefix), &rest, 10);
        const bool is_draft = process > 0 && process <= INT_MAX && *rest == '-' &&
                              strcmp(rest + 1 + strspn(rest + 1, "0123456789"), ".part") == 0;
        if (is_draft && kill((pid_t)process, 0) != 0 && errno == ESRCH)
            unlinkat(dirfd(listing), entry->d_name, 0);
    }
    closedir(listing);
}

static int create_temporary(Draft *draft)
{
    char host[HOST_NAME_MAX + 1] = "", stem[PATH_MAX];
    gethostname(host, sizeof host - 1);
    const int folder = folder_length(draft->target);
    if (snprintf(stem, sizeof stem, "%.*s.%.100s.echelon-%s-", folder, draft->target, draft->target + folder,
                 host) >= PATH_MAX)
        return ENAMETOOLONG;
    remove_abandoned(stem);
    for (int attempt = 0; attempt < ATTEMPT_LIMIT; attempt++) {
        if (snprintf(draft->temporary, PATH_MAX, "%s%ld-%d.part", stem, (long)getpid(), attempt) >= PATH_MAX)
            return ENAMETOOLONG;
        draft->descriptor = open(draft->temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
        draft->is_open = draft->is_owner = draft->descriptor >= 0;
        if (draft->is_open || errno != EEXIST)
            break;
    }
    return draft->is_open ? 0 : errno;
}

Status draft_create(Draft *draft, Fault *fault, const char *path)
{
    *draft = (Draft){.fault = fault, .path = path};
    if (faulted(fault))
        return fault->status;
    struct stat earlier;
    const bool exists = stat(path, &earlier) == 0;
    if (exists && S_ISDIR(earlier.st_mode))
        return refuse(draft, EISDIR);
    if (exists && !S_ISREG(earlier.st_mode))
        return fault_set(fault, STATUS_RESOURCE,
                         "cannot write %s: it is a device or a pipe; name a regular file", path);
    if (exists && access(path, W_OK) != 0)
        return refuse(draft, errno);
    int error = *path ? follow_links(path, draft->target) : EISDIR;
    if (!error)
        error = create_temporary(draft);
    if (error)
        return refuse(draft, error);
    if (exists)
        fchmod(draft->descriptor, (earlier.st_mode & 0777) | S_IRUSR | S_IWUSR);
    return STATUS_OK;
}

Status draft_join(Draft *draft, Fault *fault, const char *path, const char *temporary)
{
    *draft = (Draft){.fault = fault, .path = path, .descriptor = open(temporary, O_WRONLY | O_CLOEXEC)};
    draft->is_open = draft->descriptor >= 0;
    if (!draft->is_open && errno == ENOENT)
        return fault_set(fault, STATUS_RESOURCE,
                         "cannot write %s: not every rank sees its folder; write to a shared file system",
                         path);
    return draft->is_open ? fault->status : refuse(draft, errno);
}

static bool exceeds_size_limit(Index bytes)
{
    struct rlimit limit;
    return getrlimit(RLIMIT_FSIZE, &limit) == 0 && (rlim_t)bytes > limit.rlim_cur;
}

/* Looking at the file-size limit first keeps SIGXFSZ from being raised. */
static Status prepare_to_reach(Draft *draft, Index end)
{
    if (exceeds_size_limit(end))
        return refuse(draft, EFBIG);
    return fault_is_due(draft->fault, SITE_WRITE) ? refuse(draft, ENOSPC) : draft->fault->status;
}

Status draft_reserve(Draft *draft, Index bytes)
{
    TRY(prepare_to_reach(draft, bytes));
    const int error = raw_reserve(draft->descriptor, bytes);
    return error ? refuse(draft, error) : STATUS_OK;
}

/* An NFS client widens a write to its whole page if it holds that page, or if the page lies past the end of
 * the file, and so would put zeros over another node's rows. So the file has its full size on the server, and
 * no page in this node's cache, before anyone writes values; and nobody opens it for reading. */
Status draft_share(Draft *draft)
{
    TRY(draft->fault->status);
    if (fsync(draft->descriptor) != 0 && errno != EINVAL)
        return refuse(draft, errno);
    posix_fadvise(draft->descriptor, 0, 0, POSIX_FADV_DONTNEED);
    return STATUS_OK;
}

static bool seems_to_fit(const char *path, Index bytes)
{
    char target[PATH_MAX], folder[PATH_MAX];
    struct statvfs disk;
    folder_of(follow_links(path, target) == 0 ? target : path, folder);
    return !exceeds_size_limit(bytes) &&
           (statvfs(folder, &disk) != 0 || (double)bytes <= (double)disk.f_bavail * (double)disk.f_frsize);
}

/* A reservation can be slow and the stated free space wrong, so the one is tried only to confirm the other.
 */
Status output_require_space(Fault *fault, const char *path, Index bytes)
{
    Draft trial = {0};
    if (!seems_to_fit(path, bytes) && draft_create(&trial, fault, path) == STATUS_OK)
        draft_reserve(&trial, bytes);
    draft_discard(&trial);
    return fault->status;
}

Status draft_write_at(Draft *draft, Index offset, const void *data, size_t bytes, int threads)
{
    TRY(prepare_to_reach(draft, offset + (Index)bytes));
    const int error =
        (draft->skips_zeros ? raw_write_nonzero : raw_write)(draft->descriptor, offset, data, bytes, threads);
    return error ? refuse(draft, error) : STATUS_OK;
}

Status draft_append(Draft *draft, const void *data, size_t bytes)
{
    const Index offset = draft->length;
    draft->length += (Index)bytes;
    return draft_write_at(draft, offset, data, bytes, 1);
}

Status draft_flush(Draft *draft)
{
    if (!draft->is_open || faulted(draft->fault))
        return draft->fault->status;
    TRY(prepare_to_reach(draft, 0));
    if (fsync(draft->descriptor) != 0 && errno != EINVAL)
        return refuse(draft, errno);
    draft->is_open = false;
    return close(draft->descriptor) == 0 ? STATUS_OK : refuse(draft, errno);
}

static void sync_folder(const char *path)
{
    char folder[PATH_MAX];
    folder_of(path, folder);
    const int descriptor = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (descriptor < 0)
        return;
    fsync(descriptor);
    close(descriptor);
}

Status draft_commit(Draft *draft)
{
    TRY(draft_flush(draft));
    if (rename(draft->temporary, draft->target) != 0)
        return refuse(draft, errno);
    draft->is_owner = false;
    sync_folder(draft->target);
    return STATUS_OK;
}

void output_refresh(const char *path)
{
    char target[PATH_MAX], folder[PATH_MAX];
    folder_of(follow_links(path, target) == 0 ? target : path, folder);
    file_version(folder);
    file_version(path);
}

void draft_discard(Draft *draft)
{
    if (draft->is_open)
        close(draft->descriptor);
    if (draft->is_owner)
        unlink(draft->temporary);
    draft->is_open = draft->is_owner = false;
}
