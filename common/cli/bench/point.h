/* One of the points that a launch times: its work on each worker, and its samples. */
#pragma once

#include "cli/bench/board.h"
#include "cli/bench/workload.h"
#include "cli/calm/watch.h"
#include "cli/session.h"
#include "team/delay.h"

/* What the parameters command measures. Its launch has one point, with the whole probe as its one sample. */
enum { CTU_NS, SINGLE_CTU_NS, ROW_NS, ADD_NS, TTU_NS, MESSAGE_NS, BARRIER_NS, GATHER_NS, G_NS, L_NS };
enum { RUNTIME_BARRIER_NS = L_NS + 1, REGION_NS, PARAMETER_COUNT }; /* OpenMP's own */

typedef struct sample {
    uint64_t ns, profiled_ns;
    uint64_t disturbance;
    uint32_t distance_ns[2]; /* before and after */
    sighting *seen;          /* by core */
    profile *accounts;       /* with --profile, by worker */
    double parameters_ns[PARAMETER_COUNT];
} sample;

/* With --trace. */
typedef struct timeline {
    trace **logs;                 /* by worker, on the leader's clock */
    uint64_t plain_ns, traced_ns; /* of the same chain, at the median */
} timeline;

/* What one worker keeps of a point. */
typedef struct part {
    team *workers; /* that run it */
    team solo;
    delay extra;
    workload job;
    profile *accounts; /* its own, and those of any threads that its engine forks */
    trace **logs;      /* the same, while it is being traced */
    size_t accounts_in_use;
    uint64_t iterations, last_ns, warmed_ns, result;
    bool is_simulated, is_calibrated, has_result;
    pool memory;
} part;

/* What one worker keeps for the whole launch. */
typedef struct post {
    watch guard;
    board shared;
    uint64_t team_warmed_ns;
} post;

typedef struct point {
    const options *chosen;
    part *parts; /* by thread of this process */
    int cores;   /* that it keeps busy */
    bool forks;  /* the engine opens parallel regions, so it is called from outside the team */
    bool is_wrong;
    const unsigned char *means; /* by worker: what it talks through. NULL unless all take part */
    uint64_t memory_kb;         /* what it has added to the peak of this process */

    /* The leader's. The last sample is the one in hand, and the others are those that are kept. */
    sample *samples;
    uint32_t *best_ns; /* by core */
    uint64_t attempts, ordinary_ns;
    timeline traced;
    uint32_t *pairs_ns; /* with --pairs, a row for each worker */
} point;

/* One process's side of a launch. */
typedef struct launch {
    const session *run;
    post *posts; /* by thread */
    point *points;
    size_t count;
    const point *last_timed;
    uint64_t wait_budget_ns, waited_ns;
    pool memory;
} launch;

typedef enum { TOOK_SAMPLE, TOOK_TRIALS, WAS_WRONG, RAN_OUT_OF_MEMORY } attempt_outcome;

/* How a try at a sample went. Every process gets the leader's. */
typedef struct attempt {
    attempt_outcome outcome;
    uint64_t disturbance, waited_ns, took_ns;
} attempt;

/* Every process calls these, outside the team. False if memory runs out. */
bool point_open(launch *within, point *self);
void point_close(const launch *within, point *self);

/* Warms up, waits for calm for at most limit_ns, and takes a sample into the leader's hand. */
attempt point_sample(launch *within, point *self, uint64_t limit_ns);

/* One worker's side of a sample, which starts at a barrier. It fills `accounts` of its accounts, and returns the
 * slowest worker's ns, or 0 if memory runs out. */
uint64_t part_time(part *own, uint64_t iterations, size_t accounts);

/* How many accounts a worker keeps. */
static inline size_t accounts_kept(const point *self) {
    return !self->chosen->profile ? 0 : self->forks ? (size_t)self->parts->job.how.threads : 1;
}

/* Every process calls this, outside the team, after the samples. False if memory runs out. */
bool point_trace(launch *within, point *self);

/* Every worker calls the first, and the one process the second, outside the team. False if memory runs out. */
bool probe_team(team *workers, isa ceiling, double *parameters_ns);
bool probe_pairs(launch *within);

static inline sample *sample_in_hand(const point *self) { return &self->samples[self->chosen->samples]; }

/* False if the output cannot be written. `group` is equal for points that --with has joined. */
bool print_record(const launch *within, const point *self, size_t group, const worker_place *places);
