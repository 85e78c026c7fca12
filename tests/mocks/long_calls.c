/* For LD_PRELOAD. Stands in for a call that takes long and cannot be interrupted: while the working folder
 * has a file `hold-compile`, `hold-launch` or `hold-lapack`, that call makes the file `held` and waits. */
#include <CL/cl.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

enum { LARGE_ORDER = 512 };

static _Atomic(cl_kernel) transform; /* VkFFT's latest */

static void wait_while(const char *path)
{
    while (access(path, F_OK) == 0) {
        close(open("held", O_WRONLY | O_CREAT, 0600));
        usleep(10000);
    }
}

/* Python loads the driver out of RTLD_NEXT's sight. */
static void *opencl(const char *name)
{
    return dlsym(dlopen("libOpenCL.so.1", RTLD_LAZY), name);
}

cl_kernel clCreateKernel(cl_program program, const char *kernel_name, cl_int *errcode_ret)
{
    __typeof__(clCreateKernel) *real;
    *(void **)&real = opencl(__func__);
    cl_kernel kernel = real(program, kernel_name, errcode_ret);
    if (strstr(kernel_name, "VkFFT")) {
        transform = kernel;
        wait_while("hold-compile");
    }
    return kernel;
}

cl_int clEnqueueNDRangeKernel(cl_command_queue command_queue, cl_kernel kernel, cl_uint work_dim,
                              const size_t *global_work_offset, const size_t *global_work_size,
                              const size_t *local_work_size, cl_uint num_events_in_wait_list,
                              const cl_event *event_wait_list, cl_event *event)
{
    __typeof__(clEnqueueNDRangeKernel) *real;
    *(void **)&real = opencl(__func__);
    if (kernel == transform)
        wait_while("hold-launch");
    return real(command_queue, kernel, work_dim, global_work_offset, global_work_size, local_work_size,
                num_events_in_wait_list, event_wait_list, event);
}

int LAPACKE_dsyevd(int matrix_layout, char jobz, char uplo, int n, double *a, int lda, double *w);

int LAPACKE_dsyevd(int matrix_layout, char jobz, char uplo, int n, double *a, int lda, double *w)
{
    __typeof__(LAPACKE_dsyevd) *real;
    *(void **)&real = dlsym(RTLD_NEXT, __func__);
    if (n > LARGE_ORDER)
        wait_while("hold-lapack");
    return real(matrix_layout, jobz, uplo, n, a, lda, w);
}
