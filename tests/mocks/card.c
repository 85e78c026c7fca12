/* For LD_PRELOAD. Makes PoCL's CPU pass for a GPU on which kernels do run:
 *   MOCK_CARD         "discrete", "integrated", or an NVIDIA card's compute capability, as "8.6"
 *   MOCK_FREE_MIB     another job holds the rest. As on NVIDIA's, it is the first use of a buffer that fails.
 *   MOCK_DRIVER       the driver's version
 *   MOCK_SKIPPED      the kernels that do nothing, as a wrong compiler might leave them: "NAME,NAME,"
 *   MOCK_SLOW         the mma family's integer product works, and the kernel of this name is the slow one
 *                     at the sizes at which rates are measured. No kernel runs at those sizes. */
#include <CL/cl.h>
#include <dlfcn.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "../../kernels/integer/geometry.h"
#include "../../kernels/tiling.h"

enum { NVIDIA_VENDOR = 0x10de, QUERY_NVIDIA_MAJOR = 0x4000, QUERY_NVIDIA_MINOR = 0x4001 };
enum { SLOW_MICROSECONDS = 50000, TEXT_SIZE = 2048 };

#define NEXT(function) ((__typeof__(function) *)dlsym(RTLD_NEXT, #function))

static atomic_size_t held_bytes;
static struct {
    cl_long offset, rows, columns, row_stride, column_stride, conjugated;
} shape; /* of the latest matrix among a kernel's arguments */

