/* The team as groups of workers, with shared memory inside a group and messages outside. A group is the threads of a
 * rank, or the ranks that share a window. */
#pragma once

#include "rank_team.h"

typedef struct groups {
    int first, workers; /* the number of this group's first worker, and the size of the whole team */
    int threads;        /* in each rank */
    const int *sizes;   /* of every group. NULL if they are equal */
    int widest;
    rank_team leaders; /* the first worker of each group. Only those use it, but all know its size and rank */
} groups;

/* Returns the whole team, from a worker's own group. Releasing it releases `inner` too. */
team *mixed_team_make(team *inner, const groups *layout, pool *memory);
