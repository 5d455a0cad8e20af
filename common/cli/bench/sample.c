/* Takes one sample of a point. take_sample has the steps, which are the same for every kind of engine.
 *
 * Workers that disagree about the next step wait for each other for ever. So only worker 0 keeps the state that
 * decides, such as how long the trials took. It broadcasts each decision, and the others follow. */
#include "cli/bench/point.h"
#include "cli/gather.h"

enum {
    MAX_GROWTH = 100,        /* of the iterations between two trials, since a very short trial says little */
    MOST_SHRINKING = 4,      /* a sample this many times shorter than its trial shows that the trial was paused */
    TEAM_WARM_NS = 10000000, /* a team's first messages touch fresh pages of its runtime's buffers, for milliseconds */
    POINT_WARM_NS = 2000000, /* and so do the first of each new length */
    REWARM_NS = 500000,      /* after another point has had the caches */
    LONG_NS = 30000000,      /* an operation this long warms itself up: cold caches cost it under 1% */
};

/* One worker's state while it takes a sample. */
typedef struct sampler {
    launch *within;
    point *timed;
    uint64_t limit_ns;
    team *workers; /* that take the sample together */
    uint64_t iterations, ns, profiled_ns;
    bool had_cpu; /* the worker was on its CPU for most of the timing */
    uint32_t distance_ns[2];
    attempt result;
} sampler;

static part *part_of(const sampler *self) { return &self->timed->parts[self->workers->thread]; }
static watch *watch_of(const sampler *self) { return &self->within->watches[self->workers->thread]; }
static host_lines *lines_of(const sampler *self) { return &self->within->lines[self->workers->thread]; }

/* Worker 0's decisions */

typedef uint64_t decision(sampler *self);

static uint64_t ask_leader(sampler *self, decision *decide) {
    uint64_t answer = team_leads(self->workers) ? decide(self) : 0;
    team_broadcast(self->workers, &answer, sizeof answer);
    return answer;
}

static bool is_on_several_workers(const sampler *self) { return part_of(self)->job.report.workers_used > 1; }

static double wanted_ns(const sampler *self) {
    return part_of(self)->is_simulated ? 0 : self->timed->chosen->min_time * 1e9;
}

/* Returns how many iterations bring the point back into the caches, or 0 if it needs none. */
static uint64_t iterations_to_rewarm(sampler *self) {
    const sample_length *length = &self->timed->length;
    bool follows_another_point = self->within->count > 1 && self->within->last_timed != self->timed;
    bool has_waited_long = self->result.waited_ns > REWARM_NS;
    self->within->last_timed = self->timed;
    if (!follows_another_point && !has_waited_long) return 0;
    if (!length->is_settled || length->last_ns >= LONG_NS * length->iterations) return 0;
    if (length->last_ns <= REWARM_NS) return length->iterations;
    return length->iterations * REWARM_NS / length->last_ns + 1;
}

static uint64_t iterations_of_sample(sampler *self) { return self->timed->length.iterations; }

/* Returns whether the last timing is a sample. If not, it was the first of the trials. */
static uint64_t counts_as_sample(sampler *self) {
    sample_length *length = &self->timed->length;
    length->last_ns = self->ns;
    if (length->is_settled) return (double)self->ns * MOST_SHRINKING >= wanted_ns(self);
    bool is_team_cold = is_on_several_workers(self) && self->within->team_trials_ns < TEAM_WARM_NS;
    uint64_t long_enough_ns = is_team_cold ? 4 * LONG_NS : LONG_NS;
    length->is_settled = self->had_cpu && self->ns >= long_enough_ns && (double)self->ns >= 2 * wanted_ns(self);
    return length->is_settled;
}

