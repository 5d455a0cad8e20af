/* The team as OpenMP threads. */
#pragma once

#include "team/team.h"

/* Runs body on every thread of one parallel region. The team is smaller than asked if OpenMP grants
 * fewer threads. False, with nothing run, if memory runs out. */
bool thread_team_run(int threads, team_body *body, void *argument);

/* The same with a team of only the first `members` threads. The region keeps its full size, or OpenMP
 * would retire the other threads and lose their binding. */
bool thread_team_run_part(int threads, int members, team_body *body, void *argument);

/* The child of a fork calls this. It has none of its parent's threads, and gcc's OpenMP would wait for them for ever.
 * From now on a new thread opens each region, and OpenMP gives that one new threads. */
void thread_team_note_fork(void);

/* How many CPUs OpenMP has for its threads. */
int thread_team_cpus(void);
