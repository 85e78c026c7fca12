#include "file/hdf5/lzf.h"

#include <string.h>

/* A control byte under 32 announces that many literal bytes and one more. Any other holds a length in its
 * top three bits (7 means that a byte of length follows) and the high bits of a distance to copy from. */
size_t lzf_unpack(const unsigned char *packed, size_t bytes, unsigned char *plain, size_t capacity)
{
    size_t at = 0, made = 0;
    while (at < bytes) {
        const size_t control = packed[at++];
        if (control < 32) {
            const size_t length = control + 1;
            if (length > bytes - at || length > capacity - made)
                return 0;
            memcpy(plain + made, packed + at, length);
            at += length;
            made += length;
            continue;
        }
        const size_t extra_bytes = control >> 5 == 7;
        if (1 + extra_bytes > bytes - at)
            return 0;
        const size_t length = 2 + (control >> 5) + (extra_bytes ? packed[at++] : 0);
        const size_t distance = 1 + ((control & 31) << 8) + packed[at++];
        if (distance > made || length > capacity - made)
            return 0;
        for (const size_t end = made + length; made < end; made++)
            plain[made] = plain[made - distance];
    }
    return made;
}
