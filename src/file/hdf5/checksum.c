#include "file/checksum.h"

#include "file/hdf5/variable.h"

#include <stdlib.h>
#include <string.h>

/* Each word has an odd weight, so a change to any one always shows. */
uint32_t checksum_values(ScalarType type, Index first, Index count, const void *values)
{
    uint32_t sum = 0, word;
    const uint64_t width = type_size(type) / sizeof word;
    const uint32_t step = 0x9e3779ba;
    uint32_t weight = (uint32_t)((uint64_t)first * width) * step + 1;
    for (uint64_t at = 0; at < (uint64_t)count * width; at++, weight += step) {
        memcpy(&word, (const char *)values + at * sizeof word, sizeof word);
        sum += (word ^ word >> 15) * weight;
    }
    return sum;
}

uint32_t checksum_part(Reader *reader, int part, int parts)
{
    const Location *location = reader->state;
    const Index rows = reader->stored.rows, columns = reader->stored.columns, end = rows * (part + 1) / parts;
    const Index row_bytes = index_max(columns, 1) * (Index)type_size(reader->type);
    const Index step = ceil_div((Index)reader->options.tile_bytes, row_bytes);
    SCOPED const hid_t dataset = H5Dopen2(location->file, location->path, H5P_DEFAULT);
    SCOPED const hid_t type = h5_memory_type(reader->type, "r", "i");
    void *values = allocate(reader->fault, index_min(step, rows) * columns, type_size(reader->type));
    uint32_t sum = 0;
    for (Index row = rows * part / parts; row < end && !faulted(reader->fault); row += step) {
        const Range piece = range(row, index_min(row + step, end));
        if (h5_read_rows(dataset, type, piece, values))
            sum += checksum_values(reader->type, row * columns, range_size(piece) * columns, values);
        else
            h5_refuse(reader, "read a part of this factor");
        fault_heed_stop(reader->fault, reader->options.stop);
    }
    free(values);
    return sum;
}
