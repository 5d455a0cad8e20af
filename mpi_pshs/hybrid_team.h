/* The team as ranks of several threads each. Thread t of rank r is worker rT + t. */
#pragma once

#include "team/team.h"

/* Every rank calls this, with its thread pool standing by, and each of its threads runs body. */
void hybrid_team_run(int threads, team_body *body, void *argument);