/* Returns the iterations of the next trial, or 0 once the point is warm and a trial has filled a sample. */
static uint64_t iterations_of_next_trial(sampler *self) {
    sample_length *length = &self->timed->length;
    length->last_ns = self->ns;
    length->trials_ns += self->ns;
    bool is_warm = true;
    if (is_on_several_workers(self)) {
        self->within->team_trials_ns += self->ns;
        is_warm = length->trials_ns >= POINT_WARM_NS && self->within->team_trials_ns >= TEAM_WARM_NS;
    }
    if ((double)self->ns < wanted_ns(self)) {
        double growth = 1.15 * wanted_ns(self) / (double)self->ns;
        if (growth > MAX_GROWTH) growth = MAX_GROWTH;
        length->iterations = (uint64_t)((double)length->iterations * growth) + 1;
        return length->iterations;
    }
    if (!is_warm) return length->iterations;
    length->is_settled = true;
    return 0;
}

/* Steps that run on every core in use */

static void wait_for_calm(sampler *self) {
    self->result.waited_ns = watch_wait(watch_of(self), self->workers, self->timed->cores, self->limit_ns);
}

/* An engine may have taken one thread because the cores are far apart, so this is read even then. */
static uint32_t read_distance(const sampler *self) {
    return self->workers->size > 1 ? neighbour_latency_ns(lines_of(self), self->workers) : 0;
}

static void read_cores_before(sampler *self) {
    watch_wait(watch_of(self), self->workers, self->timed->cores, 0);
    self->distance_ns[0] = read_distance(self);
    watch_begin(watch_of(self));
}

static void gather_readings(sampler *self) {
    typedef struct {
        core_reading seen;
        uint32_t best_ns;
    } readings;
    readings mine = {watch_of(self)->seen, watch_quickest(watch_of(self))};
    pool memory = {0};
    const readings *all = gather_records(self->workers, &mine, sizeof mine, &memory);
    if (team_leads(self->workers))
        for (int core = 0; core < self->timed->cores; core++) {
            newest_sample(self->timed)->seen[core] = all[core].seen;
            self->timed->best_ns[core] = all[core].best_ns;
        }
    pool_free(&memory);
}

static void read_cores_after(sampler *self) {
    watch_end(watch_of(self));
    self->distance_ns[1] = read_distance(self);
    self->result.disturbance = watch_judge(watch_of(self), self->workers);
    if (team_leads(self->workers)) newest_sample(self->timed)->disturbance = self->result.disturbance;
    if (watch_of(self)->is_on) gather_readings(self);
}

static void probe_machine(sampler *self) {
    double unused[PARAMETER_COUNT];
    double *parameters_ns = team_leads(self->workers) ? newest_sample(self->timed)->parameters_ns : unused;
    probe_team(self->workers, self->timed->chosen->ceiling, parameters_ns);
}

typedef struct {
    sampler *leader;
    sampler follower; /* what each other thread starts from */
    void (*step)(sampler *self);
} team_step;

static void run_team_step(team *workers, void *argument) {
    const team_step *asked = argument;
    sampler follower = asked->follower;
    sampler *self = team_leads(workers) ? asked->leader : &follower;
    team *outside = self->workers;
    self->workers = workers;
    asked->step(self);
    self->workers = outside;
}

/* An engine that forks is called from outside the team. Its threads' cores are reached by entering the team. */
static void on_every_core(sampler *self, void (*step)(sampler *self)) {
    if (!self->timed->forks) {
        step(self);
        return;
    }
    team_step asked = {self, *self, step};
    session_enter(self->within->run, run_team_step, &asked);
}

/* Steps that call the engine */

/* The record has room for one result, so every worker's result, in every sample, must equal it. */
static void check_result(sampler *self) {
    part *mine = part_of(self);
    uint64_t result = workload_result(&mine->job);
    if (!mine->has_result) mine->result = team_allreduce_max(mine->workers, result);
    mine->has_result = true;
    if (!team_agree(mine->workers, result == mine->result && !mine->job.failed_its_check))
        self->result.outcome = WAS_WRONG;
}

