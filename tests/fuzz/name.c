#include "fuzz.h"

#include "matrix/generator.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *name = strndup((const char *)data, size);
    const MatrixName split = name_split(name);
    Index slice;
    if (strncmp(name, split.path, strlen(split.path)) != 0 ||
        (split.part && name_slice(split.part, &slice) > strlen(split.part)))
        abort();
    Fault fault = {0};
    Formula formula;
    SourceInfo info = {0};
    if (split.is_generator && generator_parse(&fault, split.part, 1, &formula, &info) == STATUS_OK &&
        (info.rows < 1 || info.columns < 1 || info.rows * info.columns > ENTRY_LIMIT))
        abort();
    free(name);
    return 0;
}
