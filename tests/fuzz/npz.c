/* .npz archives. */
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    return fuzz_reader("PK\x03\x04", (const char *[]){"A", "A[1]"}, data, size);
}
