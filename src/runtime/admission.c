#include "runtime/admission.h"

#include "base/quota.h"
#include "device/limit.h"
#include "runtime/scratch.h"

#include <errno.h>
#include <linux/magic.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#define GIB 0x1p30
/* What a rank takes of the host beside matrices: staging, vectors, and a kernel compiler's moment. */
#define HOST_OVERHEAD_BYTES (0.25 * GIB)
/* Staging and the stream's window, which a GPU's driver counts as device memory. */
#define PINNED_BYTES (0.25 * GIB)

typedef struct {
    char text[32];
} Amount;

static Amount amount(double bytes)
{
    Amount said;
    const bool is_small = bytes < GIB / 8;
    snprintf(said.text, sizeof said.text, "%.4g %s", bytes / (is_small ? 0x1p20 : GIB),
             is_small ? "MiB" : "GiB");
    return said;
}

static const Placement *own_placement(const Context *cx)
{
    return &cx->placements[comm_rank(cx->comm)];
}

static double least_of_all(Context *cx, double value)
{
    comm_reduce_all(cx->comm, &value, 1, REDUCE_MIN);
    return value;
}

/* What is left of the budget's cap for buffers. A cap too small to spare pinned memory is for tests. */
static double capped_bytes(const Context *cx)
{
    const double cap = cx->budget.device_bytes;
    return cap == 0 ? INFINITY
                    : cap - (own_placement(cx)->device.is_gpu && cap >= 4 * PINNED_BYTES ? PINNED_BYTES : 0);
}

void context_apply_budget(Context *cx)
{
    cx->slabs = (SlabStatistics){0};
    device_limit_memory(cx->device,
                        (size_t)fmin((double)own_placement(cx)->device.memory_bytes, capped_bytes(cx)));
}

bool context_halve_budget(Context *cx)
{
    const double refused = own_placement(cx)->device.is_gpu ? (double)device_refused_bytes(cx->device) : 0;
    const double half = least_of_all(cx, refused > 0 ? ceil(refused / 2 / 0x1p20) * 0x1p20 : INFINITY);
    const bool is_less = cx->budget.device_bytes == 0 || half < cx->budget.device_bytes;
    if (comm_any(cx->comm, isinf(half) || !is_less))
        return false;
    cx->budget.device_bytes = half;
    context_apply_budget(cx);
    device_reset_peak(cx->device);
    return true;
}

double context_largest_buffer(const Context *cx)
{
    double least = INFINITY;
    for (int rank = 0; rank < comm_size(cx->comm); rank++)
        least = fmin(least, (double)cx->placements[rank].device.largest_buffer_bytes);
    return least;
}

Index context_tile_entries(Context *cx, size_t entry_bytes)
{
    enum { FEWEST = 64 };
    const double left = least_of_all(cx, (double)device_info(cx->device)->memory_bytes -
                                             (double)device_used_bytes(cx->device));
    return index_max((Index)fmin(left / 2, STAGING_BYTES) / (Index)entry_bytes, FEWEST);
}

/* Over the ranks of this node: what they want, and what they can have. */
typedef struct {
    double wanted, free;
} HostAccount;

static double node_sum(Context *cx, double value)
{
    double *values = allocate(cx->fault, comm_node_size(cx->comm), sizeof *values), sum = 0;
    if (agree(cx) == STATUS_OK && values) {
        comm_gather_node(cx->comm, &value, sizeof value, values);
        for (int rank = 0; rank < comm_node_size(cx->comm); rank++)
            sum += values[rank];
    }
    free(values);
    return sum;
}

static HostAccount host_account(Context *cx, double bytes)
{
    const double left = quota_of_free_memory_bytes(node_sum(cx, quota_of_resident_bytes()));
    return (HostAccount){node_sum(cx, bytes),
                         left - fmin(HOST_OVERHEAD_BYTES * comm_node_size(cx->comm), left / 4)};
}

/* Collective. Asking the system what is free takes longer than a small job, whose memory is a small part of
 * HOST_OVERHEAD_BYTES. */
