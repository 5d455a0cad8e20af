#include "cli/bench/board.h"

#include <limits.h>
#include <linux/futex.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/median.h"
#include "team/delay.h"
#include "team/waiter.h"

/* A line's latency depends on where in the chip its address is kept, so several are read. */
enum { LINES = 9, TRIPS = 6 /* there and back, on each */, HOPS = 2 * (TRIPS + 1) };

typedef struct {
    _Alignas(CACHE_SPAN) _Atomic uint32_t value;
} line;

typedef struct {
    line is_here;
    line balls[LINES]; /* that it passes to the next worker and gets back. Each counts its hops */
} place;

struct board_memory {
    line jobs_done;
    place places[];
};

struct board_memory *board_make(const program *self, int workers, pool *memory) {
    size_t bytes = sizeof(struct board_memory) + (size_t)workers * sizeof(place);
    void *shared = self->processes > 1 ? self->share_memory(bytes) : NULL;
    return shared || workers == 1 ? shared : pool_bytes(memory, bytes);
}

static place *place_of(const board *self, const team *workers, int distance) {
    return &self->shared->places[(workers->rank + workers->size + distance) % workers->size];
}

/* Each worker marks its own place. Only those on its host see the mark. */
board board_join(struct board_memory *shared, team *workers) {
    board own = {.shared = shared};
    if (shared) place_of(&own, workers, 0)->is_here.value = 1;
    team_barrier(workers);
    if (!shared) return own;
    place *others[] = {&shared->places[0], place_of(&own, workers, -1), place_of(&own, workers, 1)};
    own.sees_leader = others[0]->is_here.value;
    own.sees_previous = others[1]->is_here.value;
    own.sees_next = others[2]->is_here.value;
    return own;
}

static void catch_ball(line *ball, uint32_t hops) {
    waiter wait = waiter_for(NULL, WAITING);
    while (atomic_load_explicit(&ball->value, memory_order_acquire) != hops) waiter_pause(&wait);
    uint64_t planted = delay_planted_ns();
    for (uint64_t due = planted ? clock_ns() + planted : 0; due && clock_ns() < due;) {}
}

static void throw_ball(line *ball, uint32_t hops) { atomic_store_explicit(&ball->value, hops, memory_order_release); }

/* The median over the lines. The first trip of each is not timed, since the partner may be late. */
static uint32_t serve(place *own, uint32_t first) {
    uint64_t ns[LINES];
    for (size_t i = 0; i < LINES; i++) {
        uint64_t start = 0;
        for (uint32_t hop = 0; hop < HOPS; hop += 2) {
            throw_ball(&own->balls[i], first + hop + 1);
            catch_ball(&own->balls[i], first + hop + 2);
            if (!hop) start = clock_ns();
        }
        ns[i] = (clock_ns() - start) / (HOPS - 2) + 1;
    }
    return (uint32_t)median_of(ns, LINES);
}

static void give_back(place *theirs, uint32_t first) {
    for (size_t i = 0; i < LINES; i++)
        for (uint32_t hop = 0; hop < HOPS; hop += 2) {
            catch_ball(&theirs->balls[i], first + hop + 1);
            throw_ball(&theirs->balls[i], first + hop + 2);
        }
}

/* Even workers serve first and odd ones second, so all pairs are read in two or three steps. */
uint32_t board_latency_ns(board *self, team *workers) {
    uint32_t first = self->readings++ * HOPS;
    uint32_t ns = 0;
    for (int step = 0; step < 2; step++) {
        bool serves = step == workers->rank % 2;
        if (serves && self->sees_next) ns = serve(place_of(self, workers, 0), first);
        if (!serves && self->sees_previous) give_back(place_of(self, workers, -1), first);
    }
    return (uint32_t)team_allreduce_max(workers, ns);
}

void board_pair_latencies(board *self, team *workers, uint32_t *ns) {
    for (int server = 0; server < workers->size; server++)
        for (int partner = server + 1; partner < workers->size; partner++) {
            uint32_t first = self->readings++ * HOPS;
            if (workers->rank == server) ns[partner] = serve(&self->shared->places[server], first);
            if (workers->rank == partner) give_back(&self->shared->places[server], first);
            team_barrier(workers);
        }
}

/* The leader wakes those that share its memory. */
static void sleep_until_done(board *self, const team *workers) {
    _Atomic uint32_t *done = &self->shared->jobs_done.value;
    uint32_t before = self->rests++;
    if (team_leads(workers)) {
        *done = before + 1;
        syscall(SYS_futex, done, FUTEX_WAKE, INT_MAX, NULL, NULL, 0);
    }
    while (*done == before) syscall(SYS_futex, done, FUTEX_WAIT, before, NULL, NULL, 0);
}

void board_lead_alone(board *self, team *workers, void (*job)(void *), void *argument) {
    if (team_leads(workers)) job(argument);
    if (self->sees_leader) sleep_until_done(self, workers);
    waiter_doze(!self->sees_leader);
    team_agree(workers, true);
    waiter_doze(false);
}
