#include "local/product/rates.h"

#include "device/cache.h"
#include "device/limit.h"
#include "local/entrywise/inputs.h"
#include "local/launch.h"

#include <math.h>

enum { SIDE = 4096, DEPTH = 1024, TIMED_RUNS = 3 }; /* in reals */

/* By their makers' rates, cards fall into three classes, in which integers are faster about 1, 4 and 36
 * times. The bounds lie between those, so that noise in a timing does not move a card from one to another. */
typedef enum { CLASS_FAST_NATIVE, CLASS_BETWEEN, CLASS_SLOW_NATIVE, CLASS_COUNT } CardClass;

static CardClass class_of(double speedup)
{
    return speedup > 8 ? CLASS_SLOW_NATIVE : speedup > 1.5 ? CLASS_BETWEEN : CLASS_FAST_NATIVE;
}

static Gain gain_of(CardClass card)
{
    return card == CLASS_SLOW_NATIVE ? GAIN_AT_BEST : card == CLASS_BETWEEN ? (Gain){512, SIDE} : GAIN_NEVER;
}

/* The cards with slow double precision are those with the fastest single. */
Gain local_expected_gain(const Queue *queue, ScalarType type)
{
    if (!queue_info(queue)->has_slow_double)
        return gain_of(CLASS_BETWEEN);
    return gain_of(type_is_double(type) ? CLASS_SLOW_NATIVE : CLASS_FAST_NATIVE);
}

typedef struct {
    View A, B, C;
    Engine engine;
} Product;

static Product lay_out(Workspace *work, Queue *queue, Arithmetic arithmetic, ScalarType type)
{
    const Index side = SIDE / type_parts(type), depth = DEPTH / type_parts(type);
    Product product = {.engine = engine_create_in(work, queue, arithmetic, type, side, side, depth)};
    product.A = workspace_take(work, type, side, depth);
    product.B = workspace_take(work, type, depth, side);
    product.C = workspace_take(work, type, side, side);
    return product;
}

/* The least of a few, after one that may have had to load the kernels. */
static double seconds_of(Queue *queue, Arithmetic arithmetic, ScalarType type)
{
    Workspace work = workspace_on(queue_device(queue));
    const Product product = lay_out(&work, queue, arithmetic, type);
    const View operands[] = {product.A, product.B, product.C};
    for (size_t i = 0; i < COUNT_OF(operands); i++)
        local_generate(queue, operands[i], MAP_IDENTITY, (Formula){GENERATOR_RANDOM, i, 0}, false);
    double least = INFINITY;
    for (int run = 0; run <= TIMED_RUNS; run++) {
        const double began = clock_seconds();
        local_gemm(&product.engine, product.A, product.B, product.C);
        queue_finish(queue);
        if (run > 0)
            least = fmin(least, clock_seconds() - began);
    }
    workspace_release(&work);
    device_release_spares(queue_device(queue));
    return least;
}

static CardClass measure(Queue *queue, ScalarType type)
{
    const Aside aside = device_begin_aside(queue_device(queue));
    const double native = seconds_of(queue, ARITHMETIC_NATIVE, type);
    const double integer = seconds_of(queue, ARITHMETIC_INTEGER, type);
    device_end_aside(queue_device(queue), aside);
    return class_of(native / integer);
}

Gain local_measured_gain(Queue *queue, ScalarType type)
{
    Device *device = queue_device(queue);
    Workspace need = WORKSPACE_MEASURED;
    lay_out(&need, queue, ARITHMETIC_INTEGER, type);
    if (need.bytes + (double)device_used_bytes(device) > (double)queue_info(queue)->memory_bytes)
        return local_expected_gain(queue, type);
    const Topic topic = {"rates", "integer", type};
    if (cache_read(device, topic) == NO_RECORD && cache_is_writable()) {
        const CardClass measured = measure(queue, type);
        if (!faulted(device_fault(device)))
            cache_write(device, topic, (int)measured);
    }
    const int record = cache_read(device, topic);
    return record == NO_RECORD || record >= CLASS_COUNT ? local_expected_gain(queue, type)
                                                        : gain_of((CardClass)record);
}
