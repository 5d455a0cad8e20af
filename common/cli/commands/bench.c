/* The timer. A sample starts at a barrier, and lasts until the slowest worker holds the result. */
#include "cli/commands/commands.h"
#include "cli/commands/workload.h"

enum {
    MAX_GROWTH = 100,    /* of the iterations between two trials, since a very short trial says little */
    LONG_NS = 100000000, /* an operation this long warms itself up: cold caches cost it under 1% */
};

typedef struct {
    workload job;
    team *workers;
    measurement *taken;
    bool short_of_memory, inconsistent;
} timer;

/* `accounts` are the calling worker's, and those of any threads that its engine forks. */
static uint64_t time_once(timer *self, profile *accounts, size_t count) {
    recipe *how = self->job.ctx ? &self->job.ctx->how : &self->job.how;
    team_barrier(self->workers);
    uint64_t start = clock_ns();
    for (size_t i = 0; i < count; i++) {
        accounts[i].since = start;
        accounts[i].current = i ? IMBALANCE : COMPUTING;
    }
    how->accounts = self->workers->account = accounts;
    bool done = workload_run(&self->job, self->taken->iterations);
    how->accounts = self->workers->account = NULL;
    for (size_t i = 0; i < count; i++) profile_switch(&accounts[i], COMPUTING);
    uint64_t slowest = team_greatest(self->workers, clock_ns() - start);
    self->short_of_memory |= !team_agree(self->workers, done);
    return slowest;
}

/* Finds how many iterations fill a sample, which also warms up. Returns the last trial's time. */
static uint64_t calibrate(timer *self, double wanted_ns) {
    for (;;) {
        uint64_t ns = time_once(self, NULL, 0);
        if ((double)ns >= wanted_ns || self->short_of_memory) return ns;
        double growth = 1.15 * wanted_ns / (double)(ns + 1);
        self->taken->iterations =
            (uint64_t)((double)self->taken->iterations * (growth < MAX_GROWTH ? growth : MAX_GROWTH)) + 1;
    }
}

/* The record has room for one result, so every worker's, in every sample, must equal it. */
static void check_result(timer *self, bool first) {
    uint64_t result = workload_result(&self->job);
    if (first) self->taken->result = team_greatest(self->workers, result);
    self->inconsistent |= !team_agree(self->workers, result == self->taken->result && !self->job.failed_its_check);
}

static void take_samples(timer *self, const options *chosen) {
    measurement *taken = self->taken;
    size_t own_count = self->job.how.engine->style == FORKING ? (size_t)self->job.how.threads : 1;
    taken->account_count = own_count * (size_t)self->workers->size;
    taken->accounts = pool_bytes(&taken->memory, taken->account_count * sizeof(profile));
    profile *own = pool_bytes(&taken->memory, own_count * sizeof(profile));
    taken->samples_ns = pool_bytes(&taken->memory, (size_t)chosen->samples * sizeof(uint64_t));
    taken->profiled_samples_ns = pool_bytes(&taken->memory, (size_t)chosen->samples * sizeof(uint64_t));
    self->short_of_memory = !team_agree(self->workers, !taken->memory.failed);
    if (self->short_of_memory) return;

    double wanted_ns = chosen->min_time * 1e9;
    taken->iterations = 1;
    uint64_t trial_ns = wanted_ns > 0 ? calibrate(self, wanted_ns) : 0;
    bool trial_counts = taken->iterations == 1 && trial_ns >= LONG_NS && (double)trial_ns >= 2 * wanted_ns;
    for (size_t i = 0; i < chosen->samples && !self->short_of_memory; i++) {
        taken->samples_ns[i] = !i && trial_counts ? trial_ns : time_once(self, NULL, 0);
        check_result(self, !i);
        if (!chosen->profile) continue;
        taken->profiled_samples_ns[i] = time_once(self, own, own_count);
        check_result(self, false);
    }
    if (chosen->profile)
        self->short_of_memory |= !team_gather_bytes(self->workers, taken->accounts, own, own_count * sizeof *own);
}

status run_bench(const program *self, const options *chosen, const recipe *how, team *workers, measurement *taken) {
    timer clock = {.workers = workers, .taken = taken};
    clock.short_of_memory = !workload_open(&clock.job, chosen, how, workers, &taken->memory);
    if (!clock.short_of_memory) take_samples(&clock, chosen);
    taken->report = clock.job.report;
    workload_close(&clock.job);

    if (!clock.short_of_memory && !clock.inconsistent) return STATUS_OK;
    if (!team_leads(workers)) return STATUS_FAILED;
    if (clock.short_of_memory) return out_of_memory(self);
    return complain(self, STATUS_FAILED,
                    "wrong answer: samples or workers gave different results, or RSA failed its own check");
}
