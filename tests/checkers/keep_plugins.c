/* Linked into the sanitized build: a leak can be suppressed only while the plug-in that made it is loaded. */
#include <dlfcn.h>

int dlclose(void *handle)
{
    (void)handle;
    return 0;
}
