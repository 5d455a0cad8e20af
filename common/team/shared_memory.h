/* The team as threads of one process, whoever has started them. */
#pragma once

#include "base/pool.h"
#include "team/team.h"

typedef struct commons commons;

/* What up to `members` threads share, for one run. NULL if memory runs out. */
commons *commons_make(pool *memory, int members);

/* Each of `size` threads calls this, and runs body. */
void shared_memory_run(commons *shared, int rank, int size, team_body *body, void *argument);
