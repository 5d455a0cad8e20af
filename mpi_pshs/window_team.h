/* The team as ranks that share a window within each node, and send messages between nodes. */
#pragma once

#include "team/team.h"

/* All ranks call this together. Like a duplicate, the team is released and then freed with its pool. NULL on every rank
 * if any node can have no window. */
team *window_team_make(team *ranks, pool *memory);
