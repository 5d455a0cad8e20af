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

typedef struct {
    context *ctx;
    bool (*job)(context *own, void *argument);
    void *argument;
    bool done;
} shared_job;

static void do_own_part(team *self, void *argument) {
    shared_job *shared = argument;
    recipe how = shared->ctx->how;
    how.team = self;
    context *own = context_open(&how, shared->ctx->n);
    bool done = own && shared->job(own, shared->argument);
    context_close(own);
    if (team_leads(self)) shared->done = done;
    team_barrier(self);
}

bool context_share(context *ctx, bool (*job)(context *own, void *argument), void *argument) {
    if (ctx->how.engine->style != SPMD || !ctx->crew.leader) return job(ctx, argument);
    shared_job shared = {ctx, job, argument, false};
    standing_team_do(&ctx->crew, do_own_part, &shared);
    return shared.done;
}
