/* Where workers run: binding them, and what each then sees. */
#pragma once

#include <stdlib.h>

#include "cli/machine/system.h"
#include "cli/options.h"

typedef struct worker_place {
    char host[HOST_NAME_BYTES];
    cpu_mask cpus;
    uint64_t peak_memory_kb; /* of the worker's process */
} worker_place;

void place_observe(worker_place *place);

static inline status no_topology(const program *self) {
    bool is_described = getenv("HWLOC_SYNTHETIC") || getenv("HWLOC_XMLFILE");
    return complain(self, STATUS_FAILED, "%s cannot read the topology %s", topology_source(),
                    is_described ? "in HWLOC_SYNTHETIC or HWLOC_XMLFILE" : "of this machine");
}

/* Keeps this process to its share of --cpus, before MPI or a user's engine places any memory or starts any thread. */
void place_process(const program *self, const options *chosen);

/* Whether every thread of this process is still within --cpus. */
bool place_holds_process(const options *chosen);

/* Returns every worker's place, on every worker. */
worker_place *place_gather(team *workers, pool *memory);

/* Physical cores within the CPU quota and the mask, which if NULL is the calling thread's. At least 1. */
int usable_core_count(const topology *here, const cpu_mask *within);

/* Binds to --cpus, which the harness always gives. A run by hand has none. Each worker then gets the next allowed core
 * in hwloc's order, unless the user has bound them already. For that, each host's first worker loads `here`. */
status place_workers(const program *self, const options *chosen, team *workers, topology *here);