static cl_int give(const void *value, size_t size, void *to)
{
    if (to)
        memcpy(to, value, size);
    return CL_SUCCESS;
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */
cl_int clGetPlatformInfo(cl_platform_id platform, cl_platform_info query, size_t capacity, void *to,
                         size_t *size)
{
    const cl_int code = NEXT(clGetPlatformInfo)(platform, query, capacity, to, size);
    return getenv("MOCK_CARD") && query == CL_PLATFORM_NAME ? give("Mock", sizeof "Mock", to) : code;
}

cl_int clGetDeviceInfo(cl_device_id device, cl_device_info query, size_t capacity, void *to, size_t *size)
{
    const char *card = getenv("MOCK_CARD"), *driver = getenv("MOCK_DRIVER");
    const cl_int code = NEXT(clGetDeviceInfo)(device, query, capacity, to, size);
    if (driver && query == CL_DRIVER_VERSION)
        return give(driver, strlen(driver) + 1, to);
    if (!card)
        return code;
    const char *point = strchr(card, '.');
    if (query == CL_DEVICE_TYPE)
        return give(&(cl_device_type){CL_DEVICE_TYPE_GPU}, sizeof(cl_device_type), to);
    if (query == CL_DEVICE_HOST_UNIFIED_MEMORY)
        return give(&(cl_bool){strcmp(card, "integrated") == 0}, sizeof(cl_bool), to);
    if (point && query == CL_DEVICE_VENDOR_ID)
        return give(&(cl_uint){NVIDIA_VENDOR}, sizeof(cl_uint), to);
    if (point && (query == QUERY_NVIDIA_MAJOR || query == QUERY_NVIDIA_MINOR)) {
        const char *digits = query == QUERY_NVIDIA_MAJOR ? card : point + 1;
        return give(&(cl_uint){(cl_uint)strtoul(digits, NULL, 10)}, sizeof(cl_uint), to);
    }
    return code;
}

static void CL_CALLBACK count_release(cl_mem memory, void *bytes)
{
    (void)memory;
    held_bytes -= (size_t)bytes;
}

cl_mem clCreateBuffer(cl_context context, cl_mem_flags flags, size_t bytes, void *host, cl_int *code)
{
    cl_mem memory = NEXT(clCreateBuffer)(context, flags, bytes, host, code);
    if (memory && flags == CL_MEM_READ_WRITE) {
        held_bytes += bytes;
        /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
        NEXT(clSetMemObjectDestructorCallback)(memory, count_release, (void *)bytes);
    }
    return memory;
}

/* Products in PTX do not build. Without its flag, the mma family is the gpu family, which PoCL may have
 * compiled before. */
cl_int clBuildProgram(cl_program program, cl_uint count, const cl_device_id *devices, const char *options,
                      void(CL_CALLBACK *notify)(cl_program, void *), void *subject)
{
    static const char flag[] = "-DFAMILY_MMA=1 ";
    size_t size = 0;
    NEXT(clGetProgramInfo)(program, CL_PROGRAM_SOURCE, 0, NULL, &size);
    char *source = calloc(size + 1, 1), changed[TEXT_SIZE];
    NEXT(clGetProgramInfo)(program, CL_PROGRAM_SOURCE, size, source, NULL);
    const char *at = options ? strstr(options, flag) : NULL;
    const int is_tensor = options && strstr(options, "-DFAMILY_TENSOR=1");
    const int is_dense = source && strstr(source, "void multiply_packed");
    const int is_integer = source && strstr(source, "void multiply_residues");
    free(source);
    if ((is_tensor && is_dense) || (is_integer && (is_tensor || (at && !getenv("MOCK_SLOW")))))
        return CL_BUILD_PROGRAM_FAILURE;
    if (at) {
        snprintf(changed, sizeof changed, "%.*s%s", (int)(at - options), options, at + strlen(flag));
        options = changed;
    }
    return NEXT(clBuildProgram)(program, count, devices, options, notify, subject);
}

cl_int clSetKernelArg(cl_kernel kernel, cl_uint at, size_t size, const void *value)
{
    if (size == sizeof shape)
        memcpy(&shape, value, size);
    return NEXT(clSetKernelArg)(kernel, at, size, value);
}

/* As NVIDIA's driver, it refuses rows that cross a multiple of their pitch, and a last pitch that the buffer
 * does not hold. */
cl_int clEnqueueReadBufferRect(cl_command_queue queue, cl_mem buffer, cl_bool blocks, const size_t *origin,
                               const size_t *host_origin, const size_t *region, size_t pitch,
                               size_t slice_pitch, size_t host_pitch, size_t host_slice_pitch, void *host,
                               cl_uint count, const cl_event *awaited, cl_event *event)
{
    size_t bytes = 0;
    NEXT(clGetMemObjectInfo)(buffer, CL_MEM_SIZE, sizeof bytes, &bytes, NULL);
    if (origin[0] + region[0] > pitch || (origin[1] + region[1]) * pitch > bytes)
        return CL_INVALID_VALUE;
    return NEXT(clEnqueueReadBufferRect)(queue, buffer, blocks, origin, host_origin, region, pitch,
                                         slice_pitch, host_pitch, host_slice_pitch, host, count, awaited,
                                         event);
}

static int is_measured(cl_long length)
{
    return length >= 512 && (length & (length - 1)) == 0;
}

cl_int clEnqueueNDRangeKernel(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions,
                              const size_t *offset, const size_t *items, const size_t *group, cl_uint count,
                              const cl_event *awaited, cl_event *event)
{
    const char *free_mib = getenv("MOCK_FREE_MIB"), *skipped = getenv("MOCK_SKIPPED");
    const char *slow = getenv("MOCK_SLOW");
    if (free_mib && (double)held_bytes > strtod(free_mib, NULL) * 0x1p20)
        return CL_MEM_OBJECT_ALLOCATION_FAILURE;
    char name[TEXT_SIZE] = "";
    NEXT(clGetKernelInfo)(kernel, CL_KERNEL_FUNCTION_NAME, sizeof name, name, NULL);
    const char *listed = skipped ? strstr(skipped, name) : NULL;
    const int is_timed = slow && (is_measured(shape.rows) || is_measured(shape.columns));
    if (is_timed && strcmp(name, slow) == 0)
        usleep(SLOW_MICROSECONDS);
    if (is_timed || (listed && listed[strlen(name)] == ','))
        return NEXT(clEnqueueMarkerWithWaitList)(queue, count, awaited, event);

    /* The plain kernel's grid, for a real matrix. */
    const size_t plain_group[] = {GROUP_THREADS, 1};
    const size_t plain_items[] = {(size_t)(shape.rows / INTEGER_PLAIN_ROWS + 1) * GROUP_THREADS,
                                  (size_t)(shape.columns / INTEGER_SLAB + 1)};
    const int is_plain = slow && strcmp(name, "multiply_residues") == 0;
    return NEXT(clEnqueueNDRangeKernel)(queue, kernel, dimensions, offset, is_plain ? plain_items : items,
                                        is_plain ? plain_group : group, count, awaited, event);
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
