/* One command on a team of workers. */
#pragma once

#include "cli/commands/commands.h"
#include "cli/machine/headcount.h"

/* Threads share this and ranks each have their own, so only the leader writes to it. */
typedef struct {
    const program *program;
    options chosen;
    topology here;
    headcount count;
    status outcome;
    measurement taken;
    machine_parameters parameters;
    team_body *stage;
} session;

/* Needs the first four fields. Every process of the team calls it, and gets the same status. */
status session_run(session *run);
void session_free(session *run);
