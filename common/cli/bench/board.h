/* Memory that the workers on one host share, be they threads or ranks. Through it they read how far apart their cores
 * are, and sleep while the leader works alone. */
#pragma once

#include "cli/program.h"

/* One worker's view. */
typedef struct board {
    struct board_memory *shared;
    bool sees_leader, sees_previous, sees_next; /* on its own host */
    uint32_t readings, rests;                   /* so far */
} board;

/* Every process calls this, outside the team. If the processes cannot share memory, each gets a board of its own, and
 * sees no neighbour on it. */
struct board_memory *board_make(const program *self, int workers, pool *memory);

/* All workers call the rest together. */
board board_join(struct board_memory *shared, team *workers);

/* The core-to-core latency: the time for a cache line to cross between two neighbouring workers, for the pair that
 * takes longest. 0 if no neighbours share a board. */
uint32_t board_latency_ns(board *self, team *workers);

/* For workers that all share a host: ns[t] = the same between this worker and each later one, a pair at a time. */
void board_pair_latencies(board *self, team *workers, uint32_t *ns);

/* The leader runs the job, and the others sleep until it is done. A spinning neighbour would cost it clock. */
void board_lead_alone(board *self, team *workers, void (*job)(void *), void *argument);
