#include "engine/engine.h"

typedef struct {
    standing_team *crew;
    const team *host;
    void (*job)(void *);
    void *argument;
    int members;
} hosting;

static void lead_or_help(team *self, void *argument) {
    const hosting *hosted = argument;
    standing_team *crew = hosted->crew;
    if (self->size != hosted->members) { /* OpenMP granted fewer, as it does inside another region */
        if (team_leads(self)) hosted->job(hosted->argument);
        return;
    }
    self->account = hosted->host->account ? &hosted->host->account[self->rank] : NULL;
    self->jitter = hosted->host->jitter * (uint64_t)(self->rank + 1);
    if (team_leads(self)) {
        crew->leader = self;
        hosted->job(hosted->argument);
        crew->task = NULL;
        team_barrier(self);
        crew->leader = NULL;
        return;
    }
    profile_switch(self->account, COMPUTING);
    for (team_barrier(self); crew->task; team_barrier(self)) crew->task(self, crew->argument);
    profile_switch(self->account, IMBALANCE);
}

void standing_team_host(context *ctx, int members, void (*job)(void *), void *argument) {
    hosting hosted = {&ctx->crew, ctx->how.team, job, argument, members};
    if (members == 1 || !ctx->chosen.fork(ctx->how.threads, members, lead_or_help, &hosted)) job(argument);
}

void standing_team_do(standing_team *crew, team_body *task, void *argument) {
    team *leader = crew->leader;
    if (!leader) {
        team solo = team_solo();
        task(&solo, argument);
        return;
    }
    *crew = (standing_team){NULL, task, argument};
    team_barrier(leader);
    task(leader, argument);
    crew->leader = leader;
}

static void time_barriers(team *self, void *argument) {
    enum { TRIES = 4, BARRIERS = 8 };
    uint64_t *quickest = argument;
    for (int i = 0; i < TRIES; i++) {
        uint64_t start = clock_ns();
        for (int j = 0; j < BARRIERS; j++) team_barrier(self);
        uint64_t each = (clock_ns() - start) / BARRIERS;
        if (team_leads(self) && each < *quickest) *quickest = each;
    }
}

uint64_t standing_team_barrier_ns(standing_team *crew) {
    uint64_t quickest = UINT64_MAX;
    standing_team_do(crew, time_barriers, &quickest);
    return quickest;
}
