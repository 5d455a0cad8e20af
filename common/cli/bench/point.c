/* The timer. A sample starts at a barrier, and lasts until the slowest worker holds the result. */
#include "cli/bench/point.h"

enum {
    MAX_GROWTH = 100,        /* of the iterations between two trials, since a very short trial says little */
    MOST_SHRINKING = 4,      /* a sample this many times shorter than its trial shows that the trial was paused */
    TEAM_WARM_NS = 10000000, /* a team's first messages touch fresh pages of its runtime's buffers, for milliseconds */
    POINT_WARM_NS = 2000000, /* and so do the first of each new length */
    REWARM_NS = 500000,      /* after another point has had the caches */
    LONG_NS = 30000000,      /* an operation this long warms itself up: cold caches cost it under 1% */
};

/* One process's work on one point, in or around one entry into the team. */
typedef struct {
    launch *within;
    point *timed;
    uint64_t limit_ns;
    attempt said;
} visit;

static bool open_part(const session *run, const options *chosen, part *own, team *workers) {
    own->workers = workers;
    own->solo = team_solo();
    own->iterations = 1;
    /* A simulated product is warm and needs no repeating, and a chain's messages would fill the memory. */
    own->is_simulated = workers->transport && workers->transport->simulate && chosen->op == OP_MUL && !chosen->delay_ns;
    own->is_calibrated = chosen->min_time == 0 || own->is_simulated;
    recipe how = session_recipe(run, chosen, workers, &own->solo);
    delay_start(&own->extra, workers, chosen->delay_ns);
    bool is_open = workload_open(&own->job, chosen, &how, workers, &own->memory);
    own->accounts = pool_bytes(&own->memory, chosen->profile ? (size_t)how.threads * sizeof(profile) : 0);
    return team_agree(workers, is_open && !own->memory.failed);
}

static void open_on_team(team *workers, void *argument) {
    visit *here = argument;
    part *own = &here->timed->parts[workers->thread];
    team *copy = session_team(here->within->run, here->timed->chosen, workers, &own->memory);
    bool is_open = copy && open_part(here->within->run, here->timed->chosen, own, copy);
    unsigned char *means = pool_bytes(&own->memory, (size_t)workers->size);
    is_open = team_agree(workers, is_open && means) && copy &&
              team_gather_bytes(workers, means, &(unsigned char){(unsigned char)copy->means}, 1);
    if (!workers->thread) here->timed->means = means;
    if (!workers->thread && !is_open) here->said.outcome = RAN_OUT_OF_MEMORY;
}

static bool make_room_for_samples(point *self, pool *memory) {
    size_t count = (size_t)self->chosen->samples + 1;
    size_t cores = (size_t)self->cores;
    size_t profiled = accounts_kept(self) ? accounts_kept(self) * (size_t)self->parts->workers->size : 0;
    self->samples = pool_bytes(memory, count * sizeof(sample));
    self->best_ns = pool_bytes(memory, cores * sizeof *self->best_ns);
    sighting *seen = pool_bytes(memory, count * cores * sizeof *seen);
    profile *accounts = pool_bytes(memory, count * profiled * sizeof *accounts);
    for (size_t i = 0; i < count && !memory->failed; i++)
        self->samples[i] = (sample){.seen = seen + i * cores, .accounts = accounts + i * profiled};
    return !memory->failed;
}

bool point_open(launch *within, point *self) {
    const session *run = within->run;
    self->parts = pool_bytes(&within->memory, (size_t)session_threads(run) * sizeof(part));
    if (!session_agree(run, self->parts != NULL) || !self->parts) return false;
    bool leads = !run->program->silent;
    visit here = {.within = within, .timed = self};
    bool is_open = true;
    if (is_probe(self->chosen)) {
        self->cores = run->count.workers;
        self->forks = run->program->time_runtime != NULL;
    } else if (needs_every_worker(self->chosen)) {
        is_open = session_enter(run, open_on_team, &here) && here.said.outcome != RAN_OUT_OF_MEMORY;
        self->cores = run->count.workers;
    } else if (leads) {
        is_open = open_part(run, self->chosen, self->parts, &self->parts->solo);
        self->cores = self->parts->job.report.workers_used;
        self->forks = self->chosen->engine->style == FORKING && (self->cores > 1 || run->count.workers == 1);
    }
    return session_agree(run, is_open && (!leads || make_room_for_samples(self, &within->memory)));
}

