/* Comparing the ranks' copies of a matrix. Each rank reads only a part of its own, so copies that differ
 * would be blended. */
#include "api/internal.h"

#include "base/random.h"

#include <string.h>

/* A term for each word, keyed by its place, so that the sum is the same in any order of storage. Changing one
 * word always changes it. */
static inline uint64_t sum_words(const char *words, size_t size, Index count, uint64_t place, uint64_t step)
{
    uint64_t sum = 0;
    for (Index k = 0; k < count; k++, place += step) {
        uint64_t word = 0;
        memcpy(&word, words + (size_t)k * size, size);
        sum += random_mix(word + place * RANDOM_STEP);
    }
    return sum;
}

static uint64_t sum_entries(const char *entries, size_t size, Index count, uint64_t place, uint64_t step)
{
    if (size == sizeof(uint32_t))
        return sum_words(entries, sizeof(uint32_t), count, place, step);
    if (size == sizeof(uint64_t))
        return sum_words(entries, sizeof(uint64_t), count, place, step);
    uint64_t sum = 0;
    for (Index k = 0; k < count; k++, place += step)
        sum += sum_words(entries + (size_t)k * size, sizeof(uint64_t), 2, 2 * place, 1);
    return sum;
}

/* Of the entries that an operation reads: the other triangle may hold anything. */
static uint64_t checksum(HostMatrix H)
{
    const bool is_by_columns = H.column_stride != 1;
    const HostMatrix M = is_by_columns ? host_matrix_transposed(H) : H;
    const size_t size = type_size(H.type);
    const bool is_cut = H.triangle != TRIANGLE_BOTH;
    const bool starts_at_diagonal = is_cut && (H.triangle == TRIANGLE_UPPER) != is_by_columns;
    uint64_t sum = 0;
    for (Index i = 0; i < M.rows; i++) {
        const Index first = starts_at_diagonal ? index_min(i, M.columns) : 0;
        const Index end = is_cut && !starts_at_diagonal ? index_min(i + 1, M.columns) : M.columns;
        const Index place = is_by_columns ? first * H.columns + i : i * H.columns + first;
        sum += sum_entries((const char *)M.values + (size_t)(i * M.row_stride + first) * size, size,
                           end - first, (uint64_t)place, is_by_columns ? (uint64_t)H.columns : 1);
    }
    return sum;
}

Status require_equal_copies(Context *cx, HostMatrix H)
{
    if (!H.is_replicated || comm_size(cx->comm) == 1)
        return STATUS_OK;
    if (differs_from_first_rank(cx, checksum(H)))
        fault_set(cx->fault, STATUS_USAGE,
                  "%s differs between ranks 0 and %d; give all ranks the same entries, or give them on one",
                  H.name, comm_rank(cx->comm));
    return agree(cx);
}
