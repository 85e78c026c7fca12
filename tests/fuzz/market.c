#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    return fuzz_reader("%%MatrixMarket matrix ", (const char *[]){NULL, NULL}, data, size);
}
