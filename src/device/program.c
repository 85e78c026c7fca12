/* Building programs in the background, and finding their kernels quickly. */
#include "base/threads.h"
#include "device/internal.h"
#include "device/sources.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { LOG_SIZE = 3000 };

#define SM_90A_MARK "//sm_90a "

/* While `is_building`, its thread alone touches `program`, `code` and `log`. */
struct Program {
    Program *next;
    const Device *device;
    const ProgramSource *source;
    ScalarType type;
    char options[OPTIONS_SIZE];
    pthread_t thread;
    bool is_building;
    cl_program program;
    cl_int code;
    char log[LOG_SIZE];
};

/* Keyed by the addresses of the literals: a kernel named in two files may be here twice. */
struct CachedKernel {
    CachedKernel *next;
    Kernel key;
    cl_kernel kernel;
};

static void keep_log(Program *program)
{
    cl_device_id id = program->device->entry.handle;
    size_t size = 0;
    clGetProgramBuildInfo(program->program, id, CL_PROGRAM_BUILD_LOG, 0, NULL, &size);
    char *log = calloc(size + 1, 1);
    if (log && clGetProgramBuildInfo(program->program, id, CL_PROGRAM_BUILD_LOG, size, log, NULL) == 0) {
        size_t length = strnlen(log, LOG_SIZE - 1);
        while (length > 0 && log[length - 1] == '\n')
            length--;
        memcpy(program->log, log, length);
    }
    free(log);
}

static void compile(Program *program)
{
    cl_device_id id = program->device->entry.handle;
    if (program->code != CL_SUCCESS)
        return;
    program->code = clBuildProgram(program->program, 1, &id, program->options, NULL, NULL);
    if (program->code != CL_SUCCESS)
        keep_log(program);
}

/* NVIDIA's binary is PTX text. This gives it, after a spare byte; NULL on failure. */
static char *read_ptx(Program *program)
{
    size_t size = 0;
    program->code = clGetProgramInfo(program->program, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, NULL);
    char *text = program->code == CL_SUCCESS ? calloc(size + 2, 1) : NULL;
    if (!text)
        return NULL;
    char *binary = text + 1;
    program->code = clGetProgramInfo(program->program, CL_PROGRAM_BINARIES, sizeof binary, &binary, NULL);
    return text;
}

/* No option makes NVIDIA's compiler target sm_90a, which wgmma needs. So those instructions pass through it
 * as comments, and the program is built again from its PTX, with them uncommented and the target changed. */
static void retarget(Program *program)
{
    static const char target[] = ".target sm_90";
    char *text = read_ptx(program);
    char *found = text && program->code == CL_SUCCESS ? strstr(text + 1, target) : NULL;
    if (!found) {
        program->code = CL_INVALID_BINARY;
        free(text);
        return;
    }
    char *last = found + strlen(target) - 1;
    memmove(text, text + 1, (size_t)(last - text));
    *last = 'a';
    for (char *mark = strstr(text, SM_90A_MARK); mark; mark = strstr(mark, SM_90A_MARK))
        memset(mark, ' ', strlen(SM_90A_MARK));

    cl_device_id id = program->device->entry.handle;
    const unsigned char *binary = (const unsigned char *)text;
    const size_t size = strlen(text) + 1;
    clReleaseProgram(program->program);
    program->program =
        clCreateProgramWithBinary(program->device->context, 1, &id, &size, &binary, NULL, &program->code);
    free(text);
    compile(program);
}

static Family family_of(const Device *device, const char *program)
{
    const DeviceInfo *info = &device->entry.info;
    return strcmp(program, "integer") == 0 ? info->integer_family : info->family;
}

static void *build(void *argument)
{
    Program *program = argument;
    const char *text = program->source->text;
    /* PoCL 5 can fail a build while another rank is putting the same one into its cache. */
    for (int tries_left = program->device->entry.info.is_gpu ? 0 : 2;; tries_left--) {
        program->program =
            clCreateProgramWithSource(program->device->context, 1, &text, NULL, &program->code);
        compile(program);
        if (program->code != CL_BUILD_PROGRAM_FAILURE || tries_left == 0)
            break;
        clReleaseProgram(program->program);
        memset(program->log, 0, sizeof program->log);
    }
    if (program->code == CL_SUCCESS && family_of(program->device, program->source->name) == FAMILY_TENSOR &&
        strstr(text, SM_90A_MARK))
        retarget(program);
    return NULL;
}

