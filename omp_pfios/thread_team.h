/* The team as OpenMP threads. */
#pragma once

#include "team/team.h"

/* Runs body on every thread of one parallel region. The team is smaller than asked if OpenMP grants
 * fewer threads. False, with nothing run, if memory runs out. */
bool thread_team_run(int threads, void (*body)(team *self, void *argument), void *argument);