static void close_work(team *workers, void *argument) {
    part *own = &((point *)argument)->parts[workers->thread];
    workload_close(&own->job);
    if (own->workers) delay_stop(&own->extra, own->workers);
}

void point_close(const launch *within, point *self) {
    if (!self->parts) return;
    session_enter(within->run, close_work, self);
    for (int thread = 0; thread < session_threads(within->run); thread++) team_release(self->parts[thread].workers);
    for (int thread = 0; thread < session_threads(within->run); thread++) pool_free(&self->parts[thread].memory);
}

static uint64_t start_timed(const timed_run *run) {
    part *own = run->job;
    size_t accounts = own->accounts_in_use;
    team *forker = own->job.how.engine->style == FORKING ? own->job.how.team : own->workers;
    uint64_t start = clock_ns();
    for (size_t i = 0; i < accounts; i++) {
        activity first = i ? IMBALANCE : COMPUTING;
        own->accounts[i] = (profile){.since = start, .current = first, .log = own->logs ? own->logs[i] : NULL};
        if (own->logs) own->logs[i]->count = 0;
        trace_add(own->accounts[i].log, (event){start, EVENT_ACTIVITY, .detail = (uint16_t)first});
    }
    forker->account = own->workers->account = accounts ? own->accounts : NULL;
    bool done = workload_run(&own->job, run->iterations);
    forker->account = own->workers->account = NULL;
    for (profile *account = own->accounts; account < own->accounts + accounts; account++) {
        profile_switch(account, account->current);
        trace_add(account->log, (event){account->since, .kind = EVENT_END});
    }
    return done ? clock_ns() - start + 1 : UINT64_MAX;
}

uint64_t part_time(part *own, uint64_t iterations, size_t accounts) {
    timed_run run = {own, iterations, start_timed};
    own->accounts_in_use = accounts;
    team_barrier(own->workers);
    uint64_t ns = own->is_simulated ? own->workers->transport->simulate(own->workers, &run) : start_timed(&run);
    uint64_t slowest = team_allreduce_max(own->workers, ns);
    return slowest == UINT64_MAX ? 0 : slowest;
}

/* Trials warm up, and find how many iterations fill a sample. False if memory runs out. */
static bool calibrate(part *own, post *at, double wanted_ns) {
    bool is_team = own->job.report.workers_used > 1;
    for (uint64_t ns = own->last_ns; ns; ns = own->last_ns = part_time(own, own->iterations, 0)) {
        own->warmed_ns += ns;
        at->team_warmed_ns += is_team ? ns : 0;
        double growth = 1.15 * wanted_ns / (double)ns;
        if ((double)ns < wanted_ns)
            own->iterations = (uint64_t)((double)own->iterations * (growth < MAX_GROWTH ? growth : MAX_GROWTH)) + 1;
        else if (!is_team || (own->warmed_ns >= POINT_WARM_NS && at->team_warmed_ns >= TEAM_WARM_NS))
            return own->is_calibrated = true;
    }
    return false;
}

/* Whether the last timing is a sample, and not a trial. */
static bool is_sample(part *own, const post *at, double wanted_ns, uint64_t cpu_ns) {
    double ns = (double)own->last_ns;
    if (own->is_calibrated) return ns * MOST_SHRINKING >= wanted_ns;
    bool is_new = own->job.report.workers_used > 1 && at->team_warmed_ns < TEAM_WARM_NS;
    bool was_working = team_agree(own->workers, 2 * cpu_ns >= own->last_ns);
    return own->is_calibrated =
               was_working && ns >= 2 * wanted_ns && own->last_ns >= (is_new ? 4 : 1) * (uint64_t)LONG_NS;
}

/* The record has room for one result, so every worker's, in every sample, must equal it. */
static bool is_consistent(part *own) {
    uint64_t result = workload_result(&own->job);
    if (!own->has_result) own->result = team_allreduce_max(own->workers, result);
    own->has_result = true;
    return team_agree(own->workers, result == own->result && !own->job.failed_its_check);
}

