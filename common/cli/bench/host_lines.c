#include "cli/bench/host_lines.h"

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
    line pings[LINES]; /* that it passes to the next worker and gets back. Each counts its hops */
} place;

struct host_memory {
    line jobs_done;
    place places[];
};

struct host_memory *host_memory_make(const program *self, int workers, pool *memory) {
    size_t bytes = sizeof(struct host_memory) + (size_t)workers * sizeof(place);
    void *shared = self->processes > 1 ? self->share_memory(bytes) : NULL;
    return shared || workers == 1 ? shared : pool_bytes(memory, bytes);
}

static place *place_of(const host_lines *self, const team *workers, int distance) {
    return &self->shared->places[team_neighbour(workers, distance)];
}

/* Each worker marks its own place. Only those on its host see the mark. */
host_lines host_lines_join(struct host_memory *shared, team *workers) {
    host_lines joined = {.shared = shared};
    if (shared) place_of(&joined, workers, 0)->is_here.value = 1;
    team_barrier(workers);
    if (!shared) return joined;
    joined.sees_leader = shared->places[0].is_here.value;
    joined.sees_previous = place_of(&joined, workers, -1)->is_here.value;
    joined.sees_next = place_of(&joined, workers, 1)->is_here.value;
    return joined;
}

static void await_ping(line *passed, uint32_t hops) {
    waiter wait = waiter_for(NULL, WAITING);
    while (atomic_load_explicit(&passed->value, memory_order_acquire) != hops) waiter_pause(&wait);
    uint64_t planted = delay_planted_ns();
    if (!planted) return;
    uint64_t due = clock_ns() + planted;
    while (clock_ns() < due) {}
}

static void ping(line *passed, uint32_t hops) { atomic_store_explicit(&passed->value, hops, memory_order_release); }

/* A ping-pong test. Returns the time of one hop, at the median over the lines. The first trip of each is not timed,
 * since the partner may be late. */
static uint32_t time_round_trips(place *mine, uint32_t first) {
    uint64_t ns[LINES];
    for (size_t i = 0; i < LINES; i++) {
        uint64_t start = 0;
        for (uint32_t hop = 0; hop < HOPS; hop += 2) {
            ping(&mine->pings[i], first + hop + 1);
            await_ping(&mine->pings[i], first + hop + 2);
            if (!hop) start = clock_ns();
        }
        ns[i] = (clock_ns() - start) / (HOPS - 2) + 1;
    }
    return (uint32_t)median_of(ns, LINES);
}

static void echo(place *theirs, uint32_t first) {
    for (size_t i = 0; i < LINES; i++)
        for (uint32_t hop = 0; hop < HOPS; hop += 2) {
            await_ping(&theirs->pings[i], first + hop + 1);
            ping(&theirs->pings[i], first + hop + 2);
        }
}

/* Even workers send first and odd ones second, so all pairs are read in two or three steps. */
uint32_t neighbour_latency_ns(host_lines *self, team *workers) {
    uint32_t first = self->readings++ * HOPS;
    uint32_t ns = 0;
    for (int step = 0; step < 2; step++) {
        bool sends = step == workers->rank % 2;
        if (sends && self->sees_next) ns = time_round_trips(place_of(self, workers, 0), first);
        if (!sends && self->sees_previous) echo(place_of(self, workers, -1), first);
    }
    return (uint32_t)team_allreduce_max(workers, ns);
}

void pair_latencies(host_lines *self, team *workers, uint32_t *ns) {
    for (int sender = 0; sender < workers->size; sender++)
        for (int partner = sender + 1; partner < workers->size; partner++) {
            uint32_t first = self->readings++ * HOPS;
            if (workers->rank == sender) ns[partner] = time_round_trips(&self->shared->places[sender], first);
            if (workers->rank == partner) echo(&self->shared->places[sender], first);
            team_barrier(workers);
        }
}

/* The leader wakes those that share its memory. */
static void sleep_until_done(host_lines *self, const team *workers) {
    _Atomic uint32_t *done = &self->shared->jobs_done.value;
    uint32_t before = self->rests++;
    if (team_leads(workers)) {
        *done = before + 1;
        syscall(SYS_futex, done, FUTEX_WAKE, INT_MAX, NULL, NULL, 0);
    }
    while (*done == before) syscall(SYS_futex, done, FUTEX_WAIT, before, NULL, NULL, 0);
}

void run_on_leader_alone(host_lines *self, team *workers, void (*job)(void *), void *argument) {
    if (team_leads(workers)) job(argument);
    if (self->sees_leader) sleep_until_done(self, workers);
    waiter_doze(!self->sees_leader);
    team_agree(workers, true);
    waiter_doze(false);
}
