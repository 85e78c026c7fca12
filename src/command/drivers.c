#include "command/drivers.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { LIST_SIZE = 4096 };

/* Khronos's loader cuts the list in OCL_ICD_FILENAMES short at its colons, in place. Open MPI's launcher
 * starts that loader through hwloc, so its ranks inherit the first driver only, and would miss the GPU.
 * The rest still follows the cut in the launcher's environment, as entries that have no '='. */
static void mend_driver_list(void)
{
    static const char name[] = "OCL_ICD_FILENAMES";
    const char *inherited = getenv(name);
    if (!inherited || strchr(inherited, ':'))
        return;
    char path[64], list[LIST_SIZE] = "", *entry = NULL;
    snprintf(path, sizeof path, "/proc/%ld/environ", (long)getppid());
    FILE *environment = fopen(path, "re");
    if (!environment)
        return;
    for (size_t size = 0; getdelim(&entry, &size, '\0', environment) > 0;) {
        const size_t used = strlen(list);
        if (used > 0 && strchr(entry, '='))
            break;
        if (used > 0)
            snprintf(list + used, sizeof list - used, ":%s", entry);
        else if (strncmp(entry, name, sizeof name - 1) == 0 && entry[sizeof name - 1] == '=' &&
                 strcmp(entry + sizeof name, inherited) == 0)
            snprintf(list, sizeof list, "%s", inherited);
    }
    if (list[0])
        setenv(name, list, 1);
    free(entry);
    fclose(environment);
}

void drivers_set_environment(int cores)
{
    mend_driver_list();
    char count[16];
    snprintf(count, sizeof count, "%d", cores);
    setenv("POCL_MAX_PTHREAD_COUNT", count, 0);
    /* With this on, PoCL and LLVM install all their handlers at once, and can be undone at once. */
    setenv("POCL_SIGFPE_HANDLER", "1", 1);
    /* To sort the platforms, the loader would start each of them. */
    setenv("OCL_ICD_PLATFORM_SORT", "none", 0);
}
