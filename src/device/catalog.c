#include "device/catalog.h"

#include "base/quota.h"

#include <CL/cl.h>
#include <math.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum { PLATFORM_LIMIT = 16, TEXT_SIZE = 1024, NVIDIA_VENDOR = 0x10de, AMD_VENDOR = 0x1002 };

/* PoCL keeps the private variables of a whole work-group on a thread's stack, and one of VkFFT's overflows
 * the usual 8 MiB. Only the pages that are touched cost memory. */
#define DEVICE_STACK_BYTES ((size_t)128 << 20)

/* Queries of vendor extensions, which older headers do not name. */
enum {
    QUERY_UUID = 0x106a,
    QUERY_PCI_ADDRESS = 0x410f,
    QUERY_AMD_TOPOLOGY = 0x4037,
    QUERY_NVIDIA_MAJOR = 0x4000,
    QUERY_NVIDIA_MINOR = 0x4001,
    QUERY_NVIDIA_BUS = 0x4008
};

/* Any unsigned property of up to 64 bits; 0 if the device lacks it. */
static uint64_t number_of(cl_device_id device, cl_device_info query)
{
    union {
        cl_uint narrow;
        cl_ulong wide;
    } value = {.wide = 0};
    size_t size = 0;
    if (clGetDeviceInfo(device, query, sizeof value, &value, &size) != CL_SUCCESS)
        return 0;
    return size == sizeof value.narrow ? value.narrow : value.wide;
}

static uint64_t hash_bytes(uint64_t hash, const void *bytes, size_t count)
{
    for (size_t i = 0; i < count; i++)
        hash = (hash ^ ((const unsigned char *)bytes)[i]) * 0x100000001b3;
    return hash;
}

/* Mixes the answer in, and says whether there was one. */
static bool hash_answer(uint64_t *hash, cl_device_id device, cl_device_info query)
{
    static const unsigned char blank[32];
    unsigned char answer[sizeof blank] = {0};
    if (clGetDeviceInfo(device, query, sizeof answer, answer, NULL) != CL_SUCCESS)
        return false;
    *hash = hash_bytes(*hash, answer, sizeof answer);
    return memcmp(answer, blank, sizeof answer) != 0;
}

/* Only a UUID or a whole PCI address settles it. ROCm leaves out the domain, in which alone a node's cards
 * may differ. Then the position in the list counts too and, as Slurm may show each rank its own card as
 * device 0, so do the variables that filter that list. */
static uint64_t identify_gpu(cl_device_id device, cl_uint position)
{
    static const char *const filters[] = {"CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES",
                                          "HIP_VISIBLE_DEVICES", "GPU_DEVICE_ORDINAL", "ZE_AFFINITY_MASK"};
    const uint64_t vendor = number_of(device, CL_DEVICE_VENDOR_ID);
    uint64_t hash = vendor + 1;
    if (hash_answer(&hash, device, QUERY_UUID) ||
        (hash_answer(&hash, device, QUERY_PCI_ADDRESS) && vendor != AMD_VENDOR))
        return hash;
    hash_answer(&hash, device, QUERY_NVIDIA_BUS);
    hash_answer(&hash, device, QUERY_AMD_TOPOLOGY);
    for (size_t i = 0; i < COUNT_OF(filters); i++) {
        const char *visible = getenv(filters[i]);
        if (visible)
            hash = hash_bytes(hash, visible, strlen(visible) + 1);
    }
    return hash_bytes(hash, &position, sizeof position);
}

static void copy_trimmed(char *to, size_t size, const char *text)
{
    text += strspn(text, " ");
    size_t length = strnlen(text, size - 1);
    while (length > 0 && text[length - 1] == ' ')
        length--;
    memcpy(to, text, length);
    to[length] = '\0';
}

static void name_platform(cl_platform_id platform, char name[TEXT_SIZE])
{
    if (clGetPlatformInfo(platform, CL_PLATFORM_NAME, TEXT_SIZE, name, NULL) != CL_SUCCESS)
        name[0] = '\0';
}

static bool is_pocl(cl_platform_id platform)
{
    char name[TEXT_SIZE];
    name_platform(platform, name);
    return strcmp(name, "Portable Computing Language") == 0;
}

static void describe_gpu(CatalogEntry *entry, cl_uint position, bool is_nvidia)
{
    cl_device_id device = entry->handle;
    const uint64_t major = is_nvidia ? number_of(device, QUERY_NVIDIA_MAJOR) : 0;
    const uint64_t minor = is_nvidia ? number_of(device, QUERY_NVIDIA_MINOR) : 0;
    entry->info.family = major == 9 && minor == 0 ? FAMILY_TENSOR : major >= 8 ? FAMILY_MMA : FAMILY_GPU;
    /* Of these cards, only the A100, H100 and B200 and their kin have fast double precision. */
    entry->info.has_slow_double = major >= 8 && (minor != 0 || major > 10);
    entry->info.vector_bytes = 32;
    entry->info.is_in_host_memory = number_of(device, CL_DEVICE_HOST_UNIFIED_MEMORY) != 0;
    entry->tier = entry->info.is_in_host_memory ? TIER_INTEGRATED_GPU : TIER_DISCRETE_GPU;
    entry->identity = identify_gpu(device, position);
    if (is_nvidia) /* it reports a quarter of its memory, and grants all */
        entry->info.largest_buffer_bytes = entry->info.memory_bytes;
}

