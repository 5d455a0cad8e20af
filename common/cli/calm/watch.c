#include "cli/calm/watch.h"

#include <math.h>

#include "cli/calm/hint.h"

enum {
    WINDOW_READINGS = 8,    /* so many in a row must be calm */
    WARM_UP_NS = 25000000,  /* a core that starts from idle may boost for a while, which is no speed to wait for */
    LEARNING_NS = 25000000, /* of readings after that, when the harness has given no reference */
    RECOVERY_NS = 2000000,  /* wide vector code lowers some CPUs' clocks for up to this long after it ends */
};

/* Fewer busy cores are never slower, so the team's reference counts for the leader alone too. */
static float reference_ns(const watch *self) {
    float of_team = (float)self->reference_ns[0];
    return self->is_alone ? fminf(of_team, (float)self->reference_ns[1]) : of_team;
}

/* Returns the slowness or the lost time, whichever is worse, on a scale where its limit is DISTURBANCE_ALLOWED. */
static uint64_t disturbance(const watch *self, core_reading seen) {
    float slowness = (float)seen.reading_ns / reference_ns(self) - 1;
    return (uint64_t)(DISTURBANCE_ALLOWED * fmaxf(slowness / MOST_SLOWNESS, seen.lost / MOST_LOST));
}

static bool is_quick(const watch *self, uint32_t reading_ns) {
    return disturbance(self, (core_reading){.reading_ns = reading_ns}) < DISTURBANCE_ALLOWED;
}

/* Returns the slowest of several readings in a row. */
static uint32_t read_window(watch *self) {
    if (!self->is_reading) return 0;
    uint32_t slowest = 0;
    for (int i = 0; i < WINDOW_READINGS; i++) {
        uint32_t ns = calibration_ns(&self->loop);
        if (ns > slowest) slowest = ns;
        if (ns < watch_quickest(self)) self->quickest_ns[self->is_alone] = ns;
    }
    if (self->is_learning && slowest < self->reference_ns[self->is_alone]) self->reference_ns[self->is_alone] = slowest;
    return slowest;
}

static void read_for(watch *self, team *busy, uint64_t ns) {
    uint64_t began = clock_ns();
    while (team_agree(busy, clock_ns() - began < ns)) read_window(self);
}

uint64_t watch_open(watch *self, team *workers, bool is_on, uint64_t wait_budget_ns) {
    *self = (watch){.is_on = is_on, .is_reading = is_on, .quickest_ns = {UINT32_MAX, UINT32_MAX}};
    if (!is_on) return 0;
    if (!workers->thread) absence_notice_stops();
    calibration_start(&self->loop);
    hint given = hint_share(workers);
    self->reference_ns[0] = given.reference_ns;
    self->reference_ns[1] = given.solo_ns;
    if (!team_agree(workers, given.reference_ns != UINT32_MAX)) {
        read_for(self, workers, WARM_UP_NS);
        self->is_learning = true;
        read_for(self, workers, LEARNING_NS);
    }
    return given.wait_budget_ns < wait_budget_ns ? given.wait_budget_ns : wait_budget_ns;
}

uint64_t watch_wait(watch *self, team *busy, int cores, uint64_t limit_ns) {
    enum { CALM, SLOW, TIME_IS_UP };
    if (!self->is_on) return 0;
    self->is_reading = busy->rank < cores;
    self->is_alone = cores == 1;
    uint64_t began = clock_ns();
    uint64_t waited = 0;
    for (uint64_t worst = SLOW; worst == SLOW;) {
        waited = clock_ns() - began;
        self->seen = (core_reading){.reading_ns = read_window(self)};
        uint64_t mine = waited < limit_ns ? SLOW : TIME_IS_UP;
        if (is_quick(self, self->seen.reading_ns)) mine = CALM;
        worst = team_allreduce_max(busy, mine);
    }
    return waited;
}

void watch_begin(watch *self) {
    if (self->is_reading) absence_begin(&self->during);
}

void watch_end(watch *self) {
    if (self->is_reading) self->seen.lost = absence_end(&self->during);
}

uint64_t watch_judge(watch *self, team *busy) {
    if (!self->is_on) return 0;
    uint32_t after = read_window(self);
    /* The sample itself may have slowed the first window, so one that would cost it its place gets a second try. */
    if (!team_agree(busy, is_quick(self, after)) &&
        team_agree(busy, disturbance(self, self->seen) < DISTURBANCE_ALLOWED)) {
        read_for(self, busy, RECOVERY_NS);
        after = read_window(self);
    }
    if (after > self->seen.reading_ns) self->seen.reading_ns = after;
    return team_allreduce_max(busy, disturbance(self, self->seen));
}
