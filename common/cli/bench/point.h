/* A launch of bench times one or more points. These are the points, their work on each worker, and their samples. */
#pragma once

#include "cli/bench/host_lines.h"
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
    core_reading *seen;      /* by core */
    profile *accounts;       /* with --profile, by worker */
    double parameters_ns[PARAMETER_COUNT];
} sample;

/* This is what --trace records. */
typedef struct timeline {
    trace **logs;                 /* by worker, on the leader's clock */
    uint64_t plain_ns, traced_ns; /* of the same chain, at the median */
} timeline;

/* One worker's part of a point. */
typedef struct part {
    team *workers; /* that run the point */
    team solo;
    delay extra;
    workload job;
    profile *accounts; /* its own, and those of any threads that its engine forks */
    trace **logs;      /* the same, while it is being traced */
    size_t accounts_in_use;
    uint64_t result;
    bool is_simulated, has_result;
    pool memory;
} part;

/* How long a point's samples are. Untimed trials find that, and warm the point up. */
typedef struct sample_length {
    uint64_t iterations;
    uint64_t last_ns;   /* of the last trial or sample */
    uint64_t trials_ns; /* of all its trials */
    bool is_settled;
} sample_length;

typedef enum { POINT_OK, POINT_WRONG, POINT_FAILED } point_status;

typedef struct point {
    const options *chosen;
    size_t group; /* is equal for the points that --with has joined */
    point_status status;
    part *parts;                /* by thread of this process */
    int cores;                  /* that it keeps busy */
    bool forks;                 /* the engine opens parallel regions, so it is called from outside the team */
    const unsigned char *means; /* by worker: what it talks through. NULL unless all take part */

    /* Only worker 0 uses the rest. */
    sample_length length;
    sample *samples;   /* those that are kept, and then the newest */
    uint32_t *best_ns; /* by core */
    uint64_t attempts, ordinary_ns;
    timeline traced;
    uint32_t *pairs_ns; /* with --pairs, a row for each worker */
} point;

/* One process's side of a launch. */
typedef struct launch {
    const session *run;
    watch *watches;    /* by thread of this process */
    host_lines *lines; /* the same */
    point *points;
    size_t count;
    uint64_t wait_budget_ns, waited_ns;
    pool memory;

    /* Only worker 0 uses the rest. */
    const point *last_timed;
    uint64_t team_trials_ns; /* of all the trials that ran on several workers */
} launch;

/* Every process calls these, outside the team. If the point's transport cannot be had, the first gives the point the
 * status POINT_FAILED. */
void point_open(launch *within, point *self);
void point_close(const launch *within, point *self);

/* Runs one worker's side of a timing, which starts at a barrier. It fills `accounts` of its accounts, and returns the
 * slowest worker's ns. */
uint64_t part_time(part *mine, uint64_t iterations, size_t accounts);

/* Returns how many profiles a worker keeps. */
static inline size_t accounts_kept(const point *self) {
    if (!self->chosen->profile) return 0;
    return self->forks ? (size_t)self->parts->job.how.threads : 1;
}

static inline sample *newest_sample(const point *self) { return &self->samples[self->chosen->samples]; }

typedef enum { TOOK_SAMPLE, TOOK_TRIALS, WAS_WRONG } attempt_outcome;

/* How a try at a sample went. Every process gets worker 0's. */
typedef struct attempt {
    attempt_outcome outcome;
    uint64_t disturbance, waited_ns, took_ns;
} attempt;

/* Every process calls this, outside the team. It waits for calm for at most limit_ns, and fills the newest sample. */
attempt point_sample(launch *within, point *self, uint64_t limit_ns);

/* Every process calls this, outside the team, after the samples. */
void point_trace(launch *within, point *self);

/* Every worker calls the first, and the one process the second, outside the team. */
void probe_team(team *workers, isa ceiling, double *parameters_ns);
void probe_pairs(launch *within);

/* Each prints a point's one record: its samples, or why it has none. False if that cannot be written. */
bool print_record(const launch *within, const point *self, const worker_place *places);
bool print_failure(const launch *within, const point *self, const char *reason);
