#include "base/pages.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>

enum { HELPER_LIMIT = 8, STRETCH_BYTES = 16 << 20, POPULATE_WRITE = 23 /* since Linux 5.14 */ };

struct Pages {
    char *memory;
    size_t bytes;
    atomic_size_t next;
    int helper_count;
    pthread_t helpers[HELPER_LIMIT];
};

static void *fault_in(void *subject)
{
    Pages *pages = subject;
    for (size_t at; (at = atomic_fetch_add(&pages->next, STRETCH_BYTES)) + STRETCH_BYTES <= pages->bytes;)
        if (madvise(pages->memory + at, STRETCH_BYTES, POPULATE_WRITE) != 0)
            break;
    return NULL;
}

Pages *pages_map(size_t bytes, int helpers)
{
    Pages *pages = calloc(1, sizeof *pages);
    if (!pages)
        return NULL;
    pages->bytes = bytes + 1;
    pages->memory =
        mmap(NULL, pages->bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (pages->memory == MAP_FAILED) {
        free(pages);
        return NULL;
    }
    madvise(pages->memory, pages->bytes, MADV_HUGEPAGE);
    while (pages->helper_count < helpers && pages->helper_count < HELPER_LIMIT &&
           pthread_create(&pages->helpers[pages->helper_count], NULL, fault_in, pages) == 0)
        pages->helper_count++;
    return pages;
}

char *pages_make_huge(void *memory, size_t bytes)
{
    const size_t skipped = -(uintptr_t)memory % HUGE_PAGE_SIZE;
    madvise((char *)memory + skipped, (bytes - skipped) / HUGE_PAGE_SIZE * HUGE_PAGE_SIZE, MADV_HUGEPAGE);
    return (char *)memory + skipped;
}

char *pages_memory(const Pages *pages)
{
    return pages->memory;
}

void pages_unmap(Pages *pages)
{
    if (!pages)
        return;
    atomic_store(&pages->next, pages->bytes);
    for (int i = 0; i < pages->helper_count; i++)
        pthread_join(pages->helpers[i], NULL);
    munmap(pages->memory, pages->bytes);
    free(pages);
}
