/* The order of a launch's samples. Points that --with has joined form a group. A turn takes one sample of each point in
 * a group, in shuffled order, so that the terms of a ratio lie close in time. The groups take turns, also shuffled.
 *
 * A group keeps --samples turns. Its first does not wait for calm. While the wait budget lasts, a turn that does not
 * stand is taken again, and the less disturbed is kept. Every process runs this, and all decide alike, by the leader's
 * word. */
#include "base/random.h"
#include "cli/bench/point.h"

enum {
    LAST_CALL_NS = 20000000, /* once a turn stands, a group spends at most this much more on getting others to */
    BRIEF_WAIT_NS = 2000000, /* within a turn, as for a core that has just woken up */
};

typedef struct {
    point *first;
    size_t count;
    size_t slots, filled;
    uint64_t *disturbances; /* of each kept turn: the sum of its samples', so far as they do not stand */
    uint64_t spent_ns, give_up_at_ns;
} group;

typedef struct {
    launch base;
    struct host_memory *shared;
    group *groups;
    size_t group_count;
    uint64_t random;
    status outcome;
} schedule;

static uint64_t left_of(uint64_t whole, uint64_t used) { return whole > used ? whole - used : 0; }
static uint64_t min_u64(uint64_t a, uint64_t b) { return a < b ? a : b; }

static void shuffle(size_t *order, size_t count, uint64_t *random) {
    for (size_t i = 0; i < count; i++) {
        size_t other = (size_t)(seeded_random(random) % (i + 1));
        order[i] = other < i ? order[other] : i;
        order[other] = i;
    }
}

static uint64_t wait_left(const schedule *self, const group *members) {
    return min_u64(left_of(self->base.wait_budget_ns, self->base.waited_ns),
                   left_of(members->give_up_at_ns, members->spent_ns));
}

static size_t worst_slot(const group *members) {
    size_t worst = 0;
    for (size_t slot = 1; slot < members->slots; slot++)
        if (members->disturbances[slot] > members->disturbances[worst]) worst = slot;
    return worst;
}

static bool wants_turn(const schedule *self, const group *members) {
    return members->filled < members->slots || (members->disturbances[worst_slot(members)] && wait_left(self, members));
}

static void spend(schedule *self, group *members, uint64_t ns) {
    self->base.waited_ns += ns;
    members->spent_ns += ns;
}

/* Makes the newest sample of each point that of a kept turn. */
static void keep(const schedule *self, group *members, size_t slot, uint64_t disturbance) {
    members->disturbances[slot] = disturbance;
    if (self->base.run->program->silent) return; /* only the leader's process has the samples */
    for (point *timed = members->first; timed < members->first + members->count; timed++) {
        if (timed->status != POINT_OK) continue;
        sample kept = timed->samples[slot];
        timed->samples[slot] = *newest_sample(timed);
        *newest_sample(timed) = kept;
    }
}

/* The record is written at once, so that it outlasts a later crash of the launch. */
static void report_failure(const launch *within, const point *timed, const char *reason) {
    const program *binary = within->run->program;
    if (binary->silent) return;
    char which[32] = "";
    if (within->count > 1) snprintf(which, sizeof which, "point %td: ", timed - within->points);
    complain(binary, STATUS_FAILED, "%s%s%s", which, timed->status == POINT_WRONG ? "wrong answer: " : "", reason);
    if (!print_failure(within, timed, reason)) cannot_print(binary);
}

/* Trials that change the length of a sample void the turns before them. */
static attempt sample_point(schedule *self, group *members, point *timed, uint64_t limit_ns) {
    attempt made = point_sample(&self->base, timed, limit_ns);
    while (made.outcome == TOOK_TRIALS) {
        members->filled = 0;
        timed->attempts = 0;
        made = point_sample(&self->base, timed, limit_ns);
    }
    if (made.outcome == TOOK_SAMPLE) {
        timed->attempts++;
        if (timed->attempts == 1 && timed->samples) timed->ordinary_ns = newest_sample(timed)->ns;
    }
    if (made.outcome == WAS_WRONG) {
        timed->status = POINT_WRONG;
        report_failure(&self->base, timed, "samples or workers gave different results, or RSA failed its own check");
    }
    return made;
}