static bool is_worth_an_account(Context *cx, double bytes)
{
    return comm_any(cx->comm, bytes > HOST_OVERHEAD_BYTES / 16);
}

static void refuse_host(Context *cx, HostAccount account, const char *remedy)
{
    fault_set(
        cx->fault, STATUS_RESOURCE,
        "not enough memory: the job needs %s of host memory on %s, which can give it %s. %s; so would more "
        "memory or more nodes",
        amount(account.wanted).text, own_placement(cx)->host, amount(fmax(account.free, 0)).text, remedy);
}

Status context_require_host(Context *cx, double bytes)
{
    const HostAccount account = host_account(cx, bytes);
    if (account.wanted > account.free)
        refuse_host(cx, account,
                    cx->budget.scratch ? MARKED("A smaller --device-memory would do")
                                       : MARKED("--scratch, with a folder on a large disk, would do"));
    return agree(cx);
}

/* A GPU's driver keeps some memory for each process. */
static double usable_bytes(const DeviceInfo *device, int sharers)
{
    const double memory = (double)device->memory_bytes;
    return memory - (device->is_gpu ? fmin(0.6 * GIB * sharers, 0.25 * memory) : 0);
}

static double rows_of_rank(MemoryNeed need, int rank, int ranks)
{
    const Index block = index_max(need.block, 1), whole_blocks = need.rows / block;
    const Index mine = whole_blocks / ranks + (rank < whole_blocks % ranks);
    return (double)(mine * block + (rank == whole_blocks % ranks ? need.rows % block : 0));
}

double context_own_share(const Context *cx, MemoryNeed need)
{
    return rows_of_rank(need, comm_rank(cx->comm), comm_size(cx->comm)) * need.row_bytes +
           need.workspace_bytes;
}

static double bytes_on_device(const Context *cx, MemoryNeed need, int first_sharer)
{
    const int ranks = comm_size(cx->comm);
    double bytes = 0;
    for (int rank = 0; rank < ranks; rank++)
        if (cx->placements[rank].first_sharer == first_sharer)
            bytes += rows_of_rank(need, rank, ranks) * need.row_bytes + need.workspace_bytes;
    return bytes;
}

/* With a device like this one for each; 0 if no number would do. */
static double ranks_that_would_do(const Context *cx, MemoryNeed need)
{
    const DeviceInfo *device = &own_placement(cx)->device;
    const double block = (double)index_max(index_min(need.block, need.rows), 1);
    const double rows = fmin((fmin(usable_bytes(device, 1), capped_bytes(cx)) - need.workspace_bytes) /
                                 fmax(need.row_bytes, 1),
                             (double)device->largest_buffer_bytes / fmax(need.widest_row_bytes, 1));
    if (rows >= (double)need.rows)
        return 1;
    return rows < block ? 0 : ceil(ceil((double)need.rows / block) / floor(rows / block));
}

/* The workspace grows with a group's depth, whatever its blocks are. A plan that merely follows its block has
 * no depth here. */
static const char *width_option(const Context *cx, MemoryNeed need)
{
    return cx->products.depth >= need.block ? MARKED("--depth") : MARKED("--block");
}

static const char *narrower(ScalarType type)
{
    return type_is_double(type) ? MARKED("; single precision (--type) halves the need") : "";
}

static void refuse(Context *cx, MemoryNeed need, const char *shortage)
{
    const double ranks = ranks_that_would_do(cx, need);
    const double each = fmin(usable_bytes(&own_placement(cx)->device, 1), capped_bytes(cx));
    const double least = ceil((double)need.rows * need.row_bytes / each);
    if (ranks > 0)
        fault_set(cx->fault, STATUS_RESOURCE,
                  "not enough device memory: %s. This operation cannot go in slabs, as it needs all of the "
                  "matrix at "
                  "every step. %.0f rank%s would do, each with such a device of its own%s",
                  shortage, ranks, ranks == 1 ? "" : "s", narrower(need.type));
    else
        fault_set(cx->fault, STATUS_RESOURCE,
                  "not enough device memory: %s. This operation cannot go in slabs. The matrices alone would "
                  "take %.0f rank%s, but one block of rows and its workspace are already too much for a "
                  "device; try a "
                  "smaller %s%s",
                  shortage, least, least == 1 ? "" : "s", width_option(cx, need), narrower(need.type));
}

