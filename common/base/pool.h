/* Allocations that are freed together. Take all that a job needs, then test `failed` once. */
#pragma once

#include "base/word.h"

typedef struct pool {
    struct pool_block *newest;
    bool failed;
} pool;

/* The binaries set this to end the program, so their own code need not test `failed`. See fatal.h. */
extern void (*pool_failure_handler)(void);

/* Zeroed and aligned to CACHE_SPAN. NULL when memory runs out. */
void *pool_bytes(pool *memory, size_t bytes);

/* The same, on huge pages if it fills half of one and the system has them. Another process can read those faster. */
void *pool_huge_bytes(pool *memory, size_t bytes);

static inline word *pool_words(pool *memory, size_t count) { return pool_bytes(memory, count * sizeof(word)); }

/* For memory from elsewhere: has the pool call release(what) when it frees. False if memory runs out. */
bool pool_defer(pool *memory, void (*release)(void *what), void *what);

/* Frees what was taken since `mark`, an earlier copy of the pool. */
void pool_rewind(pool *memory, pool mark);

/* Leaves the pool empty and ready for use. */
void pool_free(pool *memory);
