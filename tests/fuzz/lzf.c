#include "fuzz.h"

#include "file/hdf5/lzf.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size == 0)
        return -1;
    const size_t capacity = 1 + (size_t)data[0] * data[0];
    unsigned char *plain = malloc(capacity);
    const size_t made = lzf_unpack(data + 1, size - 1, plain, capacity);
    free(plain);
    if (made > capacity || made > LZF_GROWTH_LIMIT * (size - 1))
        abort();
    return 0;
}
