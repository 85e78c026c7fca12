#include "device/catalog.h"
#include "device/mark.h"
#include "device/stop.h"
#include "local/entrywise/entries.h"
#include "local/product/product.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum { ORDER = 1024, PRODUCTS = 500 };

static Fault fault;
static Profile profile;
static Catalog catalog;
static volatile sig_atomic_t stop;

/* Each product that runs takes ORDER from every entry. Queueing them all is far quicker than running them. */
static void a_request_to_stop_ends_a_cpus_queued_products(void **state)
{
    (void)state;
    catalog_load(&catalog, &fault, SEARCH_ALL);
    assert_true(catalog.count > 0);
    const CatalogEntry *cpu = &catalog.entries[catalog.count - 1];
    if (!cpu->uses_host_memory)
        skip();
    Device *device = device_open(cpu, &fault, &profile);
    assert_non_null(device);
    device_set_stop(device, &stop);
    Queue *queue = device_queue(device, TRACK_BULK);
    Workspace work = workspace_on(device);
    const View ones = workspace_take(&work, TYPE_FLOAT64, ORDER, ORDER);
    const View C = workspace_take(&work, TYPE_FLOAT64, ORDER, ORDER);
    const Engine engine = engine_create(&work, queue, TYPE_FLOAT64, ORDER, ORDER, ORDER);
    local_fill(queue, ones, MASK_ALL, 1);
    local_fill(queue, C, MASK_ALL, 0);
    local_gemm(&engine, ones, ones, C);
    device_finish(device);
    const double *entry = view_host_memory(C);
    assert_true(*entry == -ORDER);

    for (int i = 0; i < PRODUCTS; i++)
        local_gemm(&engine, ones, ones, C);
    assert_int_equal(fault.status, STATUS_OK);
    stop = SIGTERM;
    device_finish(device);
    assert_int_equal(fault.status, STATUS_INTERRUPTED);
    assert_true(-*entry / ORDER < PRODUCTS);
    workspace_release(&work);
    device_close(device);
}

int main(void)
{
    profile_restart(&profile, clock_seconds());
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_request_to_stop_ends_a_cpus_queued_products)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
