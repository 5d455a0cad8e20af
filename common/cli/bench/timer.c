/* The timer. A timing starts at a barrier, and lasts until the slowest worker holds the result. */
#include "cli/bench/point.h"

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
    workload_run(&own->job, run->iterations);
    forker->account = own->workers->account = NULL;
    for (profile *account = own->accounts; account < own->accounts + accounts; account++) {
        profile_switch(account, account->current);
        trace_add(account->log, (event){account->since, .kind = EVENT_END});
    }
    return clock_ns() - start + 1;
}

uint64_t part_time(part *own, uint64_t iterations, size_t accounts) {
    timed_run run = {own, iterations, start_timed};
    own->accounts_in_use = accounts;
    team_barrier(own->workers);
    uint64_t ns = own->is_simulated ? own->workers->transport->simulate(own->workers, &run) : start_timed(&run);
    return team_allreduce_max(own->workers, ns);
}
