/* Calm timing. A calibration loop on every core in use says when to take a sample, and whether it stands. The sample's
 * own time has no say. docs/method.md gives the rules.
 *
 * Each worker has a watch. All of `busy` call a function together: they are the whole team, or its leader alone. */
#pragma once

#include "cli/calm/absence.h"
#include "cli/calm/calibration.h"
#include "team/team.h"

/* What one core's calibration loop saw of one sample. */
typedef struct core_reading {
    uint32_t reading_ns; /* the slowest, of those just before and just after */
    float lost;          /* the share of the time in which the worker was kept off its CPU */
} core_reading;

typedef struct watch {
    calibration_loop loop;
    absence during;
    bool is_on;       /* if not, nothing waits and every sample stands */
    bool is_reading;  /* this core is one of the sample's */
    bool is_learning; /* the harness gave no reference, so the quickest window since the warm-up is that */
    /* A clock may be higher while one core works, so index 1 is for that case. */
    uint32_t reference_ns[2], quickest_ns[2];
    size_t is_alone;
    core_reading seen;
} watch;

/* The limits of a calm sample: by how much a reading may exceed its core's reference, and for what share of the time a
 * worker may be kept off its CPU. Every record states them, and the harness judges by that. */
static const float MOST_SLOWNESS = 0.07F;
static const float MOST_LOST = 0.03F;

/* A sample stands if its disturbance is below this. */
enum { DISTURBANCE_ALLOWED = 1000 };

/* Returns how long the launch may wait in all, which a hint may cut down. */
uint64_t watch_open(watch *self, team *workers, bool is_on, uint64_t wait_budget_ns);

/* Before a sample on the first `cores` workers: waits until those are calm, for at most limit_ns. Returns how long. */
uint64_t watch_wait(watch *self, team *busy, int cores, uint64_t limit_ns);

/* These go straight before and after the sample. */
void watch_begin(watch *self);
void watch_end(watch *self);

/* After that: completes `seen`, and returns the worst disturbance on any core. */
uint64_t watch_judge(watch *self, team *busy);

/* The quickest reading so far, for samples on as many cores as the last. */
static inline uint32_t watch_quickest(const watch *self) { return self->quickest_ns[self->is_alone]; }
