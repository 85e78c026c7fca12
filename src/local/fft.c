#include "local/fft.h"

#include "device/native.h"

#define VKFFT_BACKEND 3 /* OpenCL */
#include <vkFFT.h>

enum { ONE_PASS_LENGTH = 256, REHEARSAL_LIMIT = 1 << 22 };

/* VkFFT keeps the addresses of all these. */
struct FftPlan {
    VkFFTApplication application;
    Lane *lane;
    Native native;
    int sign;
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
                  action, device_info(lane_device(plan->lane))->name, (int)result);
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
        plan->sign < 0 ? plan->application.localFFTPlan : plan->application.localFFTPlan_inverse;
    rows.columns = chosen->numAxisUploads[0] > 1 ? (Index)chosen->actualFFTSizePerAxis[0][0] : 0;
    plan->spare_buffer = buffer_create(lane_device(plan->lane), view_bytes(rows));
    plan->spare = buffer_native(plan->spare_buffer);
}

static FftPlan *make_plan(Lane *lane, View rows, FftSense sense)
{
    const Native native = lane_native(lane);
    FftPlan *plan = allocate(native.fault, 1, sizeof *plan);
    if (!plan)
        return NULL;
    plan->lane = lane;
    plan->native = native;
    plan->sign = sense.sign;
    plan->data_bytes = view_bytes(rows);
    plan->spare_bytes = plan->data_bytes * (fft_is_smooth(rows.columns) ? 1 : 3);
    if (!succeeded(plan, initializeVkFFT(&plan->application, configure(plan, rows, sense)), "plan")) {
        free(plan);
        return NULL;
    }
    provide_spare(plan, rows);
    /* Drivers put off compiling and allocating until the first launch. */
    if (device_info(lane_device(lane))->is_gpu || rows.rows * rows.columns <= REHEARSAL_LIMIT) {
        fft_run(plan, rows);
        lane_finish(lane);
    }
    return plan;
}

FftPlan *fft_create(Lane *lane, View rows, FftSense sense)
{
    const Native native = lane_native(lane);
    if (faulted(native.fault) || rows.rows == 0 || rows.columns <= 1)
        return NULL;
    const Stage stage = profile_enter(native.profile, STAGE_BUILD);
    FftPlan *plan = make_plan(lane, rows, sense);
    profile_enter(native.profile, stage);
    return plan;
}

void fft_destroy(FftPlan *plan)
{
    if (!plan)
        return;
    lane_finish(plan->lane);
    deleteVkFFT(&plan->application);
    buffer_destroy(plan->spare_buffer);
    free(plan);
}

void fft_run(FftPlan *plan, View rows)
{
    if (!plan || !lane_begin_native(plan->lane, "fft"))
        return;
    plan->data = buffer_native(rows.buffer);
    VkFFTLaunchParams launch = {
        .commandQueue = &plan->native.queue, .buffer = &plan->data, .tempBuffer = &plan->spare};
    succeeded(plan, VkFFTAppend(&plan->application, plan->sign, &launch), "run");
    lane_end_native(plan->lane);
}
