/* Where workers run: binding them, and what each then sees. */
#pragma once

#include "cli/machine/system.h"
#include "cli/options.h"

typedef struct worker_place {
    char host[HOST_NAME_BYTES];
    cpu_mask cpus;
    uint64_t peak_memory_kb; /* of the worker's process */
} worker_place;

void place_observe(worker_place *place, const topology *here);

/* Every worker's place, on every worker. NULL if memory runs out. */
worker_place *place_gather(team *workers, const topology *here, pool *memory);

/* Physical cores within the CPU quota and the mask, which if NULL is the calling thread's. At least 1. */
int usable_core_count(const topology *here, const cpu_mask *within);

/* Binds to --cpus if given. Otherwise gives each worker a core, unless the user has bound them already
 * or there are too few. *hosts is exact if all hosts have equally many workers, and is the same on every worker. */
status place_workers(const program *self, const options *chosen, team *workers, const topology *here, int *hosts);
