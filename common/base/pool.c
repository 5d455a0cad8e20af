#include "base/pool.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

/* Alignment leaves slack on both sides of a block, where AddressSanitizer must still see an overrun. */
#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#define POISON(start, bytes) ASAN_POISON_MEMORY_REGION(start, bytes)
#else
#define POISON(start, bytes) ((void)(start), (void)(bytes))
#endif

void (*pool_failure_handler)(void);

struct pool_block {
    struct pool_block *older;
    void (*release)(void *what); /* may be NULL */
    void *what;
};

static size_t block_bytes(size_t bytes) { return sizeof(struct pool_block) + CACHE_SPAN + bytes; }

static void *adopt(pool *memory, struct pool_block *block, size_t bytes) {
    if (!block) {
        if (pool_failure_handler) pool_failure_handler();
        memory->failed = true;
        return NULL;
    }
    *block = (struct pool_block){.older = memory->newest};
    memory->newest = block;

    char *start = (char *)(block + 1);
    char *data = start + CACHE_SPAN - (uintptr_t)start % CACHE_SPAN;
    POISON(start, (size_t)(data - start));
    POISON(data + bytes, CACHE_SPAN - (size_t)(data - start));
    return data;
}

void *pool_bytes(pool *memory, size_t bytes) { return adopt(memory, calloc(1, block_bytes(bytes)), bytes); }

/* glibc hands its heap back whenever 128 kB are free, so each exponentiation would fault its pages in again. It raises
 * that limit to twice the largest block that it has freed. */
static void keep_heap(size_t bytes) {
    static atomic_bool is_done;
    if (atomic_load_explicit(&is_done, memory_order_relaxed) || atomic_exchange(&is_done, true)) return;
    void *volatile block = malloc(bytes);
    free(block);
}

void *pool_huge_bytes(pool *memory, size_t bytes) {
    enum { HUGE_PAGE = 2 << 20 };
    keep_heap(HUGE_PAGE / 2);
    if (bytes < HUGE_PAGE / 2) return pool_bytes(memory, bytes);
    size_t whole_pages = round_up(block_bytes(bytes), HUGE_PAGE);
    void *block = aligned_alloc(HUGE_PAGE, whole_pages);
    if (block) {
        madvise(block, whole_pages, MADV_HUGEPAGE);
        memset(block, 0, block_bytes(bytes));
    }
    return adopt(memory, block, bytes);
}

bool pool_defer(pool *memory, void (*release)(void *what), void *what) {
    if (!pool_bytes(memory, 0)) return false;
    memory->newest->release = release;
    memory->newest->what = what;
    return true;
}

void pool_free(pool *memory) { pool_rewind(memory, (pool){0}); }

void pool_rewind(pool *memory, pool mark) {
    while (memory->newest != mark.newest) {
        struct pool_block *block = memory->newest;
        memory->newest = block->older;
        if (block->release) block->release(block->what);
        free(block);
    }
    memory->failed = mark.failed;
}
