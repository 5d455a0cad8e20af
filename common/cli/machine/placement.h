/* Where workers run: binding them, and what each then sees. */
#pragma once

#include "cli/machine/topology.h"
#include "cli/options.h"

typedef struct worker_place {
    char host[128];
    cpu_mask cpus;
    uint64_t peak_memory_kb; /* of the worker's process */
} worker_place;

void place_observe(worker_place *place, const topology *here);

/* Every worker's place, on every worker. NULL if memory runs out. */
worker_place *place_gather(team *workers, const topology *here, pool *memory);

/* Physical cores within the calling thread's affinity and the CPU quota. At least 1. */
int usable_core_count(const topology *here);

/* Binds to --cpus if given. Otherwise gives each worker a core, unless the user has bound them already
 * or there are too few. */
status place_workers(const program *self, const options *chosen, team *workers, const topology *here);
