#include "base/quota.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { PATH_SIZE = 1024 };

/* The file holds "max", an amount, or an amount and the period that it is granted for. */
static double read_limit(const char *group, const char *name)
{
    char path[2 * PATH_SIZE], line[64];
    snprintf(path, sizeof path, "/sys/fs/cgroup%s/%s", group, name);
    FILE *file = fopen(path, "r");
    if (!file)
        return INFINITY;
    char *rest = fgets(line, sizeof line, file);
    fclose(file);
    const double amount = rest ? strtod(line, &rest) : 0;
    const double period = rest ? strtod(rest, NULL) : 0;
    return amount > 0 ? amount / fmax(period, 1) : INFINITY;
}

/* The least over this process's group and those above it. */
static double least_over_groups(double (*read)(const char *group, const char *name), const char *name)
{
    double least = read("", name);
    FILE *file = fopen("/proc/self/cgroup", "r");
    if (!file)
        return least;
    char line[PATH_SIZE];
    while (fgets(line, sizeof line, file)) {
        if (strncmp(line, "0::", 3) != 0)
            continue;
        char *group = line + 3;
        for (char *end = group + strcspn(group, "\n"); end; end = strrchr(group, '/')) {
            *end = '\0';
            least = fmin(least, read(group, name));
        }
    }
    fclose(file);
    return least;
}

double quota_of_memory_bytes(void)
{
    return least_over_groups(read_limit, "memory.max");
}

double quota_of_cores(void)
{
    return least_over_groups(read_limit, "cpu.max");
}

/* The number after `key` on a line of the file. */
static double read_field(const char *path, const char *key, double otherwise)
{
    char line[PATH_SIZE];
    FILE *file = fopen(path, "r");
    while (file && fgets(line, sizeof line, file))
        if (strncmp(line, key, strlen(key)) == 0)
            otherwise = strtod(line + strlen(key), NULL);
    if (file)
        fclose(file);
    return otherwise;
}

double quota_of_resident_bytes(void)
{
    return 1024 * read_field("/proc/self/status", "RssAnon:", 0);
}

/* Cached files do not count: the kernel drops them first. */
static double read_headroom(const char *group, const char *name)
{
    char path[2 * PATH_SIZE];
    const double limit = read_limit(group, name);
    snprintf(path, sizeof path, "/sys/fs/cgroup%s/memory.stat", group);
    return isinf(limit) ? limit : limit - read_field(path, "anon ", 0) - read_field(path, "shmem ", 0);
}

/* Many clusters still run the first version of control groups. */
static double first_version_headroom(void)
{
    char line[PATH_SIZE], path[2 * PATH_SIZE] = "";
    FILE *file = fopen("/proc/self/cgroup", "r");
    while (file && fgets(line, sizeof line, file)) {
        const char *group = strstr(line, ":memory:");
        if (group)
            snprintf(path, sizeof path, "/sys/fs/cgroup/memory%.*s/memory.stat",
                     (int)strcspn(strchr(group + 1, ':') + 1, "\n"), strchr(group + 1, ':') + 1);
    }
    if (file)
        fclose(file);
    return read_field(path, "hierarchical_memory_limit ", INFINITY) - read_field(path, "total_rss ", 0);
}

static double variable(const char *name)
{
    const char *text = getenv(name);
    return text ? strtod(text, NULL) : 0;
}

double quota_of_free_memory_bytes(double resident)
{
    const double per_node = variable("SLURM_MEM_PER_NODE");
    const double granted =
        0x1p20 * (per_node > 0 ? per_node : variable("SLURM_MEM_PER_CPU") * variable("SLURM_CPUS_ON_NODE"));
    const double machine = 1024 * read_field("/proc/meminfo", "MemAvailable:", INFINITY);
    const double groups = fmin(least_over_groups(read_headroom, "memory.max"), first_version_headroom());
    return fmin(fmin(machine, groups), granted > 0 ? granted - resident : INFINITY);
}
