#include "device/stop.h"

#include "device/internal.h"

void device_set_stop(Device *device, const volatile sig_atomic_t *stop)
{
    device->stop = stop;
}

/* PoCL's kernels read the host's own variable. A driver that copies it instead just finishes its work. */
Buffer *device_stop_flag(Device *device)
{
    static const sig_atomic_t never;
    Buffer *flag = &device->stop_flag;
    if (!flag->memory && !faulted(device->fault)) {
        cl_int code;
        *flag = (Buffer){.device = device, .bytes = sizeof never};
        flag->memory = clCreateBuffer(device->context, CL_MEM_READ_ONLY | CL_MEM_USE_HOST_PTR, sizeof never,
                                      (void *)(device->stop ? device->stop : &never), &code);
        device_check(device, code, "allocating a buffer");
    }
    device->may_skip_work = true;
    return flag;
}
