#include "fuzz.h"

#include "operand/generator.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *name = strndup((const char *)data, size);
    const MatrixName split = name_split(name);
    Index slice;
    if (strncmp(name, split.path, strlen(split.path)) != 0 ||
        (split.part && name_slice(split.part, &slice) > strlen(split.part)))
        abort();
    Fault fault = {0};
    Source *source = split.is_generator ? generator_open(&fault, split.part, 1) : NULL;
    if (source && (source->info.rows < 1 || source->info.columns < 1 ||
                   source->info.rows * source->info.columns > ENTRY_LIMIT))
        abort();
    source_close(source);
    free(name);
    return 0;
}
