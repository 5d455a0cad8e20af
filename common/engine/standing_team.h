/* Helper threads that stand by through a whole exponentiation, so that a product costs them a barrier
 * and not a parallel region. The leader alone runs the code above the engine. */
#pragma once

#include "base/word.h"
#include "team/team.h"

struct context;

typedef struct standing_team {
    _Alignas(CACHE_SPAN) team *leader; /* NULL while no helper stands by */
    team_body *task;                   /* NULL dismisses the helpers */
    void *argument;
} standing_team;

/* Runs job on the calling thread, with members - 1 helpers standing by. */
void standing_team_host(struct context *ctx, int members, void (*job)(void *), void *argument);

/* Runs task on the leader and on any helpers. It must end with a barrier. A task within it is the leader's alone. */
void standing_team_do(standing_team *helpers, team_body *task, void *argument);