static void time_work(sampler *self) {
    uint64_t cpu_ns = thread_cpu_ns();
    self->ns = part_time(part_of(self), self->iterations, 0);
    self->had_cpu = 2 * (thread_cpu_ns() - cpu_ns) >= self->ns;
    if (!accounts_kept(self->timed)) return;
    check_result(self); /* before the profiled timing overwrites it */
    self->profiled_ns = part_time(part_of(self), self->iterations, accounts_kept(self->timed));
}

static void time_parameters(sampler *self) {
    on_every_core(self, probe_machine);
    const program *binary = self->within->run->program;
    if (!binary->time_runtime) return;
    double *ns = newest_sample(self->timed)->parameters_ns;
    binary->time_runtime(self->timed->cores, &ns[RUNTIME_BARRIER_NS], &ns[REGION_NS]);
}

static void run_trials(sampler *self) {
    part_of(self)->has_result = false; /* another number of iterations has another result */
    self->result.outcome = TOOK_TRIALS;
    for (;;) {
        uint64_t iterations = ask_leader(self, iterations_of_next_trial);
        if (!iterations) return;
        self->ns = part_time(part_of(self), iterations, 0);
    }
}

static void gather_accounts(sampler *self) {
    part *mine = part_of(self);
    size_t bytes = accounts_kept(self->timed) * sizeof(profile);
    pool memory = {0};
    const profile *all = gather_records(mine->workers, mine->accounts, bytes, &memory);
    if (team_leads(self->workers))
        memcpy(newest_sample(self->timed)->accounts, all, bytes * (size_t)mine->workers->size);
    pool_free(&memory);
}

static void keep_sample_or_run_trials(sampler *self) {
    self->had_cpu = team_agree(self->workers, self->had_cpu);
    if (!ask_leader(self, counts_as_sample)) {
        run_trials(self);
        return;
    }
    check_result(self);
    if (accounts_kept(self->timed)) gather_accounts(self);
    if (!team_leads(self->workers)) return;
    sample *taken = newest_sample(self->timed);
    taken->ns = self->ns;
    taken->profiled_ns = self->profiled_ns;
    memcpy(taken->distance_ns, self->distance_ns, sizeof taken->distance_ns);
}

static void take_sample(void *argument) {
    sampler *self = argument;
    bool probes = is_probe(self->timed->chosen);
    uint64_t began = clock_ns();
    on_every_core(self, wait_for_calm);
    uint64_t rewarming = ask_leader(self, iterations_to_rewarm);
    if (rewarming) part_time(part_of(self), rewarming, 0);
    self->iterations = ask_leader(self, iterations_of_sample);

    on_every_core(self, read_cores_before);
    if (probes)
        time_parameters(self);
    else
        time_work(self);
    on_every_core(self, read_cores_after);

    if (!probes && self->result.outcome == TOOK_SAMPLE) keep_sample_or_run_trials(self);
    self->result.took_ns = clock_ns() - began;
}

typedef struct {
    sampler start; /* what each worker starts from */
    attempt result;
} team_sample;

static void sample_on_team(team *workers, void *argument) {
    team_sample *asked = argument;
    sampler self = asked->start;
    if (needs_every_worker(self.timed->chosen)) {
        self.workers = workers;
        take_sample(&self);
    } else {
        run_on_leader_alone(&self.within->lines[workers->thread], workers, take_sample, &self);
    }
    team_broadcast(workers, &self.result, sizeof self.result);
    if (!workers->thread) asked->result = self.result;
}

attempt point_sample(launch *within, point *self, uint64_t limit_ns) {
    team solo = team_solo();
    sampler alone = {.within = within, .timed = self, .limit_ns = limit_ns, .workers = &solo};
    if (self->forks) {
        take_sample(&alone);
        return alone.result;
    }
    team_sample asked = {.start = alone};
    session_enter(within->run, sample_on_team, &asked);
    return asked.result;
}
