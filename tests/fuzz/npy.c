#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    return fuzz_reader("\x93NUMPY", (const char *[]){"[0]", "[1]"}, data, size);
}