/* One worker's try at a sample. An engine that forks is called outside the team, and watched from inside it. */
typedef struct {
    visit *here;
    team *busy;
    uint64_t cpu_ns, profiled_ns;
    uint32_t distance_ns[2];
    attempt made;
} effort;

static part *part_of(const effort *self) { return &self->here->timed->parts[self->busy->thread]; }
static post *post_of(const effort *self) { return &self->here->within->posts[self->busy->thread]; }
static void fail(effort *self, bool holds, attempt_outcome outcome) {
    if (!holds && self->made.outcome < WAS_WRONG) self->made.outcome = outcome;
}

static void warm_up(effort *self) {
    part *own = part_of(self);
    if (!own->is_calibrated || own->last_ns >= LONG_NS * own->iterations) return;
    uint64_t iterations = own->last_ns > REWARM_NS ? own->iterations * REWARM_NS / own->last_ns + 1 : own->iterations;
    fail(self, part_time(own, iterations, 0), RAN_OUT_OF_MEMORY);
}

static void wait_for_calm(effort *self) {
    self->made.waited_ns =
        watch_wait(&post_of(self)->guard, self->busy, self->here->timed->cores, self->here->limit_ns);
}

/* Another point has had the caches, or the neighbour that was waited out. */
static bool is_cold(const effort *self) {
    const launch *within = self->here->within;
    bool has_waited = team_allreduce_max(self->busy, self->made.waited_ns) > REWARM_NS;
    return has_waited || (within->count > 1 && within->last_timed != self->here->timed);
}

static uint32_t distance_ns(const effort *self) {
    return self->here->timed->cores > 1 ? board_latency_ns(&post_of(self)->shared, self->busy) : 0;
}

static void look_before(effort *self) {
    watch_wait(&post_of(self)->guard, self->busy, self->here->timed->cores, 0);
    self->distance_ns[0] = distance_ns(self);
    watch_begin(&post_of(self)->guard);
}

static void probe(effort *self) {
    const point *timed = self->here->timed;
    double unused[PARAMETER_COUNT];
    double *found = team_leads(self->busy) ? sample_in_hand(timed)->parameters_ns : unused;
    fail(self, probe_team(self->busy, timed->chosen->ceiling, found), RAN_OUT_OF_MEMORY);
}

static void time_it(effort *self) {
    part *own = part_of(self);
    self->cpu_ns = thread_cpu_ns();
    own->last_ns = part_time(own, own->iterations, 0);
    self->cpu_ns = thread_cpu_ns() - self->cpu_ns;
    fail(self, own->last_ns, RAN_OUT_OF_MEMORY);
    if (!accounts_kept(self->here->timed) || !own->last_ns) return;
    if (own->is_calibrated) fail(self, is_consistent(own), WAS_WRONG);
    self->profiled_ns = part_time(own, own->iterations, accounts_kept(self->here->timed));
    fail(self, self->profiled_ns, RAN_OUT_OF_MEMORY);
}

static void look_after(effort *self) {
    point *timed = self->here->timed;
    watch *guard = &post_of(self)->guard;
    watch_end(guard);
    self->distance_ns[1] = distance_ns(self);
    self->made.disturbance = watch_judge(guard, self->busy);
    if (team_leads(self->busy)) sample_in_hand(timed)->disturbance = self->made.disturbance;
    if (!guard->is_on) return;

    struct {
        sighting seen;
        uint32_t best_ns;
    } own = {guard->seen, watch_quickest(guard)}, *all = NULL;
    pool memory = {0};
    all = pool_bytes(&memory, (size_t)self->busy->size * sizeof own);
    bool has_all = team_agree(self->busy, all != NULL) && team_gather_bytes(self->busy, all, &own, sizeof own);
    fail(self, has_all, RAN_OUT_OF_MEMORY);
    for (int core = 0; core < timed->cores && has_all && all && team_leads(self->busy); core++) {
        sample_in_hand(timed)->seen[core] = all[core].seen;
        timed->best_ns[core] = all[core].best_ns;
    }
    pool_free(&memory);
}

