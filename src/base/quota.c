#include "base/quota.h"

#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { PATH_SIZE = 1024 };

/* The number after `key` on a line of the file. */
static double read_field(const char *folder, const char *name, const char *key, double otherwise)
{
    char path[3 * PATH_SIZE], line[PATH_SIZE];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    FILE *file = fopen(path, "r");
    while (file && fgets(line, sizeof line, file))
        if (strncmp(line, key, strlen(key)) == 0)
            otherwise = strtod(line + strlen(key), NULL);
    if (file)
        fclose(file);
    return otherwise;
}

/* The file holds "max" or -1, an amount, or an amount and the period that it is granted for. */
static double read_limit(const char *group, const char *name)
{
    char path[3 * PATH_SIZE], line[64];
    snprintf(path, sizeof path, "%s/%s", group, name);
    FILE *file = fopen(path, "r");
    if (!file)
        return INFINITY;
    char *rest = fgets(line, sizeof line, file);
    fclose(file);
    const double amount = rest ? strtod(line, &rest) : 0;
    const double period = rest ? strtod(rest, NULL) : 0;
    return amount > 0 ? amount / fmax(period, 1) : INFINITY;
}

/* Each of these reads a group's folder, which has the files of one version of control groups or the other. */
static double memory_limit(const char *group)
{
    return fmin(read_limit(group, "memory.max"),
                read_field(group, "memory.stat", "hierarchical_memory_limit ", INFINITY));
}

/* Cached files do not count: the kernel drops them first. */
static double memory_headroom(const char *group)
{
    const double limit = memory_limit(group);
    if (isinf(limit))
        return limit;
    const double first_version = read_field(group, "memory.stat", "total_rss ", NAN) +
                                 read_field(group, "memory.stat", "total_shmem ", 0);
    return limit - (isnan(first_version) ? read_field(group, "memory.stat", "anon ", 0) +
                                               read_field(group, "memory.stat", "shmem ", 0)
                                         : first_version);
}

static double core_limit(const char *group)
{
    return fmin(read_limit(group, "cpu.max"),
                read_limit(group, "cpu.cfs_quota_us") / read_field(group, "cpu.cfs_period_us", "", 1));
}

static bool is_listed(const char *name, char *list)
{
    for (const char *item; (item = strsep(&list, ","));)
        if (strcmp(item, name) == 0)
            return true;
    return false;
}

/* The least over this process's group and those above it. That takes in the root of the mount, which in a
 * container is the container's own group, whatever path the kernel gives. A line of the file is
 * NUMBER:CONTROLLERS:PATH, and names no controller in the second version. */
static double least_over_groups(const char *controller, double (*read)(const char *group))
{
    double least = read("/sys/fs/cgroup");
    FILE *file = fopen("/proc/self/cgroup", "r");
    char line[PATH_SIZE], group[2 * PATH_SIZE];
    while (file && fgets(line, sizeof line, file)) {
        char *path = line;
        strsep(&path, ":");
        char *controllers = strsep(&path, ":");
        if (!path || (*controllers && !is_listed(controller, controllers)))
            continue;
        for (char *end = path + strcspn(path, "\n"); end; end = strrchr(path, '/')) {
            *end = '\0';
            snprintf(group, sizeof group, "/sys/fs/cgroup/%s%s", *controllers ? controller : ".", path);
            least = fmin(least, read(group));
        }
    }
    if (file)
        fclose(file);
    return least;
}

double quota_of_memory_bytes(void)
{
    return least_over_groups("memory", memory_limit);
}

double quota_of_cores(void)
{
    return least_over_groups("cpu", core_limit);
}

double quota_of_resident_bytes(void)
{
    return 1024 * read_field("/proc/self", "status", "RssAnon:", 0);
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
    const double machine = 1024 * read_field("/proc", "meminfo", "MemAvailable:", INFINITY);
    const double groups = least_over_groups("memory", memory_headroom);
    return fmin(fmin(machine, groups), granted > 0 ? granted - resident : INFINITY);
}