void program_options(const Device *device, const char *program, ScalarType type, char options[OPTIONS_SIZE])
{
    const CatalogEntry *entry = &device->entry;
    const Family family = family_of(device, program);
    const char *extra = getenv("ECHELON_KERNEL_OPTIONS");
    snprintf(options, OPTIONS_SIZE,
             "-w -cl-std=CL1.2%s -DIS_DOUBLE=%d -DIS_COMPLEX=%d -DHAS_DOUBLE=%d -DFAMILY_TENSOR=%d "
             "-DFAMILY_GPU=%d -DFAMILY_CPU=%d -DVECTOR_BYTES=%d %s%s",
             entry->rounds_correctly ? " -cl-fp32-correctly-rounded-divide-sqrt" : "", type_is_double(type),
             type_is_complex(type), entry->info.has_double, family == FAMILY_TENSOR,
             family == FAMILY_GPU || family == FAMILY_MMA, family == FAMILY_CPU, entry->info.vector_bytes,
             family == FAMILY_MMA ? "-DFAMILY_MMA=1 " : "", extra ? extra : "");
}

static Program *find_or_start(Device *device, const char *name, ScalarType type)
{
    for (Program *program = device->programs; program; program = program->next)
        if (program->type == type && strcmp(program->source->name, name) == 0)
            return program;
    const ProgramSource *source = program_sources;
    while (source->name && strcmp(source->name, name) != 0)
        source++;
    if (!source->name) {
        fault_set(device->fault, STATUS_RESOURCE, "this build lacks the kernels \"%s\"; rebuild it", name);
        return NULL;
    }
    Program *program = allocate(device->fault, 1, sizeof *program);
    if (!program)
        return NULL;
    *program = (Program){.next = device->programs, .device = device, .source = source, .type = type};
    device->programs = program;
    program_options(device, name, type, program->options);
    program->is_building =
        device_is_threadsafe(device) && pthread_create(&program->thread, NULL, build, program) == 0;
    if (!program->is_building)
        build(program);
    return program;
}

/* False if a request to stop came first. */
static bool join(Device *device, pthread_t builder)
{
    while (!thread_joins_soon(builder))
        if (fault_heed_stop(device->fault, device->stop) != STATUS_OK)
            return false;
    return true;
}

static bool await(Device *device, Program *program)
{
    if (program->is_building) {
        const Stage stage = profile_enter(device->profile, STAGE_BUILD);
        program->is_building = !join(device, program->thread);
        profile_enter(device->profile, stage);
    }
    if (program->is_building)
        return false;
    if (program->code != CL_SUCCESS)
        fault_set(device->fault, STATUS_RESOURCE,
                  "the %s kernels \"%s\" do not build on %s (OpenCL error %d); try another --kernels or "
                  "--device. The compiler said: %s",
                  type_name(program->type), program->source->name, device->entry.info.name, program->code,
                  program->log);
    return program->code == CL_SUCCESS;
}

void device_prepare(Device *device, const char *program, ScalarType type)
{
    /* Admission has the better message for a precision that the device lacks. */
    if (!faulted(device->fault) && (device->entry.info.has_double || !type_is_double(type)))
        find_or_start(device, program, type);
}

void device_await_programs(Device *device)
{
    for (Program *program = device->programs; program && !faulted(device->fault); program = program->next)
        await(device, program);
}

static cl_kernel create_kernel(Device *device, Kernel key, CachedKernel **bucket)
{
    Program *program = find_or_start(device, key.program, key.type);
    if (!program || !await(device, program))
        return NULL;
    CachedKernel *cached = allocate(device->fault, 1, sizeof *cached);
    if (!cached)
        return NULL;
    cl_int code;
    *cached = (CachedKernel){*bucket, key, clCreateKernel(program->program, key.name, &code)};
    if (!device_check(device, code, key.name)) {
        free(cached);
        return NULL;
    }
    *bucket = cached;
    return cached->kernel;
}

cl_kernel programs_find_kernel(Device *device, Kernel kernel)
{
    CachedKernel **bucket = &device->kernels[((uintptr_t)kernel.name + kernel.type) % KERNEL_BUCKETS];
    for (const CachedKernel *cached = *bucket; cached; cached = cached->next)
        if (cached->key.name == kernel.name && cached->key.type == kernel.type &&
            cached->key.program == kernel.program)
            return cached->kernel;
    return create_kernel(device, kernel, bucket);
}

void programs_destroy(Device *device)
{
    for (int i = 0; i < KERNEL_BUCKETS; i++)
        while (device->kernels[i]) {
            CachedKernel *cached = device->kernels[i];
            device->kernels[i] = cached->next;
            clReleaseKernel(cached->kernel);
            free(cached);
        }
    while (device->programs) {
        Program *program = device->programs;
        device->programs = program->next;
        if (program->is_building)
            pthread_join(program->thread, NULL);
        if (program->program)
            clReleaseProgram(program->program);
        free(program);
    }
}

void device_take_kernels(Device *device, Family family, Family integer_family)
{
    device_finish(device);
    programs_destroy(device);
    device->entry.info.family = family;
    device->entry.info.integer_family = integer_family;
}
