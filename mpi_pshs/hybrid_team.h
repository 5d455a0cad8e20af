/* The team as ranks of several threads each. Thread t of rank r is worker rT + t. */
#pragma once

#include "team/team.h"

/* Every rank calls this, with its crew standing by, and each of its threads runs body. False on every rank, with
 * nothing run, if memory runs out. */
bool hybrid_team_run(int threads, team_body *body, void *argument);
