/* team_gather for records of any size, outside timed code. */
#pragma once

#include <string.h>

#include "base/fatal.h"
#include "team/team.h"

/* All workers call this together. Returns every worker's record, in order, in memory from the pool. */
static inline void *gather_records(team *workers, const void *mine, size_t bytes, pool *memory) {
    size_t length = ceil_div(bytes, sizeof(word));
    word *padded = memcpy(pool_words(memory, length), mine, bytes);
    word *all = pool_words(memory, length * (size_t)workers->size);
    need_memory(team_reserve(workers, (traffic){.gather = length}));
    team_gather(workers, all, padded, length);
    for (size_t t = 1; t < (size_t)workers->size; t++) memmove((char *)all + t * bytes, all + t * length, bytes);
    return all;
}
