/* An OpenCL driver whose GPUs can be listed but not opened. MOCK_GPUS describes them, separated by
 * semicolons, each as NAME,VENDOR,MIB,HAS_DOUBLE,IS_INTEGRATED. Like ROCm it gives no UUID, and no PCI
 * domain: every GPU has the same bus address. */
#include <CL/cl_icd.h>
#include <stdlib.h>
#include <string.h>

enum { GPU_LIMIT = 8, QUERY_AMD_TOPOLOGY = 0x4037, QUERY_PCI_ADDRESS = 0x410f };

typedef struct {
    const cl_icd_dispatch *dispatch;
    char name[64];
    cl_ulong vendor, mebibytes, has_double, is_integrated;
} Gpu;

typedef struct {
    size_t capacity;
    void *value;
    size_t *size;
} Answer;

static const cl_icd_dispatch dispatch;

static cl_int give(Answer answer, const void *value, size_t size)
{
    if (answer.value && answer.capacity < size)
        return CL_INVALID_VALUE;
    if (answer.value)
        memcpy(answer.value, value, size);
    if (answer.size)
        *answer.size = size;
    return CL_SUCCESS;
}

#define GIVE(type, number) give(answer, &(type){(type)(number)}, sizeof(type))

static cl_int CL_API_CALL describe_platform(cl_platform_id platform, cl_platform_info query, size_t capacity,
                                            void *value, size_t *size)
{
    (void)platform;
    const char *text = query == CL_PLATFORM_EXTENSIONS ? "cl_khr_icd"
                       : query == CL_PLATFORM_VERSION  ? "OpenCL 1.2 Mock"
                                                       : "Mock";
    return give((Answer){capacity, value, size}, text, strlen(text) + 1);
}

static cl_int CL_API_CALL describe_device(cl_device_id device, cl_device_info query, size_t capacity,
                                          void *value, size_t *size)
{
    const Gpu *gpu = (const Gpu *)device;
    const Answer answer = {capacity, value, size};
    switch (query) {
    case CL_DEVICE_NAME:
        return give(answer, gpu->name, strlen(gpu->name) + 1);
    case CL_DEVICE_TYPE:
        return GIVE(cl_device_type, CL_DEVICE_TYPE_GPU);
    case CL_DEVICE_AVAILABLE:
    case CL_DEVICE_MAX_COMPUTE_UNITS:
        return GIVE(cl_uint, 1);
    case CL_DEVICE_VENDOR_ID:
        return GIVE(cl_uint, gpu->vendor);
    case CL_DEVICE_GLOBAL_MEM_SIZE:
    case CL_DEVICE_MAX_MEM_ALLOC_SIZE:
        return GIVE(cl_ulong, gpu->mebibytes << 20);
    case CL_DEVICE_DOUBLE_FP_CONFIG:
        return GIVE(cl_device_fp_config, gpu->has_double ? CL_FP_FMA : 0);
    case CL_DEVICE_HOST_UNIFIED_MEMORY:
        return GIVE(cl_bool, gpu->is_integrated);
    case QUERY_AMD_TOPOLOGY:
        return give(answer, (const cl_uint[6]){1, [5] = 0x100}, sizeof(cl_uint[6]));
    case QUERY_PCI_ADDRESS:
        return give(answer, (const cl_uint[4]){0, 1, 0, 0}, sizeof(cl_uint[4]));
    default:
        return CL_INVALID_VALUE;
    }
}

/* Returns where the next description starts. */
static const char *parse_gpu(const char *text, Gpu *gpu)
{
    *gpu = (Gpu){.dispatch = &dispatch};
    const size_t length = strcspn(text, ",");
    memcpy(gpu->name, text, length < sizeof gpu->name ? length : sizeof gpu->name - 1);
    text += length;
    cl_ulong *const numbers[] = {&gpu->vendor, &gpu->mebibytes, &gpu->has_double, &gpu->is_integrated};
    for (size_t i = 0; i < sizeof numbers / sizeof *numbers && *text == ','; i++) {
        char *end;
        *numbers[i] = strtoul(text + 1, &end, 0);
        text = end;
    }
    return text + (*text == ';');
}

static cl_int CL_API_CALL list_devices(cl_platform_id platform, cl_device_type type, cl_uint capacity,
                                       cl_device_id *devices, cl_uint *count)
{
    (void)platform;
    static Gpu gpus[GPU_LIMIT];
    const char *text = getenv("MOCK_GPUS");
    cl_uint found = 0;
    for (; text && *text && (type & CL_DEVICE_TYPE_GPU) && found < GPU_LIMIT; found++) {
        text = parse_gpu(text, &gpus[found]);
        if (devices && found < capacity)
            devices[found] = (cl_device_id)&gpus[found];
    }
    if (count)
        *count = found;
    return found > 0 ? CL_SUCCESS : CL_DEVICE_NOT_FOUND;
}

static cl_context CL_API_CALL refuse_context(
    const cl_context_properties *properties, cl_uint count, const cl_device_id *devices,
    void(CL_CALLBACK *notify)(const char *, const void *, size_t, void *), void *subject, cl_int *code)
{
    (void)properties, (void)count, (void)devices, (void)notify, (void)subject;
    *code = CL_DEVICE_NOT_AVAILABLE;
    return NULL;
}

static const cl_icd_dispatch dispatch = {.clGetPlatformInfo = describe_platform,
                                         .clGetDeviceIDs = list_devices,
                                         .clGetDeviceInfo = describe_device,
                                         .clCreateContext = refuse_context};

static cl_int CL_API_CALL list_platforms(cl_uint capacity, cl_platform_id *platforms, cl_uint *count)
{
    static const cl_icd_dispatch *platform = &dispatch;
    if (platforms && capacity > 0)
        platforms[0] = (cl_platform_id)&platform;
    if (count)
        *count = 1;
    return CL_SUCCESS;
}

/* The loader's way in. */
void *CL_API_CALL clGetExtensionFunctionAddress(const char *name)
{
    if (strcmp(name, "clIcdGetPlatformIDsKHR") == 0)
        return (void *)list_platforms;
    return strcmp(name, "clGetPlatformInfo") == 0 ? (void *)describe_platform : NULL;
}