static bool has_any_in_host_memory(const Context *cx)
{
    for (int rank = 0; rank < comm_size(cx->comm); rank++)
        if (cx->placements[rank].device.is_in_host_memory)
            return true;
    return false;
}

/* Collective. False, with the reason, if this rank cannot hold its share. */
static bool has_space(Context *cx, MemoryNeed need, char *shortage, size_t size)
{
    const Placement *at = own_placement(cx);
    const DeviceInfo *device = &at->device;
    const double rows = rows_of_rank(need, comm_rank(cx->comm), comm_size(cx->comm));
    const double held = (double)device_used_bytes(cx->device), added = context_own_share(cx, need);
    const double total = bytes_on_device(cx, need, at->first_sharer) + held * at->sharers;
    const HostAccount host = has_any_in_host_memory(cx) && is_worth_an_account(cx, added)
                                 ? host_account(cx, device->is_in_host_memory ? added : 0)
                                 : (HostAccount){0};
    *shortage = '\0';
    if (total > usable_bytes(device, at->sharers))
        snprintf(shortage, size, "the job needs %.4g GiB on %s of %s, which has %.4g GiB", total / GIB,
                 device->name, at->host, usable_bytes(device, at->sharers) / GIB);
    else if (held + added > capped_bytes(cx))
        message_format(shortage, size, "a rank needs %s, and --device-memory leaves it %s",
                       amount(held + added).text, amount(capped_bytes(cx)).text);
    else if (rows * need.widest_row_bytes > (double)device->largest_buffer_bytes)
        snprintf(shortage, size, "a rank's rows need %.4g GiB in one buffer, and %s allows %.4g GiB",
                 rows * need.widest_row_bytes / GIB, device->name,
                 (double)device->largest_buffer_bytes / GIB);
    else if (host.wanted > 0 && host.wanted > host.free)
        snprintf(shortage, size, "the job needs %s on %s, whose host can give it %s",
                 amount(host.wanted).text, device->name, amount(fmax(host.free, 0)).text);
    return !*shortage;
}

static Status require_precision(Context *cx, ScalarType type)
{
    const DeviceInfo *device = &own_placement(cx)->device;
    if (type_is_double(type) && !device->has_double)
        fault_set(cx->fault, STATUS_RESOURCE, "%s has no double precision; use --type %s or another --device",
                  device->name, type_name(type_of(type_is_complex(type), false)));
    return agree(cx);
}

bool context_holds(Context *cx, MemoryNeed need)
{
    char shortage[NOTE_SIZE];
    return least_of_all(cx, has_space(cx, need, shortage, sizeof shortage)) > 0;
}

Status context_admit(Context *cx, MemoryNeed need)
{
    char shortage[NOTE_SIZE];
    TRY(require_precision(cx, need.type));
    if (!has_space(cx, need, shortage, sizeof shortage))
        refuse(cx, need, shortage);
    return agree(cx);
}

static double slab_allowance(const Context *cx)
{
    const Placement *at = own_placement(cx);
    return fmin(usable_bytes(&at->device, at->sharers) / at->sharers - (at->device.is_gpu ? PINNED_BYTES : 0),
                capped_bytes(cx));
}

double context_free_bytes(Context *cx)
{
    const double allowed = fmin(slab_allowance(cx), (double)device_info(cx->device)->memory_bytes);
    return least_of_all(cx, allowed - (double)device_used_bytes(cx->device));
}

static bool holds_slabs(const Context *cx, SlabNeed need)
{
    return (double)device_used_bytes(cx->device) + need.device_bytes <= slab_allowance(cx) &&
           need.buffer_bytes <= context_largest_buffer(cx);
}

