// Storage on the same terms as aptc's: aligned, on huge pages, and staggered across cache sets.
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

enum { CACHE_LINE = 64, HUGE_PAGE = 2 << 20, STAGGER = 17 * CACHE_LINE };

// Arrays live until the process ends. The warm-up run faults their pages in.
static inline void *allocate(size_t bytes) {
    static size_t arrays_made;
    size_t offset = arrays_made++ * STAGGER;
    size_t length = (offset + bytes + HUGE_PAGE) / HUGE_PAGE * HUGE_PAGE;
    char *base = mmap(NULL, length, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (base == MAP_FAILED) {
        perror("mmap");
        exit(EXIT_FAILURE);
    }
    madvise(base, length, MADV_HUGEPAGE);
    return base + offset;
}

#define ZEROS(type, count) ((type *)allocate(sizeof(type) * (count)))

#define SWAP(a, b)                \
    do {                          \
        __typeof__(a) held = (a); \
        (a) = (b);                \
        (b) = held;               \
    } while (0)
