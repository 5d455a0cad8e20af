/* Calm timing. A witness on every core in use says when to take a sample, and whether it stands. The sample's own
 * time has no say. docs/method.md gives the rules.
 *
 *     for (size_t slot; watch_next(&guard, &slot);) {
 *         uint64_t ns = take_a_sample();
 *         if (watch_judge(&guard)) samples[slot] = ns;
 *     }
 *
 * The first sample is taken without waiting. Every slot is filled, by the least disturbed samples if patience runs out.
 */
#pragma once

#include "base/pool.h"
#include "cli/calm/vigil.h"
#include "team/team.h"

/* What one core's witness saw of one sample. */
typedef struct sighting {
    uint32_t reading_ns; /* the slowest, of those just before and just after */
    vigil_report during;
} sighting;

typedef struct watch {
    /* The caller sets these. */
    bool is_on; /* if not, each slot simply takes the next sample */
    uint64_t patience_ns;
    size_t slots;
    int hosts;
    bool sends_no_signals; /* which would cut short the system calls of a user's engine */
    int cores;             /* the first this many workers are watched */
    team *workers;         /* if all of them call the functions below, together */
    /* Otherwise the caller is outside the team, and this starts it. */
    bool (*enter)(int size, team_body *body, void *argument);
    int size;

    size_t filled, slot; /* slots that hold a sample, and the one that the current sample is for */
    uint64_t attempts;
    uint64_t spent_ns, give_up_at_ns; /* on waiting, and on samples that were set aside */
    uint64_t sample_began;
} watch;

/* For the record. */
typedef struct calm_record {
    size_t cores, slots; /* no cores if the launch was not watched */
    uint64_t attempts, patience_ns, waited_ns;
    uint32_t *best_ns;   /* [core]: the quickest reading of this launch */
    sighting *sightings; /* [core * slots + slot] */
    bool *stands;        /* [slot] */
} calm_record;

/* False if memory or timers run out. Call watch_close either way. */
bool watch_open(watch *self);
/* Waits for calm. False once no more samples are wanted. */
bool watch_next(watch *self, size_t *slot);
/* Straight after the sample. Whether to keep it. */
bool watch_judge(watch *self);
/* In place of watch_judge: forgets this sample and all before it. */
void watch_restart(watch *self);
/* The leader gets the record, in its pool. False if memory runs out. */
bool watch_close(watch *self, calm_record *record, pool *memory);
