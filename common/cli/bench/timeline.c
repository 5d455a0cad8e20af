/* --trace: the events of one typical chain of products. It runs after the samples, and feeds no timing. */
#include "base/median.h"
#include "cli/bench/point.h"

enum {
    MOST_EVENTS = 1 << 19, /* of all workers together: 12 MB */
    MOST_TRIES = 31,
    TRYING_NS = 300000000,
};

static size_t words_of_log(size_t events) { return ceil_div(sizeof(trace) + events * sizeof(event), sizeof(word)); }

static uint64_t trace_chain(const point *timed, part *mine) {
    return part_time(mine, timed->chosen->traced_products, accounts_kept(timed));
}

/* Learns the chain's median time, and leaves in the logs the next chain that is within a tenth of that. */
static timeline trace_typical_chain(const point *timed, part *mine) {
    uint64_t plain[MOST_TRIES];
    uint64_t traced[MOST_TRIES];
    uint64_t spent = 0;
    size_t tries = 0;
    size_t most_tries = mine->is_simulated ? 1 : MOST_TRIES;
    for (; tries < most_tries && spent < TRYING_NS; tries++) {
        plain[tries] = part_time(mine, timed->chosen->traced_products, 0);
        traced[tries] = trace_chain(timed, mine);
        spent += plain[tries] + traced[tries];
    }
    timeline typical = {.plain_ns = median_of(plain, tries), .traced_ns = median_of(traced, tries)};
    for (size_t again = 1; again < tries; again++)
        if (trace_chain(timed, mine) <= typical.traced_ns + typical.traced_ns / 10) break;
    return typical;
}

/* The workers send one after another, so that only the leader needs room for all. */
static void collect_logs(team *workers, trace *mine, trace **all, pool *memory) {
    uint64_t offset = team_clock_offset(workers);
    for (size_t i = 0; i < mine->count; i++) mine->events[i].ns -= offset;
    size_t words = words_of_log((size_t)team_allreduce_max(workers, mine->count));
    need_memory(team_reserve(workers, (traffic){.numbered = words}));
    if (team_leads(workers)) {
        for (int t = 1; t < workers->size; t++) {
            all[t] = pool_bytes(memory, words * sizeof(word));
            team_recv_from(workers, t, (word *)all[t], words);
        }
    } else {
        team_send_to(workers, 0, (const word *)mine, words);
    }
    team_barrier(workers);
}

/* `workers` is the team without any delay. */
static void trace_part(team *workers, void *argument) {
    point *timed = argument;
    part *mine = &timed->parts[workers->thread];
    size_t kept = accounts_kept(timed);
    size_t every = kept * (size_t)workers->size;
    mine->logs = pool_bytes(&mine->memory, every * sizeof(trace *));
    for (size_t i = 0; i < kept; i++) {
        mine->logs[i] = pool_bytes(&mine->memory, words_of_log(MOST_EVENTS / every) * sizeof(word));
        mine->logs[i]->room = MOST_EVENTS / every;
    }
    timeline traced = trace_typical_chain(timed, mine);
    traced.logs = mine->logs;
    collect_logs(workers, mine->logs[0], mine->logs, &mine->memory);
    if (!workers->thread) timed->traced = traced;
}

void point_trace(launch *within, point *self) {
    if (!self->chosen->traced_products || self->status != POINT_OK) return;
    team solo = team_solo();
    if (needs_every_worker(self->chosen))
        session_enter(within->run, trace_part, self);
    else if (!within->run->program->silent)
        trace_part(&solo, self);
}
