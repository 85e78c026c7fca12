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
static double least_limit(const char *name)
{
    double least = read_limit("", name);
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
            least = fmin(least, read_limit(group, name));
        }
    }
    fclose(file);
    return least;
}

double quota_of_memory_bytes(void)
{
    return least_limit("memory.max");
}

double quota_of_cores(void)
{
    return least_limit("cpu.max");
}