static void take_turn(schedule *self, group *members) {
    size_t order[MAX_POINTS] = {0};
    shuffle(order, members->count, &self->random);
    uint64_t limit_ns = members->filled ? wait_left(self, members) : 0;
    uint64_t disturbance = 0;
    uint64_t took_ns = 0;
    for (size_t i = 0; i < members->count; i++) {
        point *timed = members->first + order[i];
        if (timed->status != POINT_OK) continue;
        attempt made = sample_point(self, members, timed, limit_ns);
        spend(self, members, made.waited_ns);
        took_ns += made.took_ns - made.waited_ns;
        if (made.disturbance >= DISTURBANCE_ALLOWED) disturbance += made.disturbance;
        if (members->filled)
            limit_ns = min_u64(wait_left(self, members), BRIEF_WAIT_NS + made.took_ns - made.waited_ns);
    }
    if (disturbance)
        spend(self, members, took_ns); /* a turn that does not stand counts as waiting */
    else
        members->give_up_at_ns = min_u64(members->give_up_at_ns, members->spent_ns + LAST_CALL_NS);
    if (members->filled < members->slots)
        keep(self, members, members->filled++, disturbance);
    else if (disturbance < members->disturbances[worst_slot(members)])
        keep(self, members, worst_slot(members), disturbance);
}

static void take_all_turns(schedule *self) {
    size_t order[MAX_POINTS] = {0};
    for (bool is_wanted = true; is_wanted;) {
        is_wanted = false;
        shuffle(order, self->group_count, &self->random);
        for (size_t i = 0; i < self->group_count; i++) {
            group *members = &self->groups[order[i]];
            if (!wants_turn(self, members)) continue;
            take_turn(self, members);
            is_wanted = true;
        }
    }
}

static void start_watching(team *workers, void *argument) {
    schedule *self = argument;
    const options *chosen = &self->base.run->chosen;
    self->base.lines[workers->thread] = host_lines_join(self->shared, workers);
    watch *my_watch = &self->base.watches[workers->thread];
    uint64_t wait_budget_ns = watch_open(my_watch, workers, chosen->watched, (uint64_t)(chosen->wait_budget * 1e9));
    uint64_t random = team_allreduce_max(workers, clock_ns());
    if (workers->thread) return;
    self->base.wait_budget_ns = wait_budget_ns;
    self->random = random;
}

static void open_all(schedule *self) {
    launch *all = &self->base;
    const session *run = all->run;
    all->watches = pool_bytes(&all->memory, (size_t)session_threads(run) * sizeof(watch));
    all->lines = pool_bytes(&all->memory, (size_t)session_threads(run) * sizeof(host_lines));
    all->points = pool_bytes(&all->memory, MAX_POINTS * sizeof(point));
    self->groups = pool_bytes(&all->memory, MAX_POINTS * sizeof(group));
    for (const options *chosen = &run->chosen; chosen; chosen = chosen->next) {
        point *timed = &all->points[all->count++];
        timed->chosen = chosen;
        if (!chosen->joins_previous)
            self->groups[self->group_count++] =
                (group){.first = timed,
                        .slots = (size_t)chosen->samples,
                        .disturbances = pool_bytes(&all->memory, (size_t)chosen->samples * sizeof(uint64_t)),
                        .give_up_at_ns = UINT64_MAX};
        timed->group = self->group_count - 1;
        self->groups[timed->group].count++;
    }
    self->shared = host_memory_make(run->program, run->count.workers, &all->memory);
    session_enter(run, start_watching, self);
    for (point *timed = all->points; timed < all->points + all->count; timed++) {
        point_open(all, timed);
        if (timed->status == POINT_FAILED) report_failure(all, timed, run->program->window_problem());
    }
}

static bool has_own_engine(const options *chosen) {
    while (chosen && !chosen->engine_file) chosen = chosen->next;
    return chosen;
}

static status print_records(const launch *all, const worker_place *places) {
    status outcome = STATUS_OK;
    for (const point *timed = all->points; timed < all->points + all->count; timed++) {
        if (timed->status != POINT_OK)
            outcome = STATUS_FAILED; /* it has been reported already */
        else if (!print_record(all, timed, places))
            return cannot_print(all->run->program);
    }
    return outcome;
}

static void report(team *workers, void *argument) {
    schedule *self = argument;
    const session *run = self->base.run;
    pool memory = {0};
    const worker_place *places = place_gather(workers, &memory);
    bool has_stayed = team_agree(workers, !has_own_engine(&run->chosen) || place_holds_process(&run->chosen));
    status outcome = STATUS_FAILED;
    if (team_leads(workers) && has_stayed) outcome = print_records(&self->base, places);
    if (team_leads(workers) && !has_stayed)
        complain(run->program, outcome, "a thread of the engine has left the CPUs that it is timed on");
    team_broadcast(workers, &outcome, sizeof outcome);
    if (!workers->thread) self->outcome = outcome;
    pool_free(&memory);
}

status run_bench(const session *run) {
    schedule self = {.base.run = run};
    launch *all = &self.base;
    open_all(&self);
    take_all_turns(&self);
    for (size_t i = 0; i < all->count; i++) point_trace(all, &all->points[i]);
    if (run->chosen.pairs) probe_pairs(all);
    session_enter(run, report, &self);
    for (size_t i = 0; i < all->count; i++) point_close(all, &all->points[i]);
    pool_free(&all->memory);
    return self.outcome;
}
