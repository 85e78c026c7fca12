/* What the targets for the readers share. */
#pragma once

#include "../unit/read_bytes.h"

#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static inline Stated fuzz_count(int code)
{
    return (Stated){code > 0, code > 0 ? code - 1 : 0};
}

/* Reads `start` followed by the data, whose first two bytes pick the options. Besides the sanitizers'
 * findings, it is a fault if a refusal has no message, or if the size of the tiles changes the outcome. */
static inline int fuzz_reader(const char *start, const char *const parts[2], const uint8_t *data, size_t size)
{
    static Read first, second;
    if (size < 2 || memmem(data, size, "\x89HDF", 4))
        return -1;
    const ReadOptions options = {.order = (Order)(data[0] % 3),
                                 .triangle = (Triangle)(data[0] / 3 % 3),
                                 .text = {.layout = (TextLayout)(data[1] % 3),
                                          .header_rows = fuzz_count(data[1] / 3 % 4),
                                          .label_columns = fuzz_count(data[1] / 12 % 4)}};
    const char *part = data[0] / 9 % 3 == 0 ? NULL : parts[data[0] / 9 % 3 - 1];
    const size_t total = strlen(start) + size - 2;
    char *bytes = malloc(total + 1);
    memcpy(stpcpy(bytes, start), data + 2, size - 2);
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