static bool gather_accounts(const effort *self) {
    const point *timed = self->here->timed;
    part *own = part_of(self);
    size_t bytes = accounts_kept(timed) * sizeof(profile);
    pool memory = {0};
    void *all = team_leads(self->busy) ? sample_in_hand(timed)->accounts
                                       : pool_bytes(&memory, bytes * (size_t)own->workers->size);
    bool has_all = team_agree(own->workers, all != NULL) && team_gather_bytes(own->workers, all, own->accounts, bytes);
    pool_free(&memory);
    return has_all;
}

static void conclude(effort *self) {
    part *own = part_of(self);
    const point *timed = self->here->timed;
    double wanted_ns = own->is_simulated ? 0 : timed->chosen->min_time * 1e9;
    if (self->made.outcome || is_probe(timed->chosen)) return;
    if (!is_sample(own, post_of(self), wanted_ns, self->cpu_ns)) {
        own->has_result = false;
        self->made.outcome = calibrate(own, post_of(self), wanted_ns) ? TOOK_TRIALS : RAN_OUT_OF_MEMORY;
        return;
    }
    fail(self, is_consistent(own), WAS_WRONG);
    fail(self, !accounts_kept(timed) || gather_accounts(self), RAN_OUT_OF_MEMORY);
    if (!team_leads(self->busy)) return;
    sample *taken = sample_in_hand(timed);
    taken->ns = own->last_ns;
    taken->profiled_ns = self->profiled_ns;
    memcpy(taken->distance_ns, self->distance_ns, sizeof taken->distance_ns);
}

static void do_every_step(void *argument) {
    effort *self = argument;
    uint64_t began = clock_ns();
    wait_for_calm(self);
    if (is_cold(self)) warm_up(self);
    look_before(self);
    (is_probe(self->here->timed->chosen) ? probe : time_it)(self);
    look_after(self);
    conclude(self);
    self->made.took_ns = clock_ns() - began;
}

static void sample_on_team(team *workers, void *argument) {
    visit *here = argument;
    team solo = team_solo();
    effort own = {.here = here, .busy = needs_every_worker(here->timed->chosen) ? workers : &solo};
    if (own.busy == workers)
        do_every_step(&own);
    else
        board_lead_alone(&here->within->posts[workers->thread].shared, workers, do_every_step, &own);
    team_broadcast(workers, &own.made, sizeof own.made);
    if (!workers->thread) here->said = own.made;
}

typedef struct {
    effort *leaders;
    visit *here;
    void (*step)(effort *);
} look;

/* The calibration loop follows a forking engine onto its threads' cores. */
static void look_on_team(team *workers, void *argument) {
    const look *asked = argument;
    effort others = {.here = asked->here};
    effort *own = team_leads(workers) ? asked->leaders : &others;
    team *outside = own->busy;
    own->busy = workers;
    asked->step(own);
    own->busy = outside;
}

static void on_threads(effort *own, void (*step)(effort *)) {
    fail(own, session_enter(own->here->within->run, look_on_team, &(look){own, own->here, step}), RAN_OUT_OF_MEMORY);
}

static attempt sample_forking(visit *here) {
    team solo = team_solo();
    effort own = {.here = here, .busy = &solo};
    uint64_t began = clock_ns();
    on_threads(&own, wait_for_calm);
    if (is_cold(&own)) warm_up(&own);
    on_threads(&own, look_before);
    if (is_probe(here->timed->chosen)) {
        double *ns = sample_in_hand(here->timed)->parameters_ns;
        on_threads(&own, probe);
        here->within->run->program->time_runtime(here->timed->cores, &ns[RUNTIME_BARRIER_NS], &ns[REGION_NS]);
    } else {
        time_it(&own);
    }
    on_threads(&own, look_after);
    conclude(&own);
    own.made.took_ns = clock_ns() - began;
    return own.made;
}

attempt point_sample(launch *within, point *self, uint64_t limit_ns) {
    visit here = {.within = within, .timed = self, .limit_ns = limit_ns, .said.outcome = RAN_OUT_OF_MEMORY};
    if (self->forks)
        here.said = sample_forking(&here);
    else
        session_enter(within->run, sample_on_team, &here);
    within->last_timed = self;
    return here.said;
}
