/* The team as threads of one process, whoever has started them, or as processes that share a region. */
#pragma once

#include "team/region.h"
#include "team/team.h"

typedef struct team_state team_state;

/* What up to `members` threads share, for one run. NULL if memory runs out. */
team_state *team_state_make(pool *memory, int members);

/* Each of `size` threads calls this, and runs body. */
void shared_memory_run(team_state *shared, int rank, int size, team_body *body, void *argument);

/* The workers of `others`, who all call this, as a team that talks through the region. Like a duplicate, it is released
 * and then freed with its pool. NULL on every worker if any lacks the memory. */
team *shared_memory_team(team *others, const region *within, pool *memory);

/* Makes this team a part of a larger one, in which its leader has the number `first`. All-to-alls then go by those
 * numbers, and a worker that waits here keeps the larger team's messages moving. */
void shared_memory_nest(team *inner, team *outer, int first);
