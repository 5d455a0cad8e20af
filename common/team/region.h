/* Memory that a team's workers share. Processes may each see it at other addresses, so they tell each other offsets. */
#pragma once

#include "base/pool.h"

enum { STRETCH_SHIFT = 56, MOST_STRETCHES = 255 };

/* NULL stands for all the memory of a process, in which an offset is an address. */
typedef struct region {
    /* All its workers call this together. The memory is zeroed, and aligned to CACHE_SPAN. NULL if this one lacks it.
     */
    void *(*allocate)(pool *memory, size_t bytes);
    size_t count;
    struct {
        char *start;
        size_t bytes;
    } stretches[MOST_STRETCHES];
} region;

static inline void *region_allocate(const region *shared, pool *memory, size_t bytes) {
    return shared ? shared->allocate(memory, bytes) : pool_huge_bytes(memory, bytes);
}

/* 0 if the address is outside it. */
static inline uint64_t region_offset(const region *shared, const void *address) {
    if (!shared) return (uintptr_t)address;
    for (size_t i = 0; i < shared->count; i++) {
        uintptr_t within = (uintptr_t)address - (uintptr_t)shared->stretches[i].start;
        if (within < shared->stretches[i].bytes) return (uint64_t)(i + 1) << STRETCH_SHIFT | within;
    }
    return 0;
}

static inline void *region_at(const region *shared, uint64_t offset) {
    if (!shared) return (void *)(uintptr_t)offset; /* NOLINT(performance-no-int-to-ptr) */
    return shared->stretches[(offset >> STRETCH_SHIFT) - 1].start + (offset & (((uint64_t)1 << STRETCH_SHIFT) - 1));
}
