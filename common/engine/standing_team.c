#include "engine/standing_team.h"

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

void standing_team_host(standing_team *crew, context *ctx, void (*job)(void *), void *argument) {
    int members = ctx->report.workers_used;
    hosting hosted = {crew, ctx->how.team, job, argument, members};
    if (members == 1 || !ctx->chosen.fork(ctx->how.threads, members, lead_or_help, &hosted)) job(argument);
}

void standing_team_do(standing_team *crew, team_body *task, void *argument) {
    team solo = team_solo();
    if (crew->leader) {
        crew->task = task;
        crew->argument = argument;
        team_barrier(crew->leader);
    }
    task(crew->leader ? crew->leader : &solo, argument);
}
