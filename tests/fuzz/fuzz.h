/* What the targets for the readers share. */
#pragma once

#include "../unit/read_bytes.h"

#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Reads `start` followed by the data, whose first byte picks the options. Besides the sanitizers' findings,
 * it is a fault if a refusal has no message, or if the size of the tiles changes the outcome. */
static inline int fuzz_reader(const char *start, const char *column, const uint8_t *data, size_t size)
{
    static Read first, second;
    if (size == 0 || memmem(data, size, "\x89HDF", 4))
        return -1;
    const ReadOptions options = {.order = (Order)(data[0] % 3), .triangle = (Triangle)(data[0] / 3 % 3)};
    const char *part = data[0] / 9 % 2 ? column : NULL;
    const size_t total = strlen(start) + size - 1;
    char *bytes = malloc(total + 1);
    memcpy(stpcpy(bytes, start), data + 1, size - 1);
    if (read_bytes(bytes, total, part, options, READ_LIMIT, &first) != STATUS_OK) {
        if (!*first.fault.message)
            abort();
    } else if (read_bytes(bytes, total, part, options, 3, &second) != STATUS_OK ||
               memcmp((const char *)first.values, (const char *)second.values, sizeof first.values) != 0) {
        abort();
    }
    free(bytes);
    return 0;
}
