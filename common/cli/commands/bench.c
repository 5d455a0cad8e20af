/* The timer. A sample starts at a barrier, and lasts until the slowest worker holds the result. */
#include "cli/commands/commands.h"
#include "cli/commands/workload.h"

enum {
    MAX_GROWTH = 100,    /* of the iterations between two trials, since a very short trial says little */
    MOST_SHRINKING = 4,  /* a sample this many times shorter than its trial shows that the trial was paused */
    WARM_NS = 10000000,  /* a team's first messages touch fresh pages of its runtime's buffers, for milliseconds */
    LONG_NS = 100000000, /* an operation this long warms itself up: cold caches cost it under 1% */
};

typedef struct {
    workload job;
    team *workers;
    measurement *taken;
    watch guard;
    double wanted_ns; /* for a sample */
    uint64_t warmed_ns;
    bool is_calibrated;
    bool short_of_memory, inconsistent;
} timer;

/* `accounts` are the calling worker's, and those of any threads that its engine forks. */
static uint64_t time_once(timer *self, profile *accounts, size_t count) {
    team *forker = self->job.how.engine->style == FORKING ? self->job.how.team : self->workers;
    team_barrier(self->workers);
    uint64_t start = clock_ns();
    for (size_t i = 0; i < count; i++) {
        accounts[i].since = start;
        accounts[i].current = i ? IMBALANCE : COMPUTING;
    }
    forker->account = self->workers->account = accounts;
    bool done = workload_run(&self->job, self->taken->iterations);
    forker->account = self->workers->account = NULL;
    for (size_t i = 0; i < count; i++) profile_switch(&accounts[i], COMPUTING);
    uint64_t slowest = team_greatest(self->workers, clock_ns() - start);
    self->short_of_memory |= !team_agree(self->workers, done);
    return slowest;
}

/* Whether a timing is a sample, and not a trial. Trials warm up, and find how many iterations fill a sample. */
static bool is_sample(timer *self, uint64_t ns, uint64_t cpu_ns) {
    uint64_t *iterations = &self->taken->iterations;
    self->warmed_ns += ns;
    if ((double)ns * (self->is_calibrated ? MOST_SHRINKING : 1) < self->wanted_ns) {
        double growth = 1.15 * self->wanted_ns / (double)(ns + 1);
        *iterations = (uint64_t)((double)*iterations * (growth < MAX_GROWTH ? growth : MAX_GROWTH)) + 1;
        self->is_calibrated = false;
        return false;
    }
    if (self->is_calibrated) return true;
    self->is_calibrated = self->warmed_ns >= WARM_NS || self->job.report.workers_used == 1;
    bool was_working = team_agree(self->workers, 2 * cpu_ns >= ns);
    return *iterations == 1 && ns >= LONG_NS && (double)ns >= 2 * self->wanted_ns && was_working;
}

/* The record has room for one result, so every worker's, in every sample, must equal it. */
static void check_result(timer *self, bool first) {
    uint64_t result = workload_result(&self->job);
    if (first) self->taken->result = team_greatest(self->workers, result);
    self->inconsistent |= !team_agree(self->workers, result == self->taken->result && !self->job.failed_its_check);
}

/* With --profile, a second run fills the `count` accounts in `draft`. Those of kept samples go into `own`. */
static void take_sample(timer *self, size_t slot, profile *own, profile *draft, size_t count) {
    measurement *taken = self->taken;
    uint64_t cpu_ns = thread_cpu_ns();
    uint64_t ns = time_once(self, NULL, 0);
    if (!is_sample(self, ns, thread_cpu_ns() - cpu_ns)) {
        watch_restart(&self->guard);
        return;
    }
    bool is_first = !self->guard.attempts;
    if (is_first) taken->ordinary_ns = ns;
    uint64_t profiled_ns = 0;
    if (count) {
        check_result(self, is_first);
        memset(draft, 0, count * sizeof *draft);
        profiled_ns = time_once(self, draft, count);
    }
    if (!watch_judge(&self->guard)) return;
    check_result(self, is_first && !count);
    taken->samples_ns[slot] = ns;
    taken->profiled_samples_ns[slot] = profiled_ns;
    memcpy(own + slot * count, draft, count * sizeof *draft);
}

/* Adds up each thread's accounts over the samples, and brings all the workers' together. */
static bool gather_profile(timer *self, profile *own, size_t count) {
    for (size_t i = count; i < self->guard.slots * count; i++)
        for (size_t doing = 0; doing < ACTIVITY_COUNT; doing++) own[i % count].ns[doing] += own[i].ns[doing];
    return team_gather_bytes(self->workers, self->taken->accounts, own, count * sizeof *own);
}

static void take_samples(timer *self, const options *chosen) {
    measurement *taken = self->taken;
    size_t samples = (size_t)chosen->samples;
    size_t threads = self->job.how.engine->style == FORKING ? (size_t)self->job.how.threads : 1;
    size_t profiled = chosen->profile ? threads : 0; /* accounts that this worker keeps */
    taken->account_count = profiled * (size_t)self->workers->size;
    taken->accounts = pool_bytes(&taken->memory, taken->account_count * sizeof(profile));
    profile *own = pool_bytes(&taken->memory, (samples + 1) * profiled * sizeof(profile));
    taken->samples_ns = pool_bytes(&taken->memory, samples * sizeof(uint64_t));
    taken->profiled_samples_ns = pool_bytes(&taken->memory, samples * sizeof(uint64_t));
    taken->iterations = 1;
    self->short_of_memory = !watch_open(&self->guard) || !team_agree(self->workers, !taken->memory.failed);
    for (size_t slot = 0; !self->short_of_memory && watch_next(&self->guard, &slot);)
        take_sample(self, slot, own, own + samples * profiled, profiled);
    self->short_of_memory |= !watch_close(&self->guard, &taken->calm, &taken->memory);
    if (profiled && !self->short_of_memory) self->short_of_memory = !gather_profile(self, own, profiled);
}

/* An engine that forks its own threads is timed by one worker, and the witness must follow it onto their cores. */
static watch watch_for(const program *self, const timer *clock, watch guard) {
    guard.cores = clock->workers->size > 1 ? clock->workers->size : clock->job.report.workers_used;
    if (guard.cores == clock->workers->size)
        guard.workers = clock->workers;
    else
        guard.enter = self->enter;
    return guard;
}

status run_bench(const program *self, const options *chosen, const recipe *how, team *workers, watch guard,
                 measurement *taken) {
    timer clock = {.workers = workers, .taken = taken, .wanted_ns = chosen->min_time * 1e9};
    clock.is_calibrated = chosen->min_time == 0;
    clock.short_of_memory = !workload_open(&clock.job, chosen, how, workers, &taken->memory);
    clock.guard = watch_for(self, &clock, guard);
    if (!clock.short_of_memory) take_samples(&clock, chosen);
    taken->report = clock.job.report;
    workload_close(&clock.job);

    if (!clock.short_of_memory && !clock.inconsistent) return STATUS_OK;
    if (!team_leads(workers)) return STATUS_FAILED;
    if (clock.short_of_memory) return out_of_memory(self);
    return complain(self, STATUS_FAILED,
                    "wrong answer: samples or workers gave different results, or RSA failed its own check");
}
