/* A large stretch of fresh host memory. Its first touch is several times as slow as any later one, and slower
 * still in a virtual machine, so it lies on huge pages, which idle threads can fault in ahead of their use.
 */
#pragma once

#include <stddef.h>

typedef struct Pages Pages;

/* NULL if the address space is short. `helpers` threads, if any, begin at once, from the start. */
Pages *pages_map(size_t bytes, int helpers);
char *pages_memory(const Pages *pages);
/* Accepts NULL. */
void pages_unmap(Pages *pages);

enum { HUGE_PAGE_SIZE = 2 << 20 };

/* Asks for huge pages in memory that came from elsewhere, and gives the first one's address. That skips less
 * than HUGE_PAGE_SIZE. */
char *pages_make_huge(void *memory, size_t bytes);
