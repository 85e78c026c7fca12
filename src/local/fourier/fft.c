#include "local/fourier/fft.h"

#include "device/native.h"
#include "device/worker.h"
#include "local/fourier/stockham.h"

#include <locale.h>

/* VkFFT 1.2 would change the whole process's locale while it writes kernels. Its thread has the "C" one. */
__attribute__((unused)) static char *keep_locale(void)
{
    return NULL;
}
#define setlocale(category, name) keep_locale()

#define VKFFT_BACKEND 3 /* OpenCL */
#include <vkFFT.h>

enum { ONE_PASS_LENGTH = 256, QUICK_ON_CPU = 1 << 22 /* entries */ };

/* VkFFT keeps the addresses of all these. */
struct FftPlan {
    Stockham *stockham; /* if there is one, only the queue is used besides */
    VkFFTApplication application;
    Queue *queue;
    Native native;
    View rows; /* that it is planned for */
    FftSense sense;
    bool is_planned;
    /* Of the worker. No queue waits for its queue, and it holds on to the buffer that it writes to. */
    VkFFTResult result;
    cl_command_queue queue_aside;
    Buffer *borrowed;
    double began;
    cl_mem data, spare;
    uint64_t data_bytes, spare_bytes;
    Buffer *spare_buffer;
};

bool fft_is_smooth(Index length)
{
    for (Index factor = 2; factor <= 13; factor++)
        while (length % factor == 0)
            length /= factor;
    return length == 1;
}

/* Padding is to at most four thirds of twice the length. */
double fft_rows_for_each(Index length)
{
    return length <= ONE_PASS_LENGTH ? 0 : fft_is_smooth(length) ? 1 : 2.7;
}

/* Twiddle factors, and with padding the chirp and its spectrum too. */
double fft_rows_once(Index length)
{
    return fft_is_smooth(length) ? 1 : 11;
}

static bool succeeded(FftPlan *plan, VkFFTResult result, const char *action)
{
    if (result != VKFFT_SUCCESS)
        fault_set(plan->native.fault, STATUS_RESOURCE,
                  "VkFFT failed to %s a transform on %s (its error %d); try more ranks, another --device or "
                  "--method direct",
                  action, device_info(queue_device(plan->queue))->name, (int)result);
    return result == VKFFT_SUCCESS;
}

/* These lengths take three passes on a GPU either way, and wider reads make them a tenth faster. */
static uint64_t coalesced_bytes(View rows)
{
    const Index length = rows.columns;
    const bool is_power_of_two = (length & (length - 1)) == 0;
    return type_is_double(rows.type) && is_power_of_two && length > 1 << 20 && length <= 1 << 27 ? 64 : 0;
}

static VkFFTConfiguration configure(FftPlan *plan, View rows, FftSense sense)
{
    return (VkFFTConfiguration){.FFTdim = 1,
                                .size = {(uint64_t)rows.columns},
                                .numberBatches = (uint64_t)rows.rows,
                                .device = &plan->native.device,
                                .context = &plan->native.context,
                                .bufferSize = &plan->data_bytes,
                                .coalescedMemory = coalesced_bytes(rows),
                                .userTempBuffer = 1,
                                .tempBufferSize = &plan->spare_bytes,
                                .doublePrecision = type_is_double(rows.type),
                                .useLUT = 1, /* a GPU's quick sine is too rough */
                                .normalize = sense.normalizes,
                                .makeForwardPlanOnly = sense.sign<0, .makeInversePlanOnly = sense.sign> 0};
}

/* A transform of several passes needs a second buffer. It is ours, so that it is budgeted and counted. */
static void provide_spare(FftPlan *plan, View rows)
{
    const VkFFTPlan *chosen =
        plan->sense.sign < 0 ? plan->application.localFFTPlan : plan->application.localFFTPlan_inverse;
    rows.columns = chosen->numAxisUploads[0] > 1 ? (Index)chosen->actualFFTSizePerAxis[0][0] : 0;
    plan->spare_buffer = buffer_create(queue_device(plan->queue), view_bytes(rows));
    plan->spare = buffer_native(plan->spare_buffer);
}