static void describe_cpu(CatalogEntry *entry)
{
    const uint64_t floats = number_of(entry->handle, CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT);
    entry->info.family = FAMILY_CPU;
    entry->info.vector_bytes = floats >= 16 ? 64 : floats >= 8 ? 32 : 16;
    entry->info.is_in_host_memory = true;
    entry->tier = TIER_OTHER;
}

static CatalogEntry describe(cl_platform_id platform, cl_device_id device, cl_uint position)
{
    const uint64_t type = number_of(device, CL_DEVICE_TYPE);
    const bool is_staged =
        getenv("ECHELON_STAGED") != NULL; /* for tests: a CPU's data moves as a GPU's does */
    CatalogEntry entry = {.info = {.is_gpu = (type & CL_DEVICE_TYPE_GPU) != 0,
                                   .has_double = number_of(device, CL_DEVICE_DOUBLE_FP_CONFIG) != 0,
                                   .compute_units = (int)number_of(device, CL_DEVICE_MAX_COMPUTE_UNITS),
                                   .memory_bytes = number_of(device, CL_DEVICE_GLOBAL_MEM_SIZE),
                                   .largest_buffer_bytes = number_of(device, CL_DEVICE_MAX_MEM_ALLOC_SIZE),
                                   .local_bytes = number_of(device, CL_DEVICE_LOCAL_MEM_SIZE)},
                          .uses_host_memory = is_pocl(platform) && (type & CL_DEVICE_TYPE_CPU) && !is_staged,
                          .rounds_correctly = (number_of(device, CL_DEVICE_SINGLE_FP_CONFIG) &
                                               CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT) != 0,
                          .handle = device};
    char text[TEXT_SIZE] = "";
    clGetDeviceInfo(device, CL_DEVICE_NAME, sizeof text, text, NULL);
    copy_trimmed(entry.info.name, sizeof entry.info.name, text);
    name_platform(platform, text);
    copy_trimmed(entry.info.platform, sizeof entry.info.platform, text);
    if (entry.info.is_gpu)
        describe_gpu(&entry, position,
                     !is_pocl(platform) && number_of(device, CL_DEVICE_VENDOR_ID) == NVIDIA_VENDOR);
    else
        describe_cpu(&entry);
    if (entry.info.is_in_host_memory)
        entry.info.memory_bytes = (size_t)fmin((double)entry.info.memory_bytes, quota_of_memory_bytes());
    return entry;
}

/* Keeps the catalog sorted by tier, and otherwise in the order of discovery. */
static void add_platform(Catalog *catalog, cl_platform_id platform)
{
    cl_device_id devices[CATALOG_LIMIT];
    cl_uint count = 0;
    if (clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, CATALOG_LIMIT, devices, &count) != CL_SUCCESS)
        return;
    for (cl_uint i = 0; i < count && i < CATALOG_LIMIT && catalog->count < CATALOG_LIMIT; i++) {
        if (!number_of(devices[i], CL_DEVICE_AVAILABLE))
            continue;
        const CatalogEntry entry = describe(platform, devices[i], i);
        int at = catalog->count++;
        for (; at > 0 && catalog->entries[at - 1].tier > entry.tier; at--)
            catalog->entries[at] = catalog->entries[at - 1];
        catalog->entries[at] = entry;
    }
}

/* Of the threads started from now on. Returns the size before. */
static size_t set_stack_size(size_t bytes)
{
    pthread_attr_t attributes;
    size_t before = bytes;
    if (pthread_getattr_default_np(&attributes) != 0)
        return before;
    pthread_attr_getstacksize(&attributes, &before);
    pthread_attr_setstacksize(&attributes, bytes);
    pthread_setattr_default_np(&attributes);
    pthread_attr_destroy(&attributes);
    return before;
}

static bool is_found(const Catalog *catalog, Search search)
{
    for (int i = 0; search != SEARCH_ALL && i < catalog->count; i++)
        if (catalog->entries[i].tier == TIER_DISCRETE_GPU &&
            (search == SEARCH_GPU || catalog->entries[i].info.has_double))
            return true;
    return false;
}

static cl_uint search_platforms(Catalog *catalog, Search search)
{
    cl_platform_id platforms[PLATFORM_LIMIT];
    cl_uint count = 0;
    if (clGetPlatformIDs(PLATFORM_LIMIT, platforms, &count) != CL_SUCCESS)
        return 0;
    count = count < PLATFORM_LIMIT ? count : PLATFORM_LIMIT;
    for (cl_uint i = 0; i < count; i++)
        if (!is_pocl(platforms[i]))
            add_platform(catalog, platforms[i]);
    if (is_found(catalog, search))
        return count;
    for (cl_uint i = 0; i < count; i++)
        if (is_pocl(platforms[i]))
            add_platform(catalog, platforms[i]);
    return count;
}

void catalog_load(Catalog *catalog, Fault *fault, Search search)
{
    catalog->count = 0;
    if (faulted(fault))
        return;
    const size_t usual_stack = set_stack_size(DEVICE_STACK_BYTES);
    const cl_uint platforms = search_platforms(catalog, search);
    set_stack_size(usual_stack);

    for (int i = 0; i < catalog->count; i++)
        catalog->entries[i].info.index = i;
    if (platforms == 0)
        fault_set(fault, STATUS_RESOURCE,
                  "no OpenCL device: no platform is installed. Install the GPU's OpenCL driver, or PoCL for "
                  "the CPU (pocl-opencl-icd on Debian and Ubuntu)");
    else if (catalog->count == 0)
        fault_set(fault, STATUS_RESOURCE,
                  "no OpenCL device: a platform is installed but offers none. For a GPU, check that this job "
                  "was granted one; for PoCL, point POCL_CACHE_DIR at a cache folder that can be written");
}
