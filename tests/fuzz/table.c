#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    return fuzz_reader("", (const char *[]){"x", "y,x"}, data, size);
}