static VkFFTResult append(FftPlan *plan, cl_command_queue *queue)
{
    VkFFTLaunchParams launch = {.commandQueue = queue, .buffer = &plan->data, .tempBuffer = &plan->spare};
    return VkFFTAppend(&plan->application, plan->sense.sign, &launch);
}

static void run_and_wait(void *subject)
{
    FftPlan *plan = subject;
    cl_int code;
    plan->queue_aside = clCreateCommandQueue(plan->native.context, plan->native.device, 0, &code);
    plan->result = VKFFT_ERROR_FAILED_TO_CREATE_COMMAND_QUEUE;
    if (code != CL_SUCCESS)
        return;
    plan->result = append(plan, &plan->queue_aside);
    if (clFinish(plan->queue_aside) != CL_SUCCESS && plan->result == VKFFT_SUCCESS)
        plan->result = VKFFT_ERROR_FAILED_TO_SYNCHRONIZE;
    clReleaseCommandQueue(plan->queue_aside);
}

static void end_run(void *subject)
{
    FftPlan *plan = subject;
    buffer_destroy(plan->borrowed);
    plan->borrowed = NULL;
    succeeded(plan, plan->result, "run");
    queue_record_native(plan->queue, "fft", plan->began);
}

static void run_in_worker(FftPlan *plan, View rows)
{
    queue_finish(plan->queue);
    if (faulted(plan->native.fault))
        return;
    plan->began = clock_seconds();
    plan->data = buffer_native(rows.buffer);
    buffer_share(plan->borrowed = rows.buffer);
    worker_start(queue_device(plan->queue), (WorkerCall){run_and_wait, end_run, plan});
}

static bool is_quick(const FftPlan *plan)
{
    return device_info(queue_device(plan->queue))->is_gpu ||
           plan->rows.rows * plan->rows.columns <= QUICK_ON_CPU;
}

static void compile(void *subject)
{
    FftPlan *plan = subject;
    plan->result = initializeVkFFT(&plan->application, configure(plan, plan->rows, plan->sense));
    plan->is_planned = plan->result == VKFFT_SUCCESS;
}

static void complete_plan(void *subject)
{
    FftPlan *plan = subject;
    if (!succeeded(plan, plan->result, "plan"))
        return;
    provide_spare(plan, plan->rows);
    /* Drivers put off compiling and allocating until the first launch. */
    if (is_quick(plan))
        run_in_worker(plan, plan->rows);
}

FftPlan *fft_create(Queue *queue, View rows, FftSense sense)
{
    const Native native = queue_native(queue);
    if (faulted(native.fault) || rows.rows == 0 || rows.columns <= 1)
        return NULL;
    FftPlan *plan = allocate(native.fault, 1, sizeof *plan);
    if (!plan)
        return NULL;
    plan->queue = queue;
    if (stockham_takes(queue, rows.columns)) {
        plan->stockham = stockham_create(queue, rows, sense);
        return plan;
    }
    plan->native = native;
    plan->rows = rows;
    plan->sense = sense;
    plan->data_bytes = view_bytes(rows);
    plan->spare_bytes = plan->data_bytes * (fft_is_smooth(rows.columns) ? 1 : 3);
    worker_start(queue_device(queue), (WorkerCall){compile, complete_plan, plan});
    return plan;
}

static void destroy(void *subject)
{
    FftPlan *plan = subject;
    stockham_destroy(plan->stockham);
    if (plan->is_planned)
        deleteVkFFT(&plan->application);
    buffer_destroy(plan->borrowed);
    buffer_destroy(plan->spare_buffer);
    free(plan);
}

void fft_destroy(FftPlan *plan)
{
    if (!plan)
        return;
    queue_finish(plan->queue);
    worker_dispose(queue_device(plan->queue), plan, destroy);
}

Stockham *fft_stockham(const FftPlan *plan)
{
    return plan ? plan->stockham : NULL;
}

void fft_run(FftPlan *plan, View rows)
{
    if (fft_stockham(plan)) {
        stockham_run(plan->stockham, rows, NULL);
    } else if (plan && !is_quick(plan)) {
        run_in_worker(plan, rows);
    } else if (plan && queue_begin_native(plan->queue, "fft")) {
        plan->data = buffer_native(rows.buffer);
        succeeded(plan, append(plan, &plan->native.queue), "run");
        queue_end_native(plan->queue);
    }
}
