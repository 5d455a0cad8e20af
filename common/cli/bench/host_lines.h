/* Cache lines that the workers on one host share, be they threads or ranks. Through these they measure how far apart
 * their cores are, and sleep while the leader works alone. */
#pragma once

#include "cli/program.h"

/* This is one worker's view of them. */
typedef struct host_lines {
    struct host_memory *shared;
    bool sees_leader, sees_previous, sees_next; /* on its own host */
    uint32_t readings, rests;                   /* so far */
} host_lines;

/* Every process calls this, outside the team. If the processes cannot share memory, each gets lines of its own, and
 * sees no neighbour on them. */
struct host_memory *host_memory_make(const program *self, int workers, pool *memory);

/* All workers call the rest together. */
host_lines host_lines_join(struct host_memory *shared, team *workers);

/* Returns the core-to-core latency: the time for a cache line to cross between two neighbouring workers, for the pair
 * that takes longest. Returns 0 if no neighbours share memory. */
uint32_t neighbour_latency_ns(host_lines *self, team *workers);

/* Sets ns[t] to the latency between this worker and each later one, a pair at a time. All must share a host. */
void pair_latencies(host_lines *self, team *workers, uint32_t *ns);

/* The leader runs the job, and the others sleep until it is done. A spinning neighbour would cost it clock. */
void run_on_leader_alone(host_lines *self, team *workers, void (*job)(void *), void *argument);
