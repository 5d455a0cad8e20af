/* One command on a team of workers. */
#pragma once

#include "cli/commands/commands.h"
#include "cli/machine/headcount.h"

/* Threads share this and ranks each have their own, so only thread 0 writes to it. */
typedef struct session {
    const program *program;
    options chosen;
    topology here;
    headcount count;
    status outcome;
} session;

/* Needs the first four fields. Every process of the team calls it, and gets the same status. */
status session_run(session *run);

/* Every process calls this, outside the team. It runs body on every worker. */
void session_enter(const session *run, team_body *body, void *argument);

/* The workers in this process. */
static inline int session_threads(const session *run) {
    return run->program->processes ? run->count.workers / run->program->processes : run->count.workers;
}

/* Returns how those workers are to compute. `solo` must last as long as the recipe. */
recipe session_recipe(const session *run, const options *chosen, team *workers, team *solo);

/* Returns the workers as a team of a point's own, on its transport: see team_duplicate. Returns NULL if that transport
 * needs a shared window, and none can be had. */
team *session_team(const session *run, const options *chosen, team *workers, pool *memory);