bool context_holds_slabs(Context *cx, SlabNeed need)
{
    return least_of_all(cx, holds_slabs(cx, need)) > 0;
}

/* Returns whether the folder is itself in memory. A checkpoint may hold some of the space already. */
static bool require_scratch(Context *cx, double bytes)
{
    const char *folder = cx->budget.scratch;
    struct statfs disk = {0};
    if ((mkdir(folder, 0777) != 0 && errno != EEXIST) || statfs(folder, &disk) != 0 ||
        access(folder, W_OK | X_OK) != 0)
        fault_set(cx->fault, STATUS_RESOURCE,
                  "cannot use the scratch folder %s on %s: %s; name another with --scratch", folder,
                  own_placement(cx)->host, strerror(errno));
    const bool is_shared = scratch_is_shared(cx);
    double of_sharers = is_shared ? bytes : 0;
    comm_reduce_all(cx->comm, &of_sharers, 1, REDUCE_SUM);
    const double of_node = node_sum(cx, bytes), wanted = is_shared ? fmax(of_sharers, of_node) : of_node;
    const double available = (double)disk.f_bavail * (double)disk.f_bsize;
    if (disk.f_blocks > 0 && wanted > available + checkpoints_bytes(cx))
        fault_set(cx->fault, STATUS_RESOURCE,
                  "not enough scratch space: the job needs %s in %s on %s, which has %s free; free some, "
                  "name another folder with --scratch, or use more nodes with disks of their own",
                  amount(wanted).text, folder, own_placement(cx)->host, amount(available).text);
    return disk.f_type == TMPFS_MAGIC;
}

Status context_admit_slabs(Context *cx, MemoryNeed whole, SlabNeed need)
{
    const Placement *at = own_placement(cx);
    const double held = (double)device_used_bytes(cx->device),
                 stored = need.stored_bytes / comm_size(cx->comm);
    TRY(require_precision(cx, whole.type));
    if (!holds_slabs(cx, need))
        fault_set(cx->fault, STATUS_RESOURCE,
                  "not enough device memory: even in slabs a rank needs %s, with %s in one buffer, and has "
                  "%s of %s; %s"
                  "a smaller %s needs less%s",
                  amount(held + need.device_bytes).text, amount(need.buffer_bytes).text,
                  amount(slab_allowance(cx)).text, at->device.name,
                  slab_allowance(cx) == capped_bytes(cx) ? MARKED("a larger --device-memory would do, and ")
                                                         : "",
                  width_option(cx, whole), narrower(whole.type));
    TRY(agree(cx));
    const bool is_in_memory = !cx->budget.scratch || require_scratch(cx, stored);
    TRY(agree(cx));

    /* Slabs that are host memory too leave half of what is over. */
    const HostAccount host = host_account(cx, (is_in_memory ? stored : 0) +
                                                  (at->device.is_in_host_memory ? need.device_bytes : 0));
    if (host.wanted > host.free) {
        char remedy[NOTE_SIZE];
        const double ranks = ranks_that_would_do(cx, whole);
        const int used = message_format(remedy, sizeof remedy,
                                        "It does not fit the devices, and --scratch with %s of disk would do",
                                        amount(need.stored_bytes).text);
        if (!is_in_memory)
            message_format(remedy, sizeof remedy, "A smaller %s would do", width_option(cx, whole));
        else if (ranks > 0)
            snprintf(remedy + used, sizeof remedy - (size_t)used,
                     "; %.0f ranks would do, each with such a device of its own", ranks);
        refuse_host(cx, host, remedy);
    }
    const double spare =
        at->device.is_in_host_memory ? (host.free - host.wanted) / 2 / comm_node_size(cx->comm) : INFINITY;
    TRY(agree(cx));
    device_limit_memory(cx->device, (size_t)fmin(slab_allowance(cx), held + need.device_bytes + spare));
    cx->slabs.backing = cx->budget.scratch ? BACKING_DISK : BACKING_HOST;
    return STATUS_OK;
}
