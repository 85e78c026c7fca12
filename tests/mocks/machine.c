/* For LD_PRELOAD. Stands in for a cluster's node:
 *   MOCK_ROOT        a folder that holds its proc/self/cgroup and sys/fs/cgroup
 *   MOCK_LUSTRE_MIB  a folder `scratch` has so much space, and fallocate fails as it does on Lustre
 *   MOCK_OWN_NODES   every rank is on a node of its own */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/vfs.h>

enum { KERNEL_ENOTSUPP = 524 };

#define NEXT(function) ((__typeof__(function) *)dlsym(RTLD_NEXT, #function))

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the C library's names are reserved */
FILE *fopen(const char *path, const char *mode)
{
    const char *root = getenv("MOCK_ROOT");
    if (!root || (strcmp(path, "/proc/self/cgroup") != 0 && strstr(path, "/sys/fs/cgroup") != path))
        return NEXT(fopen)(path, mode);
    char moved[PATH_MAX];
    snprintf(moved, sizeof moved, "%s%s", root, path);
    return NEXT(fopen)(moved, mode);
}

int fallocate(int descriptor, int mode, off_t offset, off_t length)
{
    if (!getenv("MOCK_LUSTRE_MIB"))
        return NEXT(fallocate)(descriptor, mode, offset, length);
    errno = KERNEL_ENOTSUPP;
    return -1;
}

int statfs(const char *path, struct statfs *disk)
{
    const char *mebibytes = getenv("MOCK_LUSTRE_MIB");
    const int result = NEXT(statfs)(path, disk);
    if (result == 0 && mebibytes && strstr(path, "scratch"))
        disk->f_bavail = (fsblkcnt_t)(strtod(mebibytes, NULL) * 0x1p20 / (double)disk->f_bsize);
    return result;
}

int MPI_Comm_split_type(MPI_Comm comm, int type, int key, MPI_Info info, MPI_Comm *part)
{
    return getenv("MOCK_OWN_NODES") ? NEXT(MPI_Comm_split)(comm, key, key, part)
                                    : NEXT(MPI_Comm_split_type)(comm, type, key, info, part);
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
