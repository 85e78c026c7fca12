#include "device/cache.h"

#include "base/hash.h"
#include "device/internal.h"
#include "device/sources.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { TEXT_SIZE = 1024, FOLDER_SIZE = PATH_MAX - 64 };

/* False if the environment names none. */
static bool name_folder(char folder[FOLDER_SIZE])
{
    static const char *const places[][2] = {
        {"ECHELON_CACHE_DIR", ""}, {"XDG_CACHE_HOME", "/echelon"}, {"HOME", "/.cache/echelon"}};
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        const char *base = getenv(places[i][0]);
        if (base && *base)
            return snprintf(folder, FOLDER_SIZE, "%s%s", base, places[i][1]) < FOLDER_SIZE;
    }
    return false;
}

bool cache_is_writable(void)
{
    char folder[FOLDER_SIZE];
    if (!name_folder(folder))
        return false;
    for (char *slash = folder; (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        mkdir(folder, 0700);
    }
    mkdir(folder, 0700);
    return access(folder, W_OK | X_OK) == 0;
}

/* The variables by which this platform's compiler is steered. Where it keeps its work may differ for each
 * job. */
static void describe_environment(FILE *out, const char *platform)
{
    static const char *const prefixes[][2] = {{"Portable", "POCL_"},
                                              {"Intel", "CL_CONFIG_"},
                                              {"Intel", "IGC_"},
                                              {"AMD", "AMD_OCL_"},
                                              {"rusticl", "RUSTICL_"}};
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        for (char **variable = environ; strstr(platform, prefixes[i][0]) && variable && *variable; variable++)
            if (strncmp(*variable, prefixes[i][1], strlen(prefixes[i][1])) == 0 &&
                !strstr(*variable, "CACHE_DIR="))
                fprintf(out, "%s\n", *variable);
}

/* The compute units count, since they choose among the kernels. */
static void describe_build(FILE *out, const Device *device, Topic topic)
{
    const DeviceInfo *info = device_info(device);
    char options[OPTIONS_SIZE], version[TEXT_SIZE] = "", driver[TEXT_SIZE] = "";
    program_options(device, topic.program, topic.type, options);
    clGetDeviceInfo(device->entry.handle, CL_DEVICE_VERSION, sizeof version - 1, version, NULL);
    clGetDeviceInfo(device->entry.handle, CL_DRIVER_VERSION, sizeof driver - 1, driver, NULL);
    fprintf(out, "echelon " ECHELON_VERSION ", kernels %s\n%s of %s\n%s\n%s, %d units\n%s\n%s\ndriver %s\n",
            program_sources_digest, topic.name, topic.program, options, info->name, info->compute_units,
            info->platform, version, driver);
    describe_environment(out, info->platform);
}

/* A file holds the description, and then the record on a line. */
typedef struct {
    char path[PATH_MAX];
    char *description; /* NULL if there can be no file */
    size_t length;
} Key;

static Key key_create(const Device *device, Topic topic)
{
    Key key = {0};
    char folder[FOLDER_SIZE];
    FILE *out = name_folder(folder) ? open_memstream(&key.description, &key.length) : NULL;
    if (!out)
        return key;
    describe_build(out, device, topic);
    if (fclose(out) == 0) {
        snprintf(key.path, sizeof key.path, "%s/%.16s-%016" PRIx64, folder, topic.name,
                 hash_text(HASH_START, key.description));
        return key;
    }
    free(key.description);
    return (Key){0};
}

static int parse(FILE *file, const Key *key)
{
    for (size_t at = 0; at < key->length; at++)
        if (getc(file) != (unsigned char)key->description[at])
            return NO_RECORD;
    const int digit = getc(file);
    return isdigit(digit) && getc(file) == '\n' ? digit - '0' : NO_RECORD;
}

int cache_read(const Device *device, Topic topic)
{
    const Key key = key_create(device, topic);
    FILE *file = key.description ? fopen(key.path, "re") : NULL;
    const int record = file ? parse(file, &key) : NO_RECORD;
    if (file)
        fclose(file);
    if (file && record == NO_RECORD) /* or it would stand in the way of a good one */
        unlink(key.path);
    free(key.description);
    return record;
}

void cache_write(const Device *device, Topic topic, int record)
{
    const Key key = key_create(device, topic);
    char draft[PATH_MAX + 8];
    snprintf(draft, sizeof draft, "%s.XXXXXX", key.path);
    const int descriptor = key.description && cache_is_writable() ? mkostemp(draft, O_CLOEXEC) : -1;
    if (descriptor >= 0) {
        const int written = dprintf(descriptor, "%s%d\n", key.description, record);
        if (close(descriptor) == 0 && written > 0 && link(draft, key.path) != 0 && errno != EEXIST)
            rename(draft, key.path); /* on a file system without links */
        unlink(draft);
    }
    free(key.description);
}
