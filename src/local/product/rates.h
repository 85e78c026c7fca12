/* Where integer products gain on the mma family's cards, which differ too much for one rule. */
#pragma once

#include "local/product/product.h"

/* From the card's generation alone. */
Gain local_expected_gain(const Queue *queue, ScalarType type);

/* Times both arithmetics, once for each build: later runs read the cache (device/cache.h), so that no timing
 * of theirs changes their bits. For that reason it gives the expected gain where the cache cannot be written,
 * and, whatever the cache says, without the memory to measure in. */
Gain local_measured_gain(Queue *queue, ScalarType type);
