#include "base/pool.h"

#include <stdlib.h>

/* Alignment leaves slack on both sides of a block, where AddressSanitizer must still see an overrun. */
#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#define POISON(start, bytes) ASAN_POISON_MEMORY_REGION(start, bytes)
#else
#define POISON(start, bytes) ((void)0)
#endif

struct pool_block {
    struct pool_block *older;
};

void *pool_bytes(pool *memory, size_t bytes) {
    struct pool_block *block = calloc(1, sizeof *block + CACHE_SPAN + bytes);
    if (!block) {
        memory->failed = true;
        return NULL;
    }
    block->older = memory->newest;
    memory->newest = block;

    char *start = (char *)(block + 1);
    char *data = start + CACHE_SPAN - (uintptr_t)start % CACHE_SPAN;
    POISON(start, (size_t)(data - start));
    POISON(data + bytes, CACHE_SPAN - (size_t)(data - start));
    return data;
}

void pool_free(pool *memory) { pool_rewind(memory, (pool){0}); }

void pool_rewind(pool *memory, pool mark) {
    while (memory->newest != mark.newest) {
        struct pool_block *block = memory->newest;
        memory->newest = block->older;
        free(block);
    }
    memory->failed = mark.failed;
}
