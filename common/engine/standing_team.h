/* Helper threads that stand by through a whole exponentiation, so that a product costs them a barrier
 * and not a parallel region. The leader alone runs the code above the engine. */
#pragma once

#include "engine/engine.h"

typedef struct standing_team {
    _Alignas(CACHE_SPAN) team *leader; /* NULL while no helper stands by */
    team_body *task;                   /* NULL dismisses the helpers */
    void *argument;
} standing_team;

/* Runs job on the calling thread, with report.workers_used - 1 helpers. */
void standing_team_host(standing_team *crew, context *ctx, void (*job)(void *), void *argument);

/* Runs task on the leader and on any helpers. It must end with a barrier. */
void standing_team_do(standing_team *crew, team_body *task, void *argument);
