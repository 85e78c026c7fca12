/* For LD_PRELOAD. Stands in for NFS 3, which has no fallocate, and logs each call on an unfinished output to
 * the file FILE_CALLS_LOG, as "PROCESS CALL NUMBER NUMBER PATH". It also plays a second program: a file with
 * "changing" in its name gets another byte in its last quarter whenever its middle has been read. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

typedef struct {
    char text[PATH_MAX];
} Path;

static Path path_of(int descriptor)
{
    const int error = errno;
    char link[64];
    Path path = {""};
    snprintf(link, sizeof link, "/proc/self/fd/%d", descriptor);
    if (readlink(link, path.text, sizeof path.text - 1) < 0)
        errno = error;
    return path;
}

static void write_to(const char *path, int flags, const char *text, off_t offset)
{
    const long descriptor = syscall(SYS_openat, AT_FDCWD, path, O_WRONLY | flags, 0600);
    syscall(SYS_pwrite64, descriptor, text, strlen(text), offset);
    syscall(SYS_close, descriptor);
}

static void log_call(const char *path, const char *call, long first, long second)
{
    const char *log = getenv("FILE_CALLS_LOG");
    if (!log || !strstr(path, ".echelon-") || !strstr(path, ".part"))
        return;
    char line[PATH_MAX + 128];
    snprintf(line, sizeof line, "%d %s %ld %ld %s\n", getpid(), call, first, second, strrchr(path, '/') + 1);
    write_to(log, O_CREAT | O_APPEND, line, 0);
}

static ssize_t after_reading(int descriptor, off_t offset, ssize_t count)
{
    if (count <= 0)
        return count;
    const Path path = path_of(descriptor);
    struct stat about;
    log_call(path.text, "read", offset, count);
    const char *name = strrchr(path.text, '/');
    if (name && strstr(name, "changing") && fstat(descriptor, &about) == 0 && offset <= about.st_size / 2 &&
        about.st_size / 2 < offset + count)
        write_to(path.text, 0, "7", about.st_size - about.st_size / 4);
    return count;
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the C library's names are reserved */
ssize_t pread(int descriptor, void *data, size_t count, off_t offset)
{
    return after_reading(descriptor, offset, syscall(SYS_pread64, descriptor, data, count, offset));
}

ssize_t pread64(int descriptor, void *data, size_t count, off64_t offset)
{
    return pread(descriptor, data, count, offset);
}

ssize_t read(int descriptor, void *data, size_t count)
{
    const int error = errno;
    const off_t offset = lseek(descriptor, 0, SEEK_CUR);
    errno = error;
    return after_reading(descriptor, offset, syscall(SYS_read, descriptor, data, count));
}

ssize_t pwrite(int descriptor, const void *data, size_t count, off_t offset)
{
    const Path path = path_of(descriptor);
    const int is_readable = (fcntl(descriptor, F_GETFL) & O_ACCMODE) == O_RDWR;
    log_call(path.text, is_readable ? "update" : "write", offset, (long)count);
    return syscall(SYS_pwrite64, descriptor, data, count, offset);
}

ssize_t pwrite64(int descriptor, const void *data, size_t count, off64_t offset)
{
    return pwrite(descriptor, data, count, offset);
}

int fallocate(int descriptor, int mode, off_t offset, off_t length)
{
    (void)descriptor, (void)mode, (void)offset, (void)length;
    errno = EOPNOTSUPP;
    return -1;
}

int ftruncate(int descriptor, off_t length)
{
    log_call(path_of(descriptor).text, "resize", length, 0);
    return (int)syscall(SYS_ftruncate, descriptor, length);
}

int ftruncate64(int descriptor, off64_t length)
{
    return ftruncate(descriptor, length);
}

int fsync(int descriptor)
{
    log_call(path_of(descriptor).text, "sync", 0, 0);
    return (int)syscall(SYS_fsync, descriptor);
}

int posix_fadvise(int descriptor, off_t offset, off_t length, int advice)
{
    if (advice == POSIX_FADV_DONTNEED && offset == 0 && length == 0)
        log_call(path_of(descriptor).text, "forget", 0, 0);
    return 0;
}

int rename(const char *from, const char *to)
{
    char path[PATH_MAX];
    if (realpath(from, path))
        log_call(path, "rename", 0, 0);
    return renameat(AT_FDCWD, from, AT_FDCWD, to);
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
