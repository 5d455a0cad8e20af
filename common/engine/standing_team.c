/* Keeps a team of threads for the whole of a job, since forking for every product would cost more than it gains.
 * The leader runs the job. The others wait at a barrier for each task that it hands out, and a NULL task ends them. */
#include "engine/engine.h"
#include "engine/vector/rounding.h"

typedef struct {
    standing_team *helpers;
    const team *host;
    void (*job)(void *);
    void *argument;
    int members;
} hosting;

static void lead(team *self, const hosting *hosted) {
    standing_team *helpers = hosted->helpers;
    helpers->leader = self;
    hosted->job(hosted->argument);
    helpers->task = NULL;
    team_barrier(self);
    helpers->leader = NULL;
}

static void help(team *self, const standing_team *helpers) {
    profile_switch(self->account, COMPUTING);
    for (;;) {
        team_barrier(self);
        if (!helpers->task) break;
        helpers->task(self, helpers->argument);
    }
    profile_switch(self->account, IMBALANCE);
}

static void lead_or_help(team *self, void *argument) {
    const hosting *hosted = argument;
    float_mode threads_own = float_mode_reset();
    if (self->size == hosted->members) {
        self->account = hosted->host->account ? &hosted->host->account[self->rank] : NULL;
        self->jitter = hosted->host->jitter * (uint64_t)(self->rank + 1);
        if (team_leads(self))
            lead(self, hosted);
        else
            help(self, hosted->helpers);
    } else if (team_leads(self)) { /* OpenMP granted fewer threads, as it does inside another region */
        hosted->job(hosted->argument);
    }
    float_mode_restore(threads_own);
}

void standing_team_host(context *ctx, int members, void (*job)(void *), void *argument) {
    hosting hosted = {&ctx->helpers, ctx->how.team, job, argument, members};
    if (members == 1 || !ctx->chosen.fork(ctx->how.threads, members, lead_or_help, &hosted)) job(argument);
}

void standing_team_do(standing_team *helpers, team_body *task, void *argument) {
    team *leader = helpers->leader;
    if (!leader) {
        team solo = team_solo();
        task(&solo, argument);
        return;
    }
    *helpers = (standing_team){NULL, task, argument};
    team_barrier(leader);
    task(leader, argument);
    helpers->leader = leader;
}
